#include "rewrite/joins/rules.hpp"

namespace pgwhet::rewrite {

std::vector<Rule> joins_rules() { return {}; }

}  // namespace pgwhet::rewrite
