#include "rewrite/aggregation/rules.hpp"

namespace pgwhet::rewrite {

std::vector<Rule> aggregation_rules() {
  return {
      {.name = "AggregateBeforeJoin", .find = aggregate_before_join},
      {.name = "CountThroughJoins", .find = count_through_joins},
      {.name = "SplitFanOutAggregates", .find = split_fan_out_aggregates},
      {.name = "FanOutAggregatesToSubqueries", .find = fan_out_aggregates_to_subqueries},
      {.name = "DistinctJoinToExists", .find = distinct_join_to_exists},
      {.name = "DistinctBeforeJoin", .find = distinct_before_join},
      {.name = "GroupBeforeRollup", .find = group_before_rollup},
      {.name = "CountDistinctToGroups", .find = count_distinct_to_groups},
  };
}

}  // namespace pgwhet::rewrite
