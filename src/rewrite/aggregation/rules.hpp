#pragma once

#include "rewrite/rule.hpp"

// Rules that move grouping and DISTINCT across joins.
namespace pgwhet::rewrite {

std::vector<Match> aggregate_before_join(Subject& subject);
std::vector<Match> count_distinct_to_groups(Subject& subject);
std::vector<Match> count_through_joins(Subject& subject);
std::vector<Match> distinct_before_join(Subject& subject);
std::vector<Match> distinct_join_to_exists(Subject& subject);
std::vector<Match> fan_out_aggregates_to_subqueries(Subject& subject);
std::vector<Match> group_before_rollup(Subject& subject);
std::vector<Match> split_fan_out_aggregates(Subject& subject);

std::vector<Rule> aggregation_rules();

}  // namespace pgwhet::rewrite
