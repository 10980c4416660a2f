#pragma once

#include "rewrite/rule.hpp"

// Rules that do repeated work once, or fit shared work to those who use it.
namespace pgwhet::rewrite {

std::vector<Rule> sharing_rules();

std::vector<Match> inline_cte(Subject& subject);
std::vector<Match> materialize_cte(Subject& subject);
std::vector<Match> push_filters_into_cte(Subject& subject);
std::vector<Match> specialize_cte(Subject& subject);
std::vector<Match> pivot_self_join(Subject& subject);
std::vector<Match> merge_aggregate_scans(Subject& subject);
std::vector<Match> share_subquery(Subject& subject);
std::vector<Match> share_join(Subject& subject);
std::vector<Match> push_join_into_cte(Subject& subject);
std::vector<Match> prefilter_self_join(Subject& subject);
std::vector<Match> rank_self_join_to_lag(Subject& subject);
std::vector<Match> merge_union_scans(Subject& subject);

}  // namespace pgwhet::rewrite
