// SELECT *, count(*) OVER () FROM t WHERE ... ORDER BY day LIMIT 10
//   =>  SELECT *, (SELECT count(*) FROM t WHERE ...) FROM t WHERE ... ORDER BY day LIMIT 10
//
// The window stores all rows in full before the first can be returned. By itself, the page can stop early, and the
// count needs no columns. Each window function counts all of the block's rows or groups, and these are the same each
// time that they are read. There is no HAVING, and no CTE is read, since a second scan changes how that is computed.
//
// NULLs: a counted value must have none. Errors: the same conditions are tested, and outputs are computed for fewer
// rows. Just outside: count(*) OVER (ORDER BY day) is a running count.

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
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

bool only_counts_all(const Facts& facts, const Query& block, Constraints& relies_on) {
  const auto does_more = [&](const Expr& part) {
    const auto* call = part.as<WindowCall>();
    if (call == nullptr) {
      return false;
    }
    const Window& window = block.windows.at(call->window);
    return !calls_builtin(part, "count") || call->filter || !window.partition_by.empty() || !window.order_by.empty() ||
           window.frame ||
           (!call->star && !rely_on(facts.not_null(part.args.front(), row_conditions(block)), relies_on));
  };
  const auto has_window = [](const Output& output) {
    return contains(output.expr, [](const Expr& part) { return part.is<WindowCall>(); });
  };
  bool others = false;
  for_each_clause(block, [&](const Expr& clause) { others = others || contains(clause, does_more); });
  return !others && std::ranges::any_of(block.outputs, has_window);
}

bool has_repeatable_rows(const Facts& facts, Query& block, Constraints& relies_on) {
  const auto is_repeatable = [&](const Relation* relation) {
    if (const auto* derived = relation->as<DerivedTable>()) {
      return rely_on(facts.is_repeatable(*derived->query), relies_on);
    }
    const auto* scan = relation->as<TableScan>();
    return scan != nullptr && !scan->sample && !scan->table->may_leave_choices;
  };
  return std::ranges::all_of(relations_of(block), is_repeatable) &&
         std::ranges::none_of(block.group_by, has_subquery, &GroupKey::expr) &&
         std::ranges::all_of(condition_lists(block),
                             [&](const std::vector<Expr>* list) { return are_repeatable(facts, *list, relies_on); });
}

bool reads_a_cte(const Query& query) {
  return std::ranges::any_of(all_blocks(query), [](const Query* block) {
    return std::ranges::any_of(relations_of(*block),
                               [](const Relation* each) { return each->as<CteScan>() != nullptr; });
  });
}

Expr total_of(Subject& subject, const Query& block) {
  Query rows;
  rows.from = block.from;
  rows.where = block.where;
  for (const GroupKey& key : block.group_by) {
    rows.group_by.push_back({.expr = key.expr});
  }
  if (!rows.group_by.empty()) {
    expose(rows, make_integer(subject.symbols, 1), "one");
    rows = select_from(make_derived_table(rows, "each_group", subject.ids.next()));
    rows.outputs.clear();
  }
  expose(rows, subject.compose("count(*)").value(), "count");
  return make_scalar_subquery(std::move(rows));
}

void count_apart(Subject& subject, Query& block) {
  const Expr total = total_of(subject, block);
  block.windows.clear();
  for_each_clause(block, [&](Expr& clause) {
    descend(clause, [&](Expr& part) {
      if (part.is<WindowCall>()) {
        part = fresh_copy(total, subject.ids);
      }
      return true;
    });
  });
}

std::optional<Match> match_block(Subject& subject, Query& block) {
  Constraints relies_on;
  if (!block.limit || block.windows.empty() || !block.grouping_sets.empty() || !block.having.empty() ||
      (block.group_by.empty() && is_aggregated(block)) || has_set_returning_output(block) ||
      std::ranges::all_of(relations_of(block), [](const Relation* each) { return is_small(*each); }) ||
      !only_counts_all(subject.facts, block, relies_on) || reads_a_cte(block) ||
      !has_repeatable_rows(subject.facts, block, relies_on)) {
    return std::nullopt;
  }
  return Match{.cause = "All rows were stored to count them beside a page of a few; they are now counted apart.",
               .relies_on = relies_on,
               .apply = [&subject, &block] { count_apart(subject, block); }};
}

}  // namespace

std::vector<Match> window_total_to_subquery(Subject& subject) { return match_each_block(subject, match_block); }

}  // namespace pgwhet::rewrite
