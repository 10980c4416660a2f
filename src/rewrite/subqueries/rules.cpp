#include "rewrite/subqueries/rules.hpp"

namespace pgwhet::rewrite {

std::vector<Rule> subqueries_rules() {
  return {
      {.name = "CorrelatedAggregateToJoin", .find = correlated_aggregate_to_join},
      {.name = "CorrelatedAggregateToCte", .find = correlated_aggregate_to_cte},
      {.name = "NotInToNotExists", .find = not_in_to_not_exists},
  };
}

}  // namespace pgwhet::rewrite
