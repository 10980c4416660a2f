// ... WHERE depot = 7 ORDER BY id LIMIT 10  =>  ... WHERE depot = 7 ORDER BY id + 0 LIMIT 10
//
// Under LIMIT the planner likes to walk an index in the wanted order, expecting matches to be evenly spread. Where
// they are rare or far away, it reads most of the table. A first sort key that no index has makes it filter first.
// It does the same for min and max, which it plans as such a LIMIT: max(id) becomes max(id + 0).
//
// The key keeps its value, type and collation, and so its order. NULLs: both x + 0 and coalesce(x, x) are NULL exactly
// when x is. Neither can fail, and sorting all rows that pass the filter is a plan that was open to the planner
// anyway. Under DISTINCT, sort keys have to be outputs.

#include <algorithm>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/steering/rules.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;

namespace {

bool has_ordered_index(const TableScan& scan, const std::string& column) {
  return std::ranges::any_of(scan.table->indexes, [&](const db::Index& index) {
    return index.method == "btree" && std::ranges::find(index.columns, column) != index.columns.end();
  });
}

// The indexes of a view's tables, of partitions and of children are not known here.
bool index_may_give_order(const Facts& facts, const Expr& key) {
  const auto* column = without_implicit_casts(key).as<ColumnRef>();
  if (column != nullptr && column->id.index >= 0) {
    // Only one branch is followed, which keeps this linear.
    if (const std::vector<Facts::Definition> sources = facts.definitions(column->id); !sources.empty()) {
      return index_may_give_order(facts, sources.front().expr());
    }
  }
  const std::set<RelationId> used = free_relations(key);
  const auto* scan = used.size() == 1 ? facts.relation(*used.begin()).as<TableScan>() : nullptr;
  if (scan == nullptr ||
      contains(key, [](const Expr& part) { return part.is<Aggregate>() || part.is<WindowCall>(); })) {
    return false;
  }
  const bool plain_column = column != nullptr && column->id.index >= 0;
  return scan->table->kind != db::Table::Kind::Plain || scan->table->has_children ||
         has_ordered_index(*scan, plain_column ? scan->column_names[column->id.index] : "");
}

// An index on a column that the key is joined to gives the same order.
bool index_may_give_order(const Facts& facts, const Query& block, const Expr& key) {
  return index_may_give_order(facts, key) || std::ranges::any_of(row_conditions(block), [&](const Expr* condition) {
           return is_equality(*condition) &&
                  std::ranges::any_of(condition->args,
                                      [&](const Expr& side) { return same(without_implicit_casts(side), key); }) &&
                  std::ranges::any_of(condition->args,
                                      [&](const Expr& side) { return index_may_give_order(facts, side); });
         });
}

bool is_disguised(const Expr& key) {
  const auto* zero = key.is<Operation>() ? key.args.back().as<Constant>() : nullptr;
  return (zero != nullptr && zero->value == "0") ||
         (key.is(Choice::Coalesce) && same(key.args.front(), key.args.back()));
}

// With no filter at all, the first rows of the index are the answer.
bool drops_rows(const Query& block) {
  const std::vector<const Relation*> relations = relations_of(block);
  return !block.where.empty() || !block.having.empty() || relations.size() > 1 ||
         std::ranges::any_of(relations, [](const Relation* relation) {
           const auto* scan = relation->as<TableScan>();
           return scan == nullptr ? relation->as<DerivedTable>() != nullptr || relation->as<CteScan>() != nullptr
                                  : is_view(*relation) || scan->table->row_security;
         });
}

// The planner walks indexes only if it can for all aggregates, so one argument will do.
Expr* argument_of_extreme(Query& block) {
  if (!block.group_by.empty() || relations_of(block).size() != 1) {
    return nullptr;
  }
  Expr* first = nullptr;
  bool only_extremes = true;
  for (Output& output : block.outputs) {
    descend(output.expr, [&](Expr& part) {
      if (const auto* aggregate = part.as<Aggregate>()) {
        const Function& function = *aggregate->call.function;
        only_extremes = only_extremes && function.is_builtin() && (function.name == "min" || function.name == "max") &&
                        !aggregate->filter && aggregate->order_by.empty();
        first = first == nullptr && only_extremes ? &part.args.front() : first;
      }
      return true;
    });
  }
  return only_extremes ? first : nullptr;
}

// What an index might be walked in the order of, or null.
Expr* key_to_disguise(const Facts& facts, Query& block) {
  if (block.distinct || !block.distinct_on.empty() || !block.grouping_sets.empty() || !drops_rows(block)) {
    return nullptr;
  }
  Expr* key = block.limit && !block.order_by.empty() ? &*block.order_by.front().expr : argument_of_extreme(block);
  return key != nullptr && !is_disguised(*key) && !has_set_returning_output(block) && !has_subquery(*key) &&
                 index_may_give_order(facts, block, *key) && !facts.identifies_row(block, {})
             ? key
             : nullptr;
}

Expr disguised(const Expr& key, Symbols& symbols) {
  if (const db::Oid type = key.type->oid; type == type_oid::kInt4 || type == type_oid::kInt8) {
    return {Operation{.op = symbols.builtin_operator("+", type, type_oid::kInt4)},
            key.type,
            {key, make_integer(symbols, 0)}};
  }
  return {Choice::Coalesce, key.type, {key, key}, key.collation};
}

}  // namespace

std::vector<Match> sort_after_filter(Subject& subject) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    if (Expr* key = key_to_disguise(subject.facts, *block)) {
      matches.push_back({.cause = "The plan walked an index in search of the first rows and met few that matched; it "
                                  "now filters first and orders what is left.",
                         .apply = [&subject, key] { *key = disguised(standing_alone(*key), subject.symbols); }});
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
