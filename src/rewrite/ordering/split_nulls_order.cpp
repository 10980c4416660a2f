// SELECT ... FROM t ORDER BY day DESC NULLS LAST LIMIT 10
//   =>  SELECT ... FROM ((SELECT ... FROM t WHERE day IS NOT NULL ORDER BY day DESC LIMIT 10)
//                        UNION ALL (SELECT ... FROM t WHERE day IS NULL ORDER BY day DESC LIMIT 10)) t
//       ORDER BY day DESC NULLS LAST LIMIT 10
//
// An ordinary index has its NULLs at the other end. Among rows that are all NULL, or all not, their place is moot, and
// the first n of the whole are among the first n of the two parts. All sort keys read one table, whose rows no join
// drops.
//
// Errors: sort keys cannot fail, and the filters see no new rows. Just outside: a composite value with some NULL fields
// is neither IS NULL nor IS NOT NULL.

#include "rewrite/ordering/picks.hpp"
#include "rewrite/ordering/rules.hpp"
#include "sql/facts/expressions.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace ordering;

namespace {

std::optional<Match> match_block(Subject& subject, Query& block) {
  if (block.order_by.empty() || block.order_by.front().nulls_first == block.order_by.front().descending ||
      !is_top_n(block) || !keeps_each_row(block)) {
    return std::nullopt;
  }
  const Expr& key = *block.order_by.front().expr;
  const std::optional<ColumnId> sorted = sorted_column(subject.facts, block, block.order_by);
  std::optional<JoinSpine> spine = sorted ? read_spine(block) : std::nullopt;
  if (!spine || is_null_tested_by_field(*key.type) || subject.facts.not_null(key, row_conditions(block))) {
    return std::nullopt;
  }
  Constraints relies_on;
  attach_parents(subject, *spine, {sorted->relation}, relies_on);
  const std::optional<Expr> count = rows_needed(subject, block);
  if (!count || spine->core_ids() != std::set{sorted->relation} ||
      !index_order(spine->core.front(), pinned_columns(sorted->relation, spine->conditions), {}, sorted->index) ||
      !are_repeatable(subject.facts, spine->conditions, relies_on)) {
    return std::nullopt;
  }
  std::vector<Pick> picks;
  for (const Test test : {Test::IsNotNull, Test::IsNull}) {
    picks.push_back({.conditions = {make_test(subject.symbols, test, *bare_column(key))},
                     .order = block.order_by,
                     .limit = *count,
                     .with_ties = block.with_ties});
    picks.back().order.front().nulls_first = picks.back().order.front().descending;
  }
  return Match{.cause =
                   "The index has its NULLs at the other end from ORDER BY; it is now read once for the NULLs and "
                   "once for the rest.",
               .relies_on = relies_on,
               .apply = [&subject, &block, spine = *spine, table = sorted->relation, picks] {
                 keep_picked_rows(subject, block, spine, table, picks);
               }};
}

}  // namespace

std::vector<Match> split_nulls_order(Subject& subject) { return match_each_block(subject, match_block); }

}  // namespace pgwhet::rewrite
