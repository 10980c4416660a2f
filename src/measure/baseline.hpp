#pragma once

#include <optional>
#include <string>
#include <vector>

#include "measure/runner.hpp"

namespace pgwhet::measure {

// What is known so far of the original's time. A slow original is never run just to learn more than is needed.
struct Baseline {
  std::optional<Milliseconds> best;  // Its fastest complete run, warm or not.
  std::vector<double> warm_runs;     // Complete ones, in milliseconds.
  Milliseconds lower_bound{};        // The latest that it was cut off.
  bool hit_timeout = false;          // It was cut off by the session's timeout, so no run will finish.
  std::optional<std::string> error;

  // Takes in a run of all sets of parameters.
  void record(const Timed& run, bool warm = true);

  [[nodiscard]] Milliseconds at_least() const { return best.value_or(lower_bound); }
};

}  // namespace pgwhet::measure
