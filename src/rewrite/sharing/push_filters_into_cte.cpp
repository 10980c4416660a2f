// WITH c AS (SELECT y, sum(v) FROM t GROUP BY y) SELECT ... FROM c a, c b WHERE a.y = 1 AND b.y = 2
//   =>  WITH c AS (SELECT y, sum(v) FROM t WHERE y = 1 OR y = 2 GROUP BY y) SELECT ... (the same)
//
// The server computes a shared CTE in full, whatever its readers want of it.
//
// Every scan must have a filter, of its own or through equalities, on outputs that all rows behind one row of the
// result agree on: grouping keys, the partition keys of every window, DISTINCT ON keys. There is no LIMIT. With
// `rank() OVER (ORDER BY y)` in the CTE, a filter on y would change the ranks.
//
// NULLs: a row is left out only if no scan's filter is true of it. On the nullable side of an outer join only ON
// counts, since `WHERE b.y IS NULL` would pass the rows that lose their match.
//
// Errors: neither the filters nor the outputs that they read may fail, and all else sees fewer rows.

#include "rewrite/sharing/restriction.hpp"
#include "rewrite/sharing/rules.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace sharing;

namespace {

std::optional<Match> push_filters(const UsedCte& used, Subject& subject) {
  std::vector<Filter> all_filters;
  std::vector<Conjunction> wanted;
  for (const Consumer& consumer : used.consumers) {
    std::vector<Filter> filters = filters_on(consumer);
    if (filters.empty()) {
      return std::nullopt;
    }
    wanted.push_back(tests_of(filters));
    std::ranges::move(filters, std::back_inserter(all_filters));
  }
  const Restriction restriction(*used.cte->query, wanted, subject);
  if (!restriction.changes_anything()) {
    return std::nullopt;
  }
  const auto edit = [&subject, restriction, all_filters, query = &*used.cte->query] {
    // The planner would take a filter that is left to remove most of the rows once more.
    std::set<const Expr*> enforced;
    restriction.add_enforced(all_filters, enforced);
    erase_conditions(subject.statement, enforced, subject.symbols);
    restriction.apply(*query);
  };
  return Match{.cause = "The CTE " + used.cte->name +
                        " was computed in full; it now leaves out the rows that all of its readers filter away.",
               .apply = edit};
}

}  // namespace

std::vector<Match> push_filters_into_cte(Subject& subject) {
  std::vector<Match> matches;
  for (const UsedCte& used : used_ctes(subject.statement)) {
    if (std::optional<Match> match = used.is_materialized() ? push_filters(used, subject) : std::nullopt) {
      matches.push_back(std::move(*match));
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
