#pragma once

#include "rewrite/rule.hpp"

// Rules that leave the work as it is, and lead the planner to another plan.
namespace pgwhet::rewrite {

std::vector<Rule> steering_rules();

std::vector<Match> fence_join(Subject& subject);
std::vector<Match> fence_subquery(Subject& subject);
std::vector<Match> hash_subquery(Subject& subject);
std::vector<Match> hide_filter(Subject& subject);
std::vector<Match> sort_after_filter(Subject& subject);

}  // namespace pgwhet::rewrite
