#include "rewrite/sharing/rules.hpp"

namespace pgwhet::rewrite {

std::vector<Rule> sharing_rules() {
  return {
      {.name = "PushFiltersIntoCte", .find = push_filters_into_cte},
      {.name = "SpecializeCte", .find = specialize_cte, .undoes = {"PrefilterSelfJoin"}},
      {.name = "PivotSelfJoin", .find = pivot_self_join},
      {.name = "MergeAggregateScans", .find = merge_aggregate_scans, .undoes = {"SpecializeCte"}},
      {.name = "ShareSubquery", .find = share_subquery, .undoes = {"InlineCte", "SpecializeCte"}},
      {.name = "ShareJoin", .find = share_join, .undoes = {"InlineCte", "SpecializeCte"}},
      {.name = "PushJoinIntoCte", .find = push_join_into_cte},
      {.name = "PrefilterSelfJoin", .find = prefilter_self_join},
      {.name = "RankSelfJoinToLag", .find = rank_self_join_to_lag},
      {.name = "MergeUnionScans", .find = merge_union_scans, .undoes = {"OrToUnion"}},
      {.name = "InlineCte",
       .find = inline_cte,
       .undoes = {"MaterializeCte", "MergeAggregateScans", "ShareSubquery", "ShareJoin", "PrefilterSelfJoin"}},
      {.name = "MaterializeCte", .find = materialize_cte, .undoes = {"InlineCte"}},
  };
}

}  // namespace pgwhet::rewrite
