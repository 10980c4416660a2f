// SELECT ... FROM post p WHERE author IN (list or subquery) ORDER BY day LIMIT 10
//   =>  SELECT ... FROM (SELECT DISTINCT ...) wanted
//       CROSS JOIN LATERAL (SELECT ... FROM post p WHERE author = wanted.author ORDER BY day LIMIT 10) p
//       ORDER BY day LIMIT 10
//
// An index on (author, day) gives the order for one author only. The first n rows of all are among the first n of each
// author. An EXISTS lists them as IN does. Where they come from a join, it is the first n for each row of the other
// relations.
//
// NULLs: a NULL among the values matches nothing, either way. Errors: sort keys cannot fail, and the filters stay with
// the table. Just outside: without DISTINCT, a value that is listed twice would double its rows.

#include "rewrite/ordering/listed_values.hpp"
#include "rewrite/ordering/picks.hpp"
#include "rewrite/ordering/rules.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace ordering;

namespace {

std::optional<Match> match_block(Subject& subject, Query& block) {
  const std::optional<ColumnId> sorted =
      is_top_n(block) && keeps_each_row(block) ? sorted_column(subject.facts, block, block.order_by) : std::nullopt;
  std::optional<JoinSpine> spine = sorted ? read_spine(block) : std::nullopt;
  if (!spine || !spine->core_ids().contains(sorted->relation)) {
    return std::nullopt;
  }
  Constraints relies_on;
  attach_parents(subject, *spine, {sorted->relation}, relies_on);
  const bool fits = spine->core.size() == 1 ? join_listed_values(subject, block, *spine, *sorted)
                                            : is_ordered_for_each_row(subject.facts, *spine, *sorted);
  const std::optional<Expr> count = fits ? rows_needed(subject, block) : std::nullopt;
  if (!count || !are_repeatable(subject.facts, spine->conditions, relies_on)) {
    return std::nullopt;
  }
  const Pick pick{.order = block.order_by, .limit = *count, .with_ties = block.with_ties};
  return Match{.cause =
                   "An index gives the order for one value at a time; the first rows of each value are now read "
                   "from it and merged.",
               .relies_on = relies_on,
               .apply = [&subject, &block, spine = *spine, table = sorted->relation, pick] {
                 keep_picked_rows(subject, block, spine, table, {pick});
               }};
}

}  // namespace

std::vector<Match> top_n_per_value(Subject& subject) { return match_each_block(subject, match_block); }

}  // namespace pgwhet::rewrite
