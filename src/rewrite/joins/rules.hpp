#pragma once

#include "rewrite/rule.hpp"

// Rules that drop joins, clauses and nesting that a query does not need.
namespace pgwhet::rewrite {

std::vector<Rule> joins_rules();

}  // namespace pgwhet::rewrite
