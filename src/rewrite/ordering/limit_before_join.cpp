// SELECT ... FROM post p LEFT JOIN comment c ON ... GROUP BY p.id ORDER BY p.day LIMIT 10
//   =>  SELECT ... FROM (SELECT ... FROM post p ORDER BY p.day LIMIT 10) p LEFT JOIN comment c ON ... GROUP BY ...
//
// The leading sort keys read only relations whose rows all reach the result: the other joins are LEFT JOINs that WHERE
// does not filter, or follow a foreign key to an unfiltered parent. GROUP BY and DISTINCT must tell those rows apart,
// and there is no HAVING or window. The first n rows of the result then come from the first n of those rows, and from
// their ties if later keys read other relations.
//
// NULLs: they sort the same in both places, and a NULL foreign key is filtered out before the limit. Errors: all is
// computed for the same rows as before, or fewer, and no fallible column of a view leaves its guard. Just outside: with
// WHERE c.score IS NULL, the first ten posts may give no row at all.

#include <algorithm>

#include "rewrite/inspect.hpp"
#include "rewrite/ordering/page.hpp"
#include "rewrite/ordering/rules.hpp"
#include "rewrite/ordering/sorting.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace ordering;

namespace {

bool can_be_selected(Subject& subject, const Query& block, const Relation& relation) {
  const auto can_be_grouped = [&](int index) {
    return subject.compose.sort_key(column_of(relation, index)).has_value();
  };
  return fits_derived_table(subject.facts, block, relation.id) &&
         (block.group_by.empty() || std::ranges::all_of(used_columns(block, relation.id), can_be_grouped));
}

}  // namespace

std::vector<Match> limit_before_join(Subject& subject) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    if (!block->limit) {
      continue;
    }
    const std::vector<Relation*> relations = relations_of(*block);
    if (relations.size() < 2 || std::ranges::all_of(relations, [](const Relation* each) { return is_small(*each); })) {
      continue;
    }
    std::optional<Page> page = plan_page(subject, *block);
    if (!page || page->spine.attached.empty()) {
      continue;
    }
    const bool selects = std::ranges::all_of(
        page->spine.core, [&](const Relation& relation) { return can_be_selected(subject, *block, relation); });
    if (selects || (!page->keys.empty() && rely_on(page->key_constraints, page->relies_on))) {
      matches.push_back({.cause = "All rows were joined before LIMIT kept a few; the few are now chosen first.",
                         .relies_on = page->relies_on,
                         .apply = [&subject, block, page = *page, selects] {
                           selects ? select_page(subject, *block, page) : join_to_page(subject, *block, page);
                         }});
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
