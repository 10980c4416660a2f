#include "rewrite/joins/from_list.hpp"

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;

namespace {

void add_items(FromItem& item, bool only_preserved, std::vector<FromItem*>& items) {
  items.push_back(&item);
  if (Join* join = item.join()) {
    const bool both = !only_preserved || join->kind == Join::Kind::Inner;
    if (both || join->kind == Join::Kind::Left) {
      add_items(*join->left, only_preserved, items);
    }
    if (both || join->kind == Join::Kind::Right) {
      add_items(*join->right, only_preserved, items);
    }
  }
}

std::vector<FromItem*> items_of(Query& block, bool only_preserved) {
  std::vector<FromItem*> items;
  for (FromItem& item : block.from) {
    add_items(item, only_preserved, items);
  }
  return items;
}

bool holds(const FromItem& item, RelationId id) {
  const Join* join = item.join();
  return join == nullptr ? item.relation()->id == id : holds(*join->left, id) || holds(*join->right, id);
}

void move_matching(std::vector<Expr>& from, std::vector<Expr>& to, const ExprTest& matches) {
  for (Expr& condition : std::exchange(from, {})) {
    (matches(condition) ? to : from).push_back(std::move(condition));
  }
}

// The item is a join that holds the relation.
Relation take_from_join(FromItem& item, RelationId gone, RelationId heir, std::vector<Expr>& where) {
  Join& join = *item.join();
  const bool on_left = holds(*join.left, gone);
  FromItem& side = on_left ? *join.left : *join.right;
  if (side.join() != nullptr) {
    if (!holds(item, heir)) {
      move_matching(join.on, where, [&](const Expr& condition) { return !reads_none(condition, {gone}); });
    }
    return take_from_join(side, gone, heir, where);
  }
  Relation taken = std::move(*side.relation());
  std::ranges::move(join.on, std::back_inserter(where));
  FromItem other = std::move(on_left ? *join.right : *join.left);
  item = std::move(other);
  return taken;
}

bool is_column_of(const Expr& expr, const std::set<RelationId>& relations) {
  return expr.is<ColumnRef>() && relations.contains(expr.as<ColumnRef>()->id.relation);
}

bool says_the_same(const Expr& a, const Expr& b) {
  const auto columns = equated_columns(a);
  return same(a, b) || (columns && equated_columns(b) == std::pair(columns->second, columns->first));
}

template <typename Key, typename Same>
void drop_repeats(std::vector<Key>& keys, const Same& is_same) {
  for (Key& key : std::exchange(keys, {})) {
    if (std::ranges::none_of(keys, [&](const Key& earlier) { return is_same(earlier, key); })) {
      keys.push_back(std::move(key));
    }
  }
}

void drop_repeated_keys(Query& block) {
  const auto same_value = [](const Expr& a, const Expr& b) { return same(a, b); };
  const auto same_order = [](const SortKey& a, const SortKey& b) {
    return a.op->comparison != Comparison::None && b.op->comparison != Comparison::None && same(*a.expr, *b.expr);
  };
  if (block.grouping_sets.empty()) {
    drop_repeats(block.group_by, [](const GroupKey& a, const GroupKey& b) { return same(a.expr, b.expr); });
  }
  drop_repeats(block.distinct_on, same_value);
  drop_repeats(block.order_by, same_order);
  for (Window& window : block.windows) {
    drop_repeats(window.partition_by, same_value);
    drop_repeats(window.order_by, same_order);
  }
}

}  // namespace

std::vector<FromItem*> from_items(Query& block) { return items_of(block, false); }

std::vector<Relation*> inner_relations(Query& block) {
  std::vector<Relation*> relations;
  for (FromItem* item : items_of(block, true)) {
    if (Relation* relation = item->relation()) {
      relations.push_back(relation);
    }
  }
  return relations;
}

std::vector<std::vector<Expr>*> row_condition_lists(Query& block) {
  std::vector<std::vector<Expr>*> lists;
  for (FromItem* item : items_of(block, true)) {
    if (Join* join = item->join(); join != nullptr && join->kind == Join::Kind::Inner) {
      lists.push_back(&join->on);
    }
  }
  std::ranges::reverse(lists);
  lists.push_back(&block.where);
  return lists;
}

std::vector<Expr> take_conditions(Query& block, const ExprTest& matches) {
  std::vector<Expr> taken;
  for (std::vector<Expr>* list : row_condition_lists(block)) {
    move_matching(*list, taken, matches);
  }
  return taken;
}

bool can_stand_in(Query& block, RelationId gone, RelationId heir) {
  return std::ranges::all_of(from_items(block), [&](const FromItem* item) {
    const Join* join = item->join();
    return join == nullptr ? !item->relation()->lateral
                           : join->kind == Join::Kind::Inner || !holds(*item, gone) || holds(*item, heir);
  });
}

Relation take_relation(Query& block, RelationId gone, RelationId heir) {
  const auto item = std::ranges::find_if(block.from, [&](const FromItem& each) { return holds(each, gone); });
  if (item->join() != nullptr) {
    return take_from_join(*item, gone, heir, block.where);
  }
  Relation taken = std::move(*item->relation());
  block.from.erase(item);
  return taken;
}

std::vector<OuterJoin> outer_joins(Query& block) {
  std::vector<OuterJoin> joins;
  for (FromItem* item : from_items(block)) {
    Join* join = item->join();
    if (join != nullptr && join->kind == Join::Kind::Left) {
      joins.push_back({.item = item, .preserved = &*join->left, .nullable = &*join->right, .on = &join->on});
    } else if (join != nullptr && join->kind == Join::Kind::Right) {
      joins.push_back({.item = item, .preserved = &*join->right, .nullable = &*join->left, .on = &join->on});
    }
  }
  return joins;
}

int uses_above(const Query& block, const OuterJoin& join) {
  std::set<RelationId> side;
  for (const Relation* relation : relations_of(*join.nullable)) {
    side.insert(relation->id);
  }
  int uses = count_uses(block, side);
  const auto discount = [&](const Expr& clause) {
    for_each_expr(clause, [&](const Expr& part) { uses -= is_column_of(part, side) ? 1 : 0; });
  };
  for_each_clause(*join.nullable, discount);
  std::ranges::for_each(*join.on, discount);
  return uses;
}

void drop_nullable_side(const OuterJoin& join) {
  FromItem preserved = std::move(*join.preserved);
  *join.item = std::move(preserved);
}

int count_uses(const Query& block, const std::set<RelationId>& relations) {
  int uses = 0;
  for_each_expr(block, [&](const Expr& part) { uses += is_column_of(part, relations) ? 1 : 0; });
  return uses;
}

void tidy_block(Query& block) {
  flatten_logic(block);
  drop_repeated_keys(block);
  std::vector<Expr> seen;
  take_conditions(block, [&](const Expr& condition) {
    const bool repeats = std::ranges::any_of(seen, [&](const Expr& each) { return says_the_same(each, condition); });
    seen.push_back(condition);
    return repeats;
  });
  bool has_cross_join = false;
  for (FromItem* item : from_items(block)) {
    if (Join* join = item->join()) {
      join->using_columns.clear();
      has_cross_join = has_cross_join || join->on.empty();
    }
  }
  if (has_cross_join) {
    flatten_inner_joins(block);
  }
}

}  // namespace pgwhet::rewrite
