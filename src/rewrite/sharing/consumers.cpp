#include "rewrite/sharing/consumers.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite::sharing {

using namespace sql;

namespace {

// For each relation on the nullable side of an outer join: that join, if there is one only and the relation is the
// whole of that side, and else null.
using NullableRelations = std::map<RelationId, const Join*>;

void add_nullable(const FromItem& item, NullableRelations& nullable) {
  const Join* join = item.join();
  if (join == nullptr) {
    return;
  }
  for (const auto& [side, kind] :
       {std::pair(&*join->left, Join::Kind::Right), std::pair(&*join->right, Join::Kind::Left)}) {
    if (join->kind == kind || join->kind == Join::Kind::Full) {
      for (const Relation* relation : relations_of(*side)) {
        nullable.emplace(relation->id, join->kind == kind && side->relation() != nullptr ? join : nullptr);
      }
    }
    add_nullable(*side, nullable);
  }
}

std::optional<Expr> equal_column(const Expr& column, const Relation& relation, const EqualColumns& equal) {
  for (int index = 0; std::cmp_less(index, relation.columns.size()); ++index) {
    const Column& own = relation.columns[index];
    const bool same_type =
        own.type == column.type || (own.type->oid == type_oid::kVarchar && column.type->oid == type_oid::kVarchar);
    if (same_type && own.collation == column.collation &&
        equal.are_equal(column.as<ColumnRef>()->id, {.relation = relation.id, .index = index})) {
      return column_of(relation, index);
    }
  }
  return std::nullopt;
}

std::optional<Expr> implied_filter(const Expr& condition, const Relation& relation, const EqualColumns& equal) {
  const auto has_no_equal = [&](const Expr& part) {
    return part.is<ColumnRef>() && !equal_column(part, relation, equal);
  };
  if (contains(condition, has_no_equal) || !sees_only_equality(condition)) {
    return std::nullopt;
  }
  Expr filter = condition;
  for_each_expr(filter, [&](Expr& part) {
    if (part.is<ColumnRef>()) {
      part = equal_column(part, relation, equal).value();
    }
  });
  return filter;
}

}  // namespace

bool UsedCte::is_materialized() const { return rewrite::is_materialized(*cte, static_cast<int>(consumers.size())); }

std::vector<UsedCte> used_ctes(Query& statement) {
  std::vector<UsedCte> used;
  for (Query* block : all_blocks(statement)) {
    for (Cte& cte : std::views::reverse(block->ctes)) {
      if (!cte.recursive) {
        used.push_back({.owner = block, .cte = &cte});
      }
    }
    for (Relation* relation : relations_of(*block)) {
      for (UsedCte& each : used) {
        if (const auto* scan = relation->as<CteScan>(); scan != nullptr && scan->cte == each.cte->id) {
          each.consumers.push_back({.block = block, .scan = relation});
        }
      }
    }
  }
  std::erase_if(used, [](const UsedCte& each) { return each.consumers.empty(); });
  return used;
}

std::vector<const Expr*> conditions_on(const Consumer& consumer) {
  NullableRelations nullable;
  for (const FromItem& item : consumer.block->from) {
    add_nullable(item, nullable);
  }
  std::vector<const Expr*> conditions = row_conditions(*consumer.block);
  const auto own = nullable.find(consumer.scan->id);
  if (own == nullable.end()) {
    return conditions;
  }
  if (own->second == nullptr) {
    return {};
  }
  // Leaving out a match makes a row of NULLs, which a condition above the join could let pass.
  std::erase_if(conditions, [&](const Expr* condition) {
    return std::ranges::any_of(free_relations(*condition), [&](RelationId id) { return nullable.contains(id); });
  });
  for (const Expr& condition : own->second->on) {
    conditions.push_back(&condition);
  }
  return conditions;
}

EqualColumns::EqualColumns(const std::vector<const Expr*>& conditions) {
  for (const Expr* condition : conditions) {
    if (const auto columns = equated_columns(*condition); columns && !are_equal(columns->first, columns->second)) {
      parents_.emplace(leader(columns->first), leader(columns->second));
    }
  }
}

ColumnId EqualColumns::leader(ColumnId column) const {
  for (auto parent = parents_.find(column); parent != parents_.end(); parent = parents_.find(column)) {
    column = parent->second;
  }
  return column;
}

std::vector<Filter> filters_on(const Relation& relation, const std::vector<const Expr*>& conditions) {
  const EqualColumns equal(conditions);
  std::vector<Filter> filters;
  for (const Expr* condition : conditions) {
    const std::set<RelationId> read = free_relations(*condition);
    if (read.size() != 1 || !is_harmless(*condition)) {
      continue;
    }
    const bool is_own = read.contains(relation.id);
    if (std::optional<Expr> test = is_own ? *condition : implied_filter(*condition, relation, equal)) {
      redirect_columns(*test, relation.id, kScanned);
      filters.push_back({.test = std::move(*test), .source = is_own ? condition : nullptr});
    }
  }
  return filters;
}

std::vector<Filter> filters_on(const Consumer& consumer) { return filters_on(*consumer.scan, conditions_on(consumer)); }

Conjunction tests_of(const std::vector<Filter>& filters, RelationId relation) {
  Conjunction tests;
  for (const Filter& filter : filters) {
    redirect_columns(tests.emplace_back(filter.test), kScanned, relation);
  }
  return tests;
}

}  // namespace pgwhet::rewrite::sharing
