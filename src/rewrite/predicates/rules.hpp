#pragma once

#include "rewrite/rule.hpp"

// Rules that give a condition a form that an index or a join can use.
namespace pgwhet::rewrite {

std::vector<Rule> predicates_rules();

}  // namespace pgwhet::rewrite
