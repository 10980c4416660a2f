#pragma once

#include "rewrite/rule.hpp"

// Rules that give a condition a form that an index or a join can use.
namespace pgwhet::rewrite {

std::vector<Rule> predicates_rules();

std::vector<Match> date_function_to_range(Subject& subject);
std::vector<Match> keyset_or_to_row_comparison(Subject& subject);
std::vector<Match> match_column_type(Subject& subject);
std::vector<Match> isolate_column(Subject& subject);
std::vector<Match> equality_to_containment(Subject& subject);
std::vector<Match> prefix_to_range(Subject& subject);
std::vector<Match> split_coalesce(Subject& subject);
std::vector<Match> split_case(Subject& subject);
std::vector<Match> row_list_to_join(Subject& subject);
std::vector<Match> or_list_to_in(Subject& subject);
std::vector<Match> or_to_union(Subject& subject);
std::vector<Match> in_list_to_join(Subject& subject);
std::vector<Match> add_implied_filter(Subject& subject);
std::vector<Match> factor_or(Subject& subject);
std::vector<Match> drop_redundant_filter(Subject& subject);

}  // namespace pgwhet::rewrite
