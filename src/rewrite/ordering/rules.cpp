#include "rewrite/ordering/rules.hpp"

namespace pgwhet::rewrite {

std::vector<Rule> ordering_rules() {
  return {
      {.name = "LimitBeforeJoin", .find = limit_before_join},
      {.name = "DeferJoin", .find = defer_join},
      {.name = "LimitIntoUnion", .find = limit_into_union},
      {.name = "TopNPerValue", .find = top_n_per_value},
      {.name = "SkipScan", .find = skip_scan},
      {.name = "TopRowsPerGroup", .find = top_rows_per_group},
      {.name = "LatestRowToRank", .find = latest_row_to_rank},
      {.name = "RowNumberToDistinctOn", .find = row_number_to_distinct_on, .undoes = {"TopRowsPerGroup"}},
      {.name = "SplitNullsOrder", .find = split_nulls_order},
      {.name = "SplitLeadingSortKey", .find = split_leading_sort_key},
      {.name = "WindowTotalToSubquery", .find = window_total_to_subquery, .undoes = {"CorrelatedAggregateToWindow"}},
      {.name = "MinMaxToOrderedLimit", .find = min_max_to_ordered_limit},
      {.name = "DropNullsOrder", .find = drop_nulls_order, .effect = Effect::Simplifies},
      {.name = "DropRedundantSortKeys", .find = drop_redundant_sort_keys, .effect = Effect::Simplifies},
  };
}

}  // namespace pgwhet::rewrite
