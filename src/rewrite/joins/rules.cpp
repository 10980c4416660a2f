#include "rewrite/joins/rules.hpp"

namespace pgwhet::rewrite {

std::vector<Rule> joins_rules() {
  return {
      {.name = "JoinToKeyArray", .find = join_to_key_array},
      {.name = "DropSelfJoin", .find = drop_self_join, .effect = Effect::Simplifies},
      {.name = "DropKeyJoin", .find = drop_key_join, .effect = Effect::Simplifies},
      {.name = "DropUnusedOuterJoin", .find = drop_unused_outer_join, .effect = Effect::Simplifies},
      {.name = "DropDistinct", .find = drop_distinct, .effect = Effect::Simplifies},
      {.name = "DropGroupBy", .find = drop_group_by, .effect = Effect::Simplifies},
      {.name = "DropInnerOrderBy", .find = drop_inner_order_by, .effect = Effect::Simplifies},
      {.name = "DropUnusedColumns", .find = drop_unused_columns, .effect = Effect::Simplifies},
      {.name = "FlattenSubquery", .find = flatten_subquery, .effect = Effect::Simplifies},
      {.name = "OpenView", .find = open_view, .effect = Effect::Simplifies},
  };
}

}  // namespace pgwhet::rewrite
