#pragma once

#include "rewrite/rule.hpp"

// Rules for correlated subqueries that end in ORDER BY ... LIMIT 1.
namespace pgwhet::rewrite {

std::vector<Match> first_row_to_join(Subject& subject);
std::vector<Match> first_row_to_lateral(Subject& subject);

}  // namespace pgwhet::rewrite
