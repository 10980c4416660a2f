// Where each column comes from, and what follows directly from that.

#include "sql/facts/facts.hpp"

#include <algorithm>

#include "sql/facts/expressions.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::sql {
namespace {

void add_join_conditions(const FromItem& item, std::vector<const Expr*>& conditions) {
  const Join* join = item.join();
  if (join == nullptr) {
    return;
  }
  if (join->kind == Join::Kind::Inner) {
    for (const Expr& condition : join->on) {
      conditions.push_back(&condition);
    }
  }
  if (join->kind == Join::Kind::Inner || join->kind == Join::Kind::Left) {
    add_join_conditions(*join->left, conditions);
  }
  if (join->kind == Join::Kind::Inner || join->kind == Join::Kind::Right) {
    add_join_conditions(*join->right, conditions);
  }
}

std::vector<ColumnId> columns_named(const Relation& relation, const std::vector<std::string>& names) {
  const std::vector<std::string>& own = relation.as<TableScan>()->column_names;
  std::vector<ColumnId> ids;
  ids.reserve(names.size());
  for (const std::string& name : names) {
    ids.push_back({.relation = relation.id, .index = static_cast<int>(std::ranges::find(own, name) - own.begin())});
  }
  return ids;
}

bool computes_from_row_order(const Query& block) {
  const auto depends_on_order = [&](const Expr& part) {
    if (const auto* call = part.as<WindowCall>()) {
      const std::optional<Frame>& frame = block.windows.at(call->window).frame;
      return depends_on_row_order(part) || (frame && frame->unit == Frame::Unit::Rows);
    }
    const auto* subquery = part.as<Subquery>();
    return subquery != nullptr ? subquery->kind == Subquery::Kind::Array
                               : part.is<Aggregate>() && depends_on_row_order(part);
  };
  bool found = false;
  for_each_clause(block, [&](const Expr& clause) { found = found || contains(clause, depends_on_order); });
  return found;
}

}  // namespace

std::string describe_not_null(const db::Table& table, const std::string& column) {
  return table.name.name + "." + column + " is NOT NULL";
}

std::string describe(const db::Table& table, const db::UniqueKey& key) {
  return (key.primary ? "primary key " : "unique key ") + key.name + " of " + table.name.name;
}

std::string describe(const db::Table& table, const db::ForeignKey& key) {
  return "foreign key " + key.name + " of " + table.name.name;
}

bool rely_on(const Proof& proof, Constraints& constraints) {
  if (proof) {
    constraints.insert(proof->begin(), proof->end());
  }
  return proof.has_value();
}

std::vector<const Expr*> row_conditions(const Query& block) {
  std::vector<const Expr*> conditions;
  conditions.reserve(block.where.size());
  for (const Expr& condition : block.where) {
    conditions.push_back(&condition);
  }
  for (const FromItem& item : block.from) {
    add_join_conditions(item, conditions);
  }
  return conditions;
}

bool is_view(const Relation& relation) {
  const auto* scan = relation.as<TableScan>();
  return scan != nullptr && scan->table->kind == db::Table::Kind::View;
}

Facts::Facts(const Query& statement) {
  for (const Query* block : all_blocks(statement)) {
    for (const Cte& cte : block->ctes) {
      ctes_[cte.id] = &cte;
    }
    for (const FromItem& item : block->from) {
      add_places(*block, item, false);
    }
  }
}

void Facts::add_places(const Query& block, const FromItem& item, bool null_extended) {
  if (const Join* join = item.join()) {
    const bool full = join->kind == Join::Kind::Full;
    add_places(block, *join->left, null_extended || full || join->kind == Join::Kind::Right);
    add_places(block, *join->right, null_extended || full || join->kind == Join::Kind::Left);
  } else {
    places_[item.relation()->id] = {.relation = item.relation(), .block = &block, .null_extended = null_extended};
  }
}

int Facts::scans_of(const Cte& cte) const {
  return static_cast<int>(std::ranges::count_if(places_, [&](const auto& place) {
    const auto* scan = place.second.relation->template as<CteScan>();
    return scan != nullptr && scan->cte == cte.id;
  }));
}

// The query behind a derived table or a CTE that is not recursive.
const Query* Facts::source_of(const Relation& relation) const {
  if (const auto* scan = relation.as<CteScan>()) {
    const Cte& cte = *ctes_.at(scan->cte);
    return cte.recursive ? nullptr : &*cte.query;
  }
  return relation.as<DerivedTable>() == nullptr ? nullptr : &*relation.as<DerivedTable>()->query;
}

std::vector<Facts::Definition> Facts::definitions(ColumnId column) const {
  std::vector<Definition> found;
  if (column.index < 0) {
    return found;
  }
  const Relation& owner = relation(column.relation);
  if (const Query* source = source_of(owner)) {
    found.push_back({.block = source, .output = column.index});
  } else if (const auto* operation = owner.as<SetOperation>()) {
    for (const Query& branch : operation->branches) {
      found.push_back({.block = &branch, .output = column.index});
    }
  }
  return found;
}

std::vector<Reference> Facts::foreign_keys(const Relation& child, const Relation& parent) {
  const auto* from = child.as<TableScan>();
  const auto* to = parent.as<TableScan>();
  if (from == nullptr || to == nullptr) {
    return {};
  }
  // Inheritance children are outside the constraint on either side, and the parent's rows must all be in view.
  const auto with_children = [](const TableScan& scan) { return scan.table->has_children && !scan.only; };
  const bool hides_rows =
      to->table->row_security || to->sample || (to->only && to->table->kind == db::Table::Kind::Partitioned);
  if (with_children(*from) || with_children(*to) || hides_rows) {
    return {};
  }
  std::vector<Reference> references;
  for (const db::ForeignKey& key : from->table->foreign_keys) {
    if (key.parent == to->table->name) {
      references.push_back({.columns = columns_named(child, key.columns),
                            .parent_columns = columns_named(parent, key.parent_columns),
                            .constraint = describe(*from->table, key)});
    }
  }
  return references;
}

bool Facts::may_fail(const Expr& expr) const {
  bool found = false;
  for_each_expr(expr, [&](const Expr& part) {
    found = found || is_fallible(part) || (part.is<ColumnRef>() && column_may_fail(part.as<ColumnRef>()->id));
  });
  return found;
}

bool Facts::column_may_fail(ColumnId column) const {
  const Relation& owner = relation(column.relation);
  if (const auto* scan = owner.as<TableScan>()) {
    // A foreign table may be a view on its own server.
    return is_view(owner) || scan->table->kind == db::Table::Kind::Foreign ||
           std::ranges::any_of(scan->table->computed_columns, [&](const std::string& name) {
             return column.index == ColumnId::kWholeRow ||
                    (column.index >= 0 && scan->column_names[column.index] == name);
           });
  }
  if (const auto known = may_fail_cache_.find(column); known != may_fail_cache_.end()) {
    return known->second;
  }
  const std::vector<Definition> sources = definitions(column);
  return may_fail_cache_[column] =
             column.index == ColumnId::kWholeRow ||
             std::ranges::any_of(sources, [this](const Definition& source) { return may_fail(source.expr()); });
}

// Whether DISTINCT ON, LIMIT and OFFSET leave the server no choice of rows.
Proof Facts::keeps_definite_rows(const Query& block) const {
  std::vector<const Expr*> order;
  order.reserve(block.order_by.size());
  for (const SortKey& key : block.order_by) {
    order.push_back(&*key.expr);
  }
  Constraints constraints;
  const bool one_for_each_row = block.grouping_sets.empty() && !has_set_returning_output(block);
  if (!block.distinct_on.empty() && !(one_for_each_row && rely_on(identifies_row(block, order), constraints))) {
    return std::nullopt;
  }
  const bool rows_differ =
      !std::ranges::all_of(block.outputs, [](const Output& each) { return each.expr.is<Constant>(); });
  if ((block.limit || block.offset) && rows_differ && !rely_on(is_key_before_limit(block, order), constraints)) {
    return std::nullopt;
  }
  return constraints;
}

Proof Facts::is_repeatable(const Query& query) const {
  Constraints constraints;
  std::vector<const Query*> pending{&query};
  std::set<const Query*> seen{&query};
  const auto reach = [&](const Query& block) {
    if (seen.insert(&block).second) {
      pending.push_back(&block);
    }
  };
  while (!pending.empty()) {
    const Query& block = *pending.back();
    pending.pop_back();
    for_each_child_block(block, reach);
    for (const Relation* each : relations_of(block)) {
      if (const auto* scan = each->as<CteScan>()) {
        reach(*ctes_.at(scan->cte)->query);
      } else if (is_view(*each) && each->as<TableScan>()->table->may_leave_choices) {
        return std::nullopt;
      }
    }
    if (computes_from_row_order(block) || !rely_on(keeps_definite_rows(block), constraints)) {
      return std::nullopt;
    }
  }
  return constraints;
}

}  // namespace pgwhet::sql
