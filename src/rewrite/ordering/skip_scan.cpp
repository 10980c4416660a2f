// SELECT DISTINCT k FROM t
//   =>  WITH RECURSIVE k_values AS (
//         (SELECT k FROM t ORDER BY k LIMIT 1)
//         UNION ALL
//         SELECT following.k FROM k_values previous, LATERAL (SELECT k FROM t WHERE k > previous.k ORDER BY k LIMIT 1)
//           following)
//       SELECT k FROM k_values
//
// The block reads one table, uses only the leading columns of an index outside WHERE, and ignores duplicates: it has
// DISTINCT, or groups with no aggregates but DISTINCT ones. One descent of the index for each value then replaces a
// scan of all rows.
//
// NULLs: no step reaches them, so one more probe looks for a NULL; several columns must all be NOT NULL. Errors: the
// filters see no new rows. Just outside: DISTINCT price::text tells 1.0 from 1.00, which are one step.

#include <algorithm>
#include <utility>

#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/ordering/picks.hpp"
#include "rewrite/ordering/rules.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace ordering;

namespace {

// The columns used outside WHERE, if it does not matter how often each combination of their values occurs.
std::optional<std::set<int>> columns_as_set(const Query& block, RelationId table) {
  std::set<int> columns;
  bool fits = block.distinct || is_aggregated(block);
  const std::vector<const Expr*> filters = pointers_to(block.where);
  const auto is_ambiguous = [&](const Expr& value) {
    return value.is<ColumnRef>() && id_of(value).relation == table && !equal_means_identical(value);
  };
  const auto check = [&](const Expr& part) {
    if (part.is<ColumnRef>() && id_of(part).relation == table) {
      columns.insert(id_of(part).index);
    }
    const auto* aggregate = part.as<Aggregate>();
    fits = fits && !part.is<Subquery>() && (aggregate == nullptr || aggregate->distinct) &&
           (calls_builtin(part, "count") || std::ranges::none_of(part.args, is_ambiguous));
  };
  for_each_clause(block, [&](const Expr& clause) {
    if (fits && std::ranges::count(filters, &clause) == 0) {
      for_each_expr(clause, check);
    }
  });
  return fits && !columns.empty() && *columns.begin() >= 0 ? std::optional(columns) : std::nullopt;
}

bool are_unique(const Facts& facts, const Query& block, const Relation& table, const std::set<int>& indexes) {
  std::vector<Expr> columns;
  columns.reserve(indexes.size());
  for (const int index : indexes) {
    columns.push_back(column_of(table, index));
  }
  return facts.identifies_row(block, pointers_to(columns)).has_value();
}

void drop_needless_merging(Query& block, const DistinctValues& values) {
  const bool only_columns =
      std::ranges::all_of(block.outputs, [](const Output& each) { return each.expr.is<ColumnRef>(); });
  const bool outputs_all = std::ranges::all_of(
      values.columns, [&](int index) { return find_output(block, column_of(values.table, index)).has_value(); });
  if (only_columns && outputs_all && block.having.empty() &&
      std::ranges::all_of(block.order_by, [](const SortKey& key) { return key.expr->is<ColumnRef>(); })) {
    block.distinct = false;
    block.group_by.clear();
  }
}

void read_distinct_values(Subject& subject, Query& block, const DistinctValues& values) {
  Query query = distinct_values_query(subject, values);
  drop_needless_merging(block, values);
  block.where.clear();
  Relation relation;
  if (block.ctes.empty() && !values.has_null) {
    relation = *query.from.front().relation();
    block.ctes = std::move(query.ctes);
    block.with_recursive = true;
  } else {
    relation = make_derived_table(std::move(query), values.table.alias, subject.ids.next());
  }
  replace_columns(block, values.table.id, [&](int index) {
    return column_of(relation, static_cast<int>(std::ranges::find(values.columns, index) - values.columns.begin()));
  });
  block.from.front() = {std::move(relation)};
}

}  // namespace

std::vector<Match> skip_scan(Subject& subject) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    const Relation* table = block->from.size() == 1 ? block->from.front().relation() : nullptr;
    if (table == nullptr || table_of(*table) == nullptr || is_small(*table) || !block->windows.empty() ||
        !block->grouping_sets.empty() || !block->distinct_on.empty()) {
      continue;
    }
    const std::optional<std::set<int>> columns = columns_as_set(*block, table->id);
    if (!columns || has_set_returning_output(*block) || std::ranges::any_of(block->where, has_subquery)) {
      continue;
    }
    Constraints relies_on;
    const std::optional<DistinctValues> values =
        plan_distinct_values(subject, *table, block->where, *columns, std::nullopt, relies_on);
    if (values && !are_unique(subject.facts, *block, *table, *columns)) {
      matches.push_back(
          {.cause = "All rows were read to find the distinct values; it now jumps through the index from "
                    "each value to the next.",
           .relies_on = relies_on,
           .apply = [&subject, block, values = *values] { read_distinct_values(subject, *block, values); }});
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
