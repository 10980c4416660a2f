// SELECT ... FROM t ORDER BY day DESC NULLS LAST LIMIT 10
//   =>  SELECT ... FROM ((SELECT ... FROM t WHERE day IS NOT NULL ORDER BY day DESC LIMIT 10)
//                        UNION ALL (SELECT ... FROM t WHERE day IS NULL ORDER BY day DESC LIMIT 10)) t
//       ORDER BY day DESC NULLS LAST LIMIT 10
//
// An ordinary index has its NULLs at the other end. Among rows that are all NULL, or all not, their place is moot, and
// the first n of the whole are among the first n of the two parts. All sort keys read one table. Joins that may drop
// its rows are repeated in each part.
//
// Errors: sort keys cannot fail, and the filters see no new rows. Just outside: a composite value with some NULL fields
// is neither IS NULL nor IS NOT NULL.

#include <utility>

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
  if (bare_column(key) == nullptr || is_null_tested_by_field(*key.type) ||
      subject.facts.not_null(key, row_conditions(block))) {
    return std::nullopt;
  }
  Split split{.order = block.order_by};
  split.order.front().nulls_first = split.order.front().descending;
  for (const Test test : {Test::IsNotNull, Test::IsNull}) {
    split.parts.emplace_back().push_back(make_test(subject.symbols, test, *bare_column(key)));
  }
  return match_split(subject, block, std::move(split),
                     "The index has its NULLs at the other end from ORDER BY; it is now read once for the NULLs and "
                     "once for the rest.");
}

}  // namespace

std::vector<Match> split_nulls_order(Subject& subject) { return match_each_block(subject, match_block); }

}  // namespace pgwhet::rewrite
