#pragma once

#include "rewrite/rule.hpp"

// Rules that change how a subquery is evaluated.
namespace pgwhet::rewrite {

std::vector<Rule> subqueries_rules();

std::vector<Match> correlated_aggregate_to_join(Subject& subject);
std::vector<Match> correlated_aggregate_to_cte(Subject& subject);
std::vector<Match> not_in_to_not_exists(Subject& subject);

}  // namespace pgwhet::rewrite
