// SELECT * FROM post p ORDER BY day, id LIMIT 20 OFFSET 50000
//   =>  SELECT p.* FROM (SELECT id FROM post ORDER BY day, id LIMIT 20 OFFSET 50000) page JOIN post p ON p.id = page.id
//       ORDER BY day, p.id
//
// The rows that OFFSET skips are read in full, joined, and have their outputs computed. A page of keys can come from
// an index alone. The conditions are those of LimitBeforeJoin, and each row must give exactly one row of the result.
//
// NULLs: the key has none, so each of its values finds its one row again. Errors: outputs are computed for fewer rows.
// Just outside: under a LEFT JOIN to many rows, OFFSET counts those and not the posts.

#include <algorithm>

#include "rewrite/inspect.hpp"
#include "rewrite/ordering/page.hpp"
#include "rewrite/ordering/rules.hpp"
#include "rewrite/ordering/sorting.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace ordering;

namespace {

constexpr std::int64_t kDeepOffset = 100;

bool is_worth_paging(const Query& block, const Relation& relation) {
  const std::int64_t offset = integer_literal(block.offset.value()).value_or(kDeepOffset);
  const db::Table* table = table_of(relation);
  return table != nullptr && !is_small(relation) && offset >= (table->estimated_rows > 0 ? kDeepOffset : 1);
}

bool has_work_to_defer(const Query& block, const Page& page) {
  return !page.spine.attached.empty() || std::ranges::any_of(block.outputs, [&](const Output& output) {
    return std::ranges::none_of(page.keys, [&](const Expr& key) { return same(key, output.expr); }) &&
           std::ranges::none_of(page.order, [&](const SortKey& key) { return same(*key.expr, output.expr); });
  });
}

}  // namespace

std::vector<Match> defer_join(Subject& subject) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    if (!block->offset || std::ranges::none_of(relations_of(*block), [&](const Relation* relation) {
          return is_worth_paging(*block, *relation);
        })) {
      continue;
    }
    if (const std::optional<Page> page = plan_page(subject, *block);
        page && page->takes_offset && has_work_to_defer(*block, *page)) {
      matches.push_back({.cause = "Whole rows were fetched only for OFFSET to skip them; it now skips over their keys.",
                         .relies_on = page->relies_on,
                         .apply = [&subject, block, page = *page] { join_to_page(subject, *block, page); }});
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
