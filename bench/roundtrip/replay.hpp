#pragma once

#include <string>
#include <vector>

#include "script.hpp"
#include "tally.hpp"

namespace pgwhet::bench {

// Replays the suite in the order of its schedule, and checks the SELECTs of the `chosen` scripts, or of all.
Tally replay_suite(const Suite& suite, const std::vector<std::string>& chosen);

}  // namespace pgwhet::bench
