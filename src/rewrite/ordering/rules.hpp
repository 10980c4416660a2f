#pragma once

#include "rewrite/rule.hpp"

// Rules that let ORDER BY, LIMIT and the first row of each group stop early.
namespace pgwhet::rewrite {

std::vector<Rule> ordering_rules();

}  // namespace pgwhet::rewrite
