#include "rewrite/ordering/rules.hpp"

namespace pgwhet::rewrite {

std::vector<Rule> ordering_rules() { return {}; }

}  // namespace pgwhet::rewrite
