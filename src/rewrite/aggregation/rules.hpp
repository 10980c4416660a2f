#pragma once

#include "rewrite/rule.hpp"

// Rules that move grouping and DISTINCT across joins.
namespace pgwhet::rewrite {

std::vector<Rule> aggregation_rules();

}  // namespace pgwhet::rewrite
