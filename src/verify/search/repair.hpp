#pragma once

#include <vector>

#include "verify/search/draft.hpp"
#include "verify/search/palette.hpp"

namespace pgwhet::verify::search {

// Changes cells, one at a time, until they meet the goals or no more seems to be gained. Gives the goals that are left
// unmet, wishes apart. Throws OutOfTime.
std::vector<Goal> repair(Draft& draft, Palette& palette, const Deadline& deadline);

}  // namespace pgwhet::verify::search
