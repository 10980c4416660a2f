#include "rewrite/subqueries/rules.hpp"

namespace pgwhet::rewrite {

std::vector<Rule> subqueries_rules() {
  return {
      {.name = "CorrelatedAggregateToGroup", .find = correlated_aggregate_to_group},
      {.name = "CountToExists", .find = count_to_exists},
      {.name = "RunningTotalToWindow", .find = running_total_to_window},
      {.name = "UnequalSelfJoinToMinMax", .find = unequal_self_join_to_min_max},
      {.name = "CorrelatedAggregateToJoin", .find = correlated_aggregate_to_join},
      {.name = "CorrelatedAggregateToCte", .find = correlated_aggregate_to_cte},
      {.name = "CorrelatedAggregateToWindow", .find = correlated_aggregate_to_window},
      {.name = "NotInToNotExists", .find = not_in_to_not_exists},
      {.name = "SubqueryAggregateToLateral",
       .find = subquery_aggregate_to_lateral,
       .undoes = {"LateralAggregateToJoin", "UnequalExistsToMinMax"}},
      {.name = "LateralAggregateToJoin", .find = lateral_aggregate_to_join, .undoes = {"SubqueryAggregateToLateral"}},
      {.name = "FirstRowToJoin", .find = first_row_to_join, .undoes = {"TopRowsPerGroup", "TopNPerValue"}},
      {.name = "FirstRowToLateral", .find = first_row_to_lateral},
      {.name = "UnequalExistsToMinMax", .find = unequal_exists_to_min_max},
      {.name = "QuantifiedToMinMax", .find = quantified_to_min_max},
      {.name = "LimitCount", .find = limit_count},
      {.name = "DeduplicateSubquery", .find = deduplicate_subquery},
      {.name = "InToAnyArray", .find = in_to_any_array},
      {.name = "InToExists", .find = in_to_exists, .undoes = {"ExistsToIn"}},
      {.name = "ExistsToIn", .find = exists_to_in, .undoes = {"InToExists", "NotInToNotExists"}},
      {.name = "IntersectToExists", .find = intersect_to_exists},
      {.name = "ExceptToNotExists", .find = except_to_not_exists},
      {.name = "OuterJoinToNotExists", .find = outer_join_to_not_exists},
  };
}

}  // namespace pgwhet::rewrite
