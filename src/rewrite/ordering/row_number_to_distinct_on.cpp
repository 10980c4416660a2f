// SELECT ... FROM (SELECT ..., row_number() OVER (PARTITION BY k ORDER BY d) AS n FROM t) r WHERE n = 1
//   =>  SELECT ... FROM (SELECT DISTINCT ON (k) ..., 1::bigint AS n FROM t ORDER BY k, d) r WHERE n = 1
//
// Both sort alike, but DISTINCT ON only compares neighbours, where a window stores each row. The block's only reader
// keeps the first row of each partition, and all ranks in the block are over that one window, so they are 1.
//
// NULLs form one partition and one DISTINCT ON group alike. Errors: nothing is computed for more rows. Just outside:
// rank() = 1 keeps all rows that tie for the first place.

#include <algorithm>

#include "rewrite/clauses.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/ordering/rank_filter.hpp"
#include "rewrite/ordering/rules.hpp"
#include "rewrite/ordering/sorting.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace ordering;

namespace {

void keep_first_rows(Subject& subject, Query& block, const std::vector<SortKey>& order) {
  block.distinct_on = block.windows.front().partition_by;
  block.order_by = order;
  block.windows.clear();
  for (Output& output : block.outputs) {
    descend(output.expr, [&](Expr& part) {
      if (part.is<WindowCall>()) {
        part = subject.compose("1::bigint").value();
      }
      return true;
    });
  }
}

std::optional<Match> match_block(Subject& subject, Query& block) {
  const std::optional<RankFilter> filter = block.order_by.empty() ? rank_filter(subject, block) : std::nullopt;
  if (!filter || filter->with_ties || integer_literal(filter->limit) != 1 ||
      std::ranges::all_of(relations_of(block), [](const Relation* each) { return is_small(*each); })) {
    return std::nullopt;
  }
  const Window& window = block.windows.front();
  std::vector<SortKey> order;
  for (const Expr& value : window.partition_by) {
    if (const std::optional<SortKey> key = subject.compose.sort_key(value); key && !has_subquery(value)) {
      add_sort_key(order, *key);
    }
  }
  if (order.empty() || order.size() != window.partition_by.size() ||
      !std::ranges::all_of(window.order_by, has_default_order)) {
    return std::nullopt;
  }
  for (const SortKey& key : window.order_by) {
    add_sort_key(order, key);
  }
  return Match{.cause = "Every row was numbered to keep the first of each group; DISTINCT ON does that with less work.",
               .apply = [&subject, &block, order] { keep_first_rows(subject, block, order); }};
}

}  // namespace

std::vector<Match> row_number_to_distinct_on(Subject& subject) { return match_each_block(subject, match_block); }

}  // namespace pgwhet::rewrite
