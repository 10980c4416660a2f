// ... OR x IN (SELECT y FROM s)  =>  ... OR EXISTS (SELECT 1 FROM s WHERE x = y)
//
// Where IN cannot become a semi join, the server reads the whole subquery; EXISTS can look each value up instead. A
// whole conjunct gets the same join either way, so it is rewritten only if DISTINCT or a correlation is in the way.
//
// NULLs: 1 IN (2, NULL) is NULL where EXISTS is false. So the test stands where NULL acts as false, or neither side can
// be NULL.
//
// Errors: the subquery now runs many times and computes its outputs ahead of its WHERE. So it must be repeatable, and
// nothing in it may fail.

#include <algorithm>
#include <utility>

#include "rewrite/subqueries/membership.hpp"
#include "rewrite/subqueries/rules.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace subqueries;

namespace {

// A LIMIT keeps the new condition from reaching any index.
bool may_gain(const Site& site, const Query& source) {
  return !site.negated && !source.limit && !source.offset &&
         (!site.is_conjunct() || source.distinct || !free_relations(source).empty());
}

}  // namespace

std::vector<Match> in_to_exists(Subject& subject) {
  std::vector<Match> matches;
  for_each_site(subject.statement, [&](const Site& site) {
    const Query* source = subquery_of(*site.expr, Subquery::Kind::Any);
    std::optional<Membership> plan =
        source != nullptr && may_gain(site, *source) ? as_membership(subject, *site.expr, site) : std::nullopt;
    if (!plan || !std::ranges::all_of(plan->fields, [&](const Field& field) {
          return is_equality(field.comparison) &&
                 (site.null_acts_as_false || (!field.inner_nullable && !field.outer_nullable));
        })) {
      return;
    }
    Constraints constraints = plan->repeatable;
    if (!site.null_acts_as_false) {
      constraints.merge(plan->not_null);
    }
    matches.push_back({.cause = "IN read its whole subquery; EXISTS can look up just the values that are asked for.",
                       .relies_on = std::move(constraints),
                       .apply = [&subject, site, plan = std::move(*plan)] {
                         site.replace(Probe(subject, plan, "members").where_matching().exists(), subject.ids);
                       }});
  });
  return matches;
}

}  // namespace pgwhet::rewrite
