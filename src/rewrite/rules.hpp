#pragma once

#include "rewrite/rule.hpp"

// Each is defined in the file of its name under rules/, which opens with its conditions and why it is right.
namespace pgwhet::rewrite {

std::vector<Match> correlated_aggregate_to_join(Subject& subject);
std::vector<Match> correlated_aggregate_to_cte(Subject& subject);
std::vector<Match> not_in_to_not_exists(Subject& subject);
std::vector<Match> inline_cte(Subject& subject);
std::vector<Match> materialize_cte(Subject& subject);
std::vector<Match> sort_after_filter(Subject& subject);

}  // namespace pgwhet::rewrite
