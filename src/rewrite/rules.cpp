#include "rewrite/rules.hpp"

namespace pgwhet::rewrite {

// Rules that remove work for each row come first: they gain the most, and an early leader cuts later trials short.
// Those that only steer the planner come last.
const std::vector<Rule>& all_rules() {
  static const std::vector<Rule> kRules{
      {.name = "CorrelatedAggregateToJoin", .find = correlated_aggregate_to_join},
      {.name = "CorrelatedAggregateToCte", .find = correlated_aggregate_to_cte},
      {.name = "NotInToNotExists", .find = not_in_to_not_exists},
      {.name = "InlineCte", .find = inline_cte, .undoes = "MaterializeCte"},
      {.name = "MaterializeCte", .find = materialize_cte, .undoes = "InlineCte"},
      {.name = "SortAfterFilter", .find = sort_after_filter, .fragile = true},
  };
  return kRules;
}

}  // namespace pgwhet::rewrite
