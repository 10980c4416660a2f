#include "rewrite/predicates/rules.hpp"

namespace pgwhet::rewrite {

std::vector<Rule> predicates_rules() { return {}; }

}  // namespace pgwhet::rewrite
