#pragma once

#include <string>
#include <vector>

namespace pgwhet::fuzz {

// Productions of queries on which a rule fires or only just declines, from the files in shapes/. There, a line such as
// "== RuleName OtherRule" starts the shapes of those rules, a line that is indented continues the one before, and #
// starts a comment. Throws std::out_of_range for a rule that has none.
const std::vector<std::string>& shapes_for(const std::string& rule);

}  // namespace pgwhet::fuzz
