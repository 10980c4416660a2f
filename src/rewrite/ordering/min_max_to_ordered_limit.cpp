// SELECT max(o.day) FROM orders o JOIN customer c ON ...
//   =>  SELECT max(day) FROM (SELECT o.day FROM orders o JOIN customer c ON ... ORDER BY o.day DESC LIMIT 1) extreme
//
// The planner reads min and max from the end of an index only for a single table. Here the block has no GROUP BY, its
// aggregates are all min or max of one indexed column, and it reads a join, a UNION ALL, or a table under an IN that
// TopNPerValue can then take value by value.
//
// NULLs are filtered out where they would come first, and the aggregate still gives NULL for no rows. Errors: nothing
// sees new rows. Just outside: count(*) beside max needs all rows.

#include <algorithm>
#include <utility>

#include "rewrite/inspect.hpp"
#include "rewrite/ordering/listed_values.hpp"
#include "rewrite/ordering/picks.hpp"
#include "rewrite/ordering/rules.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace ordering;

namespace {

bool is_union_with_plain_branch(const Facts& facts, ColumnId column) {
  const std::vector<Facts::Definition> sources = facts.definitions(column);
  const SetOperation* operation = sources.size() == 1 ? set_operation_of(*sources.front().block) : nullptr;
  return operation != nullptr && operation->kind == SetOperation::Kind::Union && operation->all &&
         std::ranges::any_of(operation->branches, only_filters_and_projects);
}

bool is_ordered_for_each_listed_value(Subject& subject, const Query& block, ColumnId column) {
  std::optional<JoinSpine> spine = read_spine(block);
  return spine && join_listed_values(subject, block, *spine, column);
}

void read_extremes(Subject& subject, Query& block, const std::vector<Pick>& picks) {
  Query rows;
  rows.from = std::exchange(block.from, {});
  rows.where = std::exchange(block.where, {});
  const RelationId id = hand_over_columns(subject, block, rows);
  block.from.push_back({make_derived_table(picked_rows(subject, rows, picks), "extreme", id)});
}

std::optional<Match> match_block(Subject& subject, Query& block) {
  const Facts& facts = subject.facts;
  const std::optional<Extremes> extremes =
      block.group_by.empty() && block.grouping_sets.empty() ? extremes_of(block) : std::nullopt;
  if (!extremes || !is_indexed(facts, *extremes->column)) {
    return std::nullopt;
  }
  const ColumnId column = id_of(*extremes->column);
  const Relation& owner = facts.relation(column.relation);
  if (&facts.block_of(column.relation) != &block || is_small(owner)) {
    return std::nullopt;
  }
  const bool fits = table_of(owner) == nullptr
                        ? is_union_with_plain_branch(facts, column)
                        : relations_of(block).size() > 1 || is_ordered_for_each_listed_value(subject, block, column);
  if (!fits) {
    return std::nullopt;
  }
  Constraints relies_on;
  const bool nullable = !rely_on(facts.not_null(*extremes->column, row_conditions(block)), relies_on);
  std::optional<std::vector<Pick>> picks = pick_extremes(subject, *extremes, nullable);
  if (picks && nullable && !extremes->least) {
    picks->erase(picks->begin());  // No group has to be kept alive.
  }
  if (!picks || (picks->size() > 1 && !rely_on(facts.is_repeatable(block), relies_on))) {
    return std::nullopt;
  }
  return Match{.cause = "min or max read all rows of a join or union; it now takes the first in the order of an index.",
               .relies_on = relies_on,
               .apply = [&subject, &block, picks = *picks] { read_extremes(subject, block, picks); }};
}

}  // namespace

std::vector<Match> min_max_to_ordered_limit(Subject& subject) { return match_each_block(subject, match_block); }

}  // namespace pgwhet::rewrite
