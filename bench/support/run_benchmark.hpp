#pragma once

#include <exception>
#include <iostream>

#include "db/interrupt.hpp"

namespace pgwhet::bench {

// The body of a benchmark's main(): stops cleanly on Ctrl-C, and turns errors into a message and a status.
inline int run_benchmark(int (*body)(int, char**), int argc, char** argv) noexcept {
  try {
    db::catch_interrupts();
    return body(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return db::interrupt_requested() ? 130 : 1;
  }
}

}  // namespace pgwhet::bench
