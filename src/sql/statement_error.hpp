#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

namespace pgwhet::sql {

// Spoils one statement, and never the run. what() is the cause in plain words.
struct StatementError : std::runtime_error {
  enum class Kind : std::uint8_t {
    Invalid,      // Wrong in itself: bad syntax, an unknown column, past a limit.
    Unsafe,       // Not a plain read.
    Unsupported,  // Valid on the target, but the mirror cannot bind it, so it cannot be shown to be safe.
  };

  StatementError(Kind error_kind, const std::string& message, std::optional<std::size_t> byte_offset = {})
      : std::runtime_error(message), kind(error_kind), offset(byte_offset) {}

  Kind kind;
  std::optional<std::size_t> offset;  // Into the statement's text.
};

}  // namespace pgwhet::sql
