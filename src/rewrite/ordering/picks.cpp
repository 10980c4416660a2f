#include "rewrite/ordering/picks.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite::ordering {

using namespace sql;

namespace {

Query union_all(Subject& subject, std::vector<Query> branches) {
  return branches.size() == 1 ? std::move(branches.front())
                              : make_set_operation({.all = true, .branches = std::move(branches)}, subject.ids.next());
}

bool is_ordered_in_each_part(const Facts& facts, const JoinSpine& spine, const Split& split, ColumnId sorted) {
  std::set<RelationId> others = spine.core_ids();
  others.erase(sorted.relation);
  std::vector<Expr> filters = spine.conditions;
  std::erase_if(filters, [&](const Expr& condition) { return !reads_none(condition, others); });
  return std::ranges::all_of(split.parts, [&](const std::vector<Expr>& part) {
    std::set<int> pinned = pinned_columns(sorted.relation, filters);
    pinned.merge(pinned_columns(sorted.relation, part));
    return index_order(facts.relation(sorted.relation), pinned, {}, sorted.index).has_value();
  });
}

// (columns) > (previous)
std::optional<Expr> comes_after(Subject& subject, std::vector<Expr> columns, const std::vector<Expr>& previous) {
  std::vector<std::string> left;
  std::vector<std::string> right;
  for (std::size_t i = 0; i < previous.size(); ++i) {
    left.push_back(fmt::format("{{{}}}", i));
    right.push_back(fmt::format("{{{}}}", previous.size() + i));
    columns.push_back(previous[i]);
  }
  return subject.compose(fmt::format("({}) > ({})", fmt::join(left, ", "), fmt::join(right, ", ")), columns);
}

// Whether `=`, `>` and ORDER BY agree on the column's values.
bool can_step_through(Subject& subject, const Expr& column) {
  const std::optional<Expr> equal = subject.compose("{0} = {0}", {column});
  const std::optional<Expr> greater = subject.compose("{0} > {0}", {column});
  const std::optional<SortKey> key = subject.compose.sort_key(column, "DESC");
  return !is_null_tested_by_field(*column.type) && equal && equated_columns(*equal) && greater && key &&
         greater->is<Operation>() && greater->as<Operation>()->op == key->op;
}

}  // namespace

std::optional<std::vector<Pick>> pick_extremes(Subject& subject, const Extremes& extremes, bool nullable) {
  const Expr& column = *extremes.column;
  const std::optional<SortKey> up = subject.compose.sort_key(column);
  const std::optional<SortKey> down = subject.compose.sort_key(column, "DESC");
  if (!up || !down) {
    return std::nullopt;
  }
  std::vector<Pick> picks;
  if (extremes.least || nullable) {
    picks.push_back({.order = {*up}, .limit = make_bigint(subject.symbols, 1)});
  }
  if (extremes.greatest) {
    picks.push_back({.order = {*down}, .limit = make_bigint(subject.symbols, 1)});
    if (nullable) {
      picks.back().conditions.push_back(make_test(subject.symbols, Test::IsNotNull, column));
    }
  }
  return picks;
}

Query picked_rows(Subject& subject, const Query& rows, const std::vector<Pick>& picks) {
  std::vector<Query> branches;
  for (const Pick& pick : picks) {
    Query branch = rows;
    std::ranges::copy(pick.conditions, std::back_inserter(branch.where));
    for (const SortKey& key : pick.order) {
      add_sort_key(branch.order_by, key);
    }
    branch.limit = pick.limit;
    branch.with_ties = pick.with_ties;
    branches.push_back(fresh_copy(std::move(branch), subject.ids));
  }
  return union_all(subject, std::move(branches));
}

std::optional<ColumnId> sorted_column(const Facts& facts, const Query& block, const std::vector<SortKey>& order) {
  const Expr* column = order.empty() ? nullptr : bare_column(*order.front().expr);
  if (column == nullptr) {
    return std::nullopt;
  }
  const ColumnId id = id_of(*column);
  const Relation& table = facts.relation(id.relation);
  const bool fits = &facts.block_of(id.relation) == &block && table_of(table) != nullptr && !is_small(table) &&
                    is_indexed(facts, *column) && sorts_only(facts, order, id.relation) &&
                    fits_derived_table(facts, block, id.relation);
  return fits ? std::optional(id) : std::nullopt;
}

bool are_repeatable(const Facts& facts, const std::vector<Expr>& conditions, Constraints& relies_on) {
  return std::ranges::none_of(conditions, [&](const Expr& condition) {
    return contains(condition, [&](const Expr& part) {
      return part.is<Subquery>() && !rely_on(facts.is_repeatable(*part.as<Subquery>()->query), relies_on);
    });
  });
}

bool is_ordered_for_each_row(const Facts& facts, JoinSpine& spine, ColumnId sorted) {
  std::vector<Expr> conditions = spine.conditions_on(sorted.relation).value_or(std::vector<Expr>());
  const std::set<int> pinned = pinned_columns(sorted.relation, conditions);
  std::set<RelationId> others = spine.core_ids();
  others.merge(spine.attached_ids());
  others.erase(sorted.relation);
  std::erase_if(conditions, [&](const Expr& condition) { return reads_none(condition, others); });
  const std::set<int> joined = pinned_columns(sorted.relation, conditions);
  return !joined.empty() && !pinned.contains(sorted.index) &&
         index_order(facts.relation(sorted.relation), pinned, joined, sorted.index);
}

void keep_picked_rows(Subject& subject, Query& block, JoinSpine spine, RelationId table,
                      const std::vector<Pick>& picks) {
  Query rows;
  rows.where = spine.conditions_on(table).value();
  if (JoinSpine::Attachment* attachment = spine.attachment_of(table)) {
    attachment->on.clear();
  }
  std::erase_if(spine.conditions, [&](const Expr& condition) { return !reads_none(condition, {table}); });
  spine.move_last(table);
  write_spine(subject, std::move(spine), block);

  Relation& place = relation_in(block, table);
  rows.from.push_back({place});
  const RelationId id = hand_over_columns(subject, block, rows);
  Query picked = picked_rows(subject, rows, picks);
  const bool lateral = intersects(free_relations(picked), relation_ids(block));
  place = make_derived_table(std::move(picked), place.alias, id);
  place.lateral = lateral;
}

std::optional<Match> match_split(Subject& subject, Query& block, Split split, std::string cause) {
  const Facts& facts = subject.facts;
  const std::optional<ColumnId> sorted = sorted_column(facts, block, split.order);
  std::optional<JoinSpine> spine = sorted ? read_spine(block) : std::nullopt;
  if (!spine || !spine->core_ids().contains(sorted->relation)) {
    return std::nullopt;
  }
  attach_parents(subject, *spine, {sorted->relation}, split.relies_on);
  const auto can_be_repeated = [&](const Relation& each) {
    return table_of(each) != nullptr && !is_view(each) && !each.as<TableScan>()->sample &&
           fits_derived_table(facts, block, each.id);
  };
  const std::optional<Expr> count = rows_needed(subject, block);
  if (!count || !is_ordered_in_each_part(facts, *spine, split, *sorted) ||
      !std::ranges::all_of(spine->core, can_be_repeated) ||
      !are_repeatable(facts, spine->conditions, split.relies_on)) {
    return std::nullopt;
  }
  std::vector<Pick> picks;
  picks.reserve(split.parts.size());
  for (const std::vector<Expr>& part : split.parts) {
    picks.push_back({.conditions = part, .order = split.order, .limit = *count, .with_ties = block.with_ties});
  }
  return Match{
      .cause = std::move(cause), .relies_on = split.relies_on, .apply = [&subject, &block, spine = *spine, picks] {
        replace_core(subject, block, spine, [&](const Query& rows) { return picked_rows(subject, rows, picks); });
      }};
}

std::optional<DistinctValues> plan_distinct_values(Subject& subject, const Relation& table,
                                                   const std::vector<Expr>& conditions, const std::set<int>& columns,
                                                   std::optional<int> next, Constraints& relies_on) {
  const std::optional<std::vector<int>> order = index_order(table, pinned_columns(table.id, conditions), columns, next);
  if (!order || order->empty()) {
    return std::nullopt;
  }
  DistinctValues values{.table = table, .conditions = conditions, .columns = *order};
  for (const int index : columns) {
    const Expr column = column_of(table, index);
    if (!can_step_through(subject, column)) {
      return std::nullopt;
    }
    values.has_null = values.has_null || !rely_on(subject.facts.not_null(column, pointers_to(conditions)), relies_on);
  }
  return values.has_null && columns.size() > 1 ? std::nullopt : std::optional(std::move(values));
}

Query distinct_values_query(Subject& subject, const DistinctValues& values) {
  Query rows;
  rows.from.push_back({values.table});
  rows.where = values.conditions;
  std::vector<Expr> columns;
  std::vector<SortKey> order;
  for (const int index : values.columns) {
    columns.push_back(column_of(values.table, index));
    order.push_back(subject.compose.sort_key(columns.back()).value());
    expose(rows, columns.back(), values.table.columns[index].name);
  }
  const auto first_where = [&](std::vector<Expr> conditions) {
    return picked_rows(
        subject, rows,
        {{.conditions = std::move(conditions), .order = order, .limit = make_bigint(subject.symbols, 1)}});
  };
  const auto first_that = [&](Test test) { return first_where({make_test(subject.symbols, test, columns.front())}); };

  Cte steps{.id = subject.ids.next(),
            .name = unused_name(subject.statement, rows.outputs.front().name + "_values"),
            .query = Box(values.has_null ? first_that(Test::IsNotNull) : first_where({})),
            .recursive = true};
  const Relation previous = scan_of(steps, "previous", subject.ids.next());
  std::vector<Expr> reached;
  for (const Output& output : select_from(previous).outputs) {
    reached.push_back(output.expr);
  }
  Relation next = make_derived_table(first_where({comes_after(subject, columns, reached).value()}), "following",
                                     subject.ids.next());
  next.lateral = true;
  Query step = select_from(std::move(next));
  step.from.insert(step.from.begin(), {previous});

  std::vector<Query> parts{select_from(scan_of(steps, steps.name, subject.ids.next()))};
  if (values.has_null) {
    parts.push_back(first_that(Test::IsNull));
  }
  steps.query = Box(union_all(subject, {*steps.query, step}));
  Query result = union_all(subject, std::move(parts));
  result.with_recursive = true;
  result.ctes.push_back(std::move(steps));
  return result;
}

}  // namespace pgwhet::rewrite::ordering
