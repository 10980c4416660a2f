#pragma once

#include <vector>

#include "verify/search/draft.hpp"
#include "verify/search/palette.hpp"

namespace pgwhet::verify::search {

// Has Z3 meet goals that need several cells to change at once. It moves the numbers and times that they are linked to,
// and leaves all as it is if it finds no way soon. False if there was nothing to ask.
bool solve(Draft& draft, const std::vector<Goal>& unmet, const Palette& palette, const Deadline& deadline);

}  // namespace pgwhet::verify::search
