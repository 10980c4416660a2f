#include "rewrite/aggregation/rules.hpp"

namespace pgwhet::rewrite {

std::vector<Rule> aggregation_rules() { return {}; }

}  // namespace pgwhet::rewrite
