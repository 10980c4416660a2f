#include "rewrite/ungrouped.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;

std::vector<Expr> ungrouped_columns(const Query& block, const std::set<RelationId>& moved) {
  std::vector<Expr> columns;
  if (block.group_by.empty() || !block.grouping_sets.empty()) {
    return columns;
  }
  const auto is_grouped = [&](const Expr& part) {
    return std::ranges::any_of(block.group_by, [&](const GroupKey& key) { return same(key.expr, part); });
  };
  const auto note = [&](const Expr& part) {
    if (part.is<ColumnRef>() && moved.contains(part.as<ColumnRef>()->id.relation) && !is_grouped(part) &&
        std::ranges::none_of(columns, [&](const Expr& known) { return same(known, part); })) {
      columns.push_back(part);
    }
  };
  const std::function<void(const Expr&)> collect = [&](const Expr& part) {
    if (part.is<Aggregate>() || is_grouped(part)) {
      return;
    }
    note(part);
    if (const auto* subquery = part.as<Subquery>()) {
      for_each_expr(*subquery->query, note);
    }
    for_each_child(part, collect);
  };
  std::ranges::for_each(block.outputs, collect, &Output::expr);
  std::ranges::for_each(block.having, collect);
  std::ranges::for_each(block.order_by, [&](const SortKey& key) { collect(*key.expr); });
  return columns;
}

Proof groups_determine(const Query& block, const std::vector<Expr>& columns, const Facts& facts) {
  std::vector<const Expr*> keys;
  keys.reserve(block.group_by.size());
  for (const GroupKey& key : block.group_by) {
    keys.push_back(&key.expr);
  }
  Constraints constraints;
  const bool shown = std::ranges::all_of(
      columns, [&](const Expr& column) { return rely_on(facts.determines(block, keys, column), constraints); });
  return shown ? Proof(constraints) : std::nullopt;
}

void add_group_keys(Query& block, std::vector<Expr> columns) {
  for (Expr& column : columns) {
    block.group_by.push_back({.expr = std::move(column)});
  }
}

}  // namespace pgwhet::rewrite
