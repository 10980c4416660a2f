#include "rewrite/predicates/rules.hpp"

namespace pgwhet::rewrite {

std::vector<Rule> predicates_rules() {
  return {
      {.name = "DateFunctionToRange", .find = date_function_to_range},
      {.name = "KeysetOrToRowComparison", .find = keyset_or_to_row_comparison},
      {.name = "MatchColumnType", .find = match_column_type},
      {.name = "IsolateColumn", .find = isolate_column},
      {.name = "EqualityToContainment", .find = equality_to_containment},
      {.name = "PrefixToRange", .find = prefix_to_range},
      {.name = "SplitCoalesce", .find = split_coalesce},
      {.name = "SplitCase", .find = split_case},
      {.name = "RowListToJoin", .find = row_list_to_join},
      {.name = "OrListToIn", .find = or_list_to_in},
      {.name = "OrToUnion", .find = or_to_union},
      {.name = "InListToJoin", .find = in_list_to_join},
      {.name = "AddImpliedFilter", .find = add_implied_filter, .undoes = {"DropRedundantFilter"}},
      {.name = "FactorOr", .find = factor_or, .effect = Effect::Simplifies},
      {.name = "DropRedundantFilter",
       .find = drop_redundant_filter,
       .effect = Effect::Simplifies,
       .undoes = {"AddImpliedFilter"}},
  };
}

}  // namespace pgwhet::rewrite
