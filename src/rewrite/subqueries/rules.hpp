#pragma once

#include "rewrite/rule.hpp"

// Rules that change how a subquery is evaluated.
namespace pgwhet::rewrite {

std::vector<Rule> subqueries_rules();

std::vector<Match> correlated_aggregate_to_group(Subject& subject);
std::vector<Match> correlated_aggregate_to_join(Subject& subject);
std::vector<Match> correlated_aggregate_to_cte(Subject& subject);
std::vector<Match> correlated_aggregate_to_window(Subject& subject);
std::vector<Match> count_to_exists(Subject& subject);
std::vector<Match> deduplicate_subquery(Subject& subject);
std::vector<Match> except_to_not_exists(Subject& subject);
std::vector<Match> exists_to_in(Subject& subject);
std::vector<Match> in_to_any_array(Subject& subject);
std::vector<Match> in_to_exists(Subject& subject);
std::vector<Match> intersect_to_exists(Subject& subject);
std::vector<Match> lateral_aggregate_to_join(Subject& subject);
std::vector<Match> limit_count(Subject& subject);
std::vector<Match> first_row_to_join(Subject& subject);
std::vector<Match> first_row_to_lateral(Subject& subject);
std::vector<Match> not_in_to_not_exists(Subject& subject);
std::vector<Match> outer_join_to_not_exists(Subject& subject);
std::vector<Match> quantified_to_min_max(Subject& subject);
std::vector<Match> running_total_to_window(Subject& subject);
std::vector<Match> subquery_aggregate_to_lateral(Subject& subject);
std::vector<Match> unequal_exists_to_min_max(Subject& subject);
std::vector<Match> unequal_self_join_to_min_max(Subject& subject);

}  // namespace pgwhet::rewrite
