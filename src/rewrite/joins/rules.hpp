#pragma once

#include "rewrite/rule.hpp"

// Rules that drop joins, clauses and nesting that a query does not need.
namespace pgwhet::rewrite {

std::vector<Rule> joins_rules();

std::vector<Match> drop_distinct(Subject& subject);
std::vector<Match> drop_group_by(Subject& subject);
std::vector<Match> drop_inner_order_by(Subject& subject);
std::vector<Match> drop_key_join(Subject& subject);
std::vector<Match> drop_self_join(Subject& subject);
std::vector<Match> drop_unused_columns(Subject& subject);
std::vector<Match> drop_unused_outer_join(Subject& subject);
std::vector<Match> flatten_subquery(Subject& subject);
std::vector<Match> join_to_key_array(Subject& subject);
std::vector<Match> open_view(Subject& subject);

}  // namespace pgwhet::rewrite
