// WITH c AS (SELECT 's' AS kind, ... FROM s UNION ALL SELECT 'w', ... FROM w)
// SELECT ... FROM c a, c b WHERE a.kind = 's' AND a.y = 1 AND b.kind = 'w'
//   =>  WITH c_a AS MATERIALIZED (SELECT 's' AS kind, ... FROM s WHERE y = 1),
//            c_b AS MATERIALIZED (SELECT 'w' AS kind, ... FROM w)
//       SELECT ... FROM c_a a, c_b b
//
// Each reader gets a copy with just its rows, whose number the planner can then estimate. Readers that want the same
// rows share one. Filters go in as for PushFiltersIntoCte, with the same argument about NULLs, and every reader must
// have one that does. The CTE must be repeatable: two copies of `SELECT ... FROM (... LIMIT 5) s` need not agree.
//
// Errors: the copies are still fences, and each computes a part of what the CTE did.

#include <algorithm>

#include "rewrite/edit.hpp"
#include "rewrite/sharing/new_cte.hpp"
#include "rewrite/sharing/restriction.hpp"
#include "rewrite/sharing/rules.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace sharing;

namespace {

constexpr std::size_t kMostCopies = 8;

struct Copy {
  Restriction restriction;
  std::string signature;
  std::vector<Relation*> scans;
  std::vector<Filter> filters;
};

// Empty if a reader needs the whole CTE.
std::vector<Copy> plan_copies(const UsedCte& used, Subject& subject) {
  std::vector<Copy> copies;
  for (const Consumer& consumer : used.consumers) {
    std::vector<Filter> filters = filters_on(consumer);
    const Restriction restriction(*used.cte->query, {tests_of(filters)}, subject);
    if (!restriction.changes_anything()) {
      return {};
    }
    const std::string signature = restriction.signature();
    const auto known = std::ranges::find(copies, signature, &Copy::signature);
    Copy& copy = known != copies.end() ? *known : copies.emplace_back(Copy{restriction, signature});
    copy.scans.push_back(consumer.scan);
    std::ranges::move(filters, std::back_inserter(copy.filters));
  }
  return copies;
}

void specialize(const UsedCte& used, const std::vector<Copy>& copies, Subject& subject) {
  std::set<const Expr*> enforced;
  for (const Copy& copy : copies) {
    copy.restriction.add_enforced(copy.filters, enforced);
  }
  erase_conditions(subject.statement, enforced, subject.symbols);

  std::vector<Cte>& ctes = used.owner->ctes;
  const Cte original = *used.cte;
  auto place = ctes.erase(ctes.begin() + (used.cte - ctes.data()));
  for (const Copy& copy : copies) {
    Query query = *original.query;
    copy.restriction.apply(query);
    const std::string& alias = copy.scans.front()->alias;
    Cte cte = make_cte(fresh_copy(std::move(query), subject.ids),
                       alias == original.name ? alias : original.name + "_" + alias, subject);
    cte.column_names = original.column_names;
    cte.materialization = Cte::Materialization::Always;
    for (Relation* scan : copy.scans) {
      scan->source = CteScan{cte.id};
    }
    place = ctes.insert(place, std::move(cte)) + 1;
  }
}

}  // namespace

std::vector<Match> specialize_cte(Subject& subject) {
  std::vector<Match> matches;
  for (const UsedCte& used : used_ctes(subject.statement)) {
    if (used.consumers.size() < 2 || !used.is_materialized()) {
      continue;
    }
    const std::vector<Copy> copies = plan_copies(used, subject);
    Constraints constraints;
    if (copies.size() < 2 || copies.size() > kMostCopies ||
        !rely_on(subject.facts.is_repeatable(*used.cte->query), constraints)) {
      continue;
    }
    matches.push_back(
        {.cause = "The CTE " + used.cte->name +
                  " was computed in full for readers that each want a part; each part is now computed by itself.",
         .relies_on = std::move(constraints),
         .apply = [used, copies, &subject] { specialize(used, copies, subject); }});
  }
  return matches;
}

}  // namespace pgwhet::rewrite
