#pragma once

#include "rewrite/rule.hpp"

// Rules that let ORDER BY, LIMIT and the first row of each group stop early.
namespace pgwhet::rewrite {

std::vector<Rule> ordering_rules();

std::vector<Match> limit_before_join(Subject& subject);
std::vector<Match> defer_join(Subject& subject);
std::vector<Match> limit_into_union(Subject& subject);
std::vector<Match> top_n_per_value(Subject& subject);
std::vector<Match> skip_scan(Subject& subject);
std::vector<Match> top_rows_per_group(Subject& subject);
std::vector<Match> latest_row_to_rank(Subject& subject);
std::vector<Match> row_number_to_distinct_on(Subject& subject);
std::vector<Match> split_nulls_order(Subject& subject);
std::vector<Match> split_leading_sort_key(Subject& subject);
std::vector<Match> window_total_to_subquery(Subject& subject);
std::vector<Match> min_max_to_ordered_limit(Subject& subject);
std::vector<Match> drop_nulls_order(Subject& subject);
std::vector<Match> drop_redundant_sort_keys(Subject& subject);

}  // namespace pgwhet::rewrite
