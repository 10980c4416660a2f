// FROM p LEFT JOIN c ON c.k = p.id WHERE c.id IS NULL  =>  FROM p WHERE NOT EXISTS (SELECT 1 FROM c WHERE c.k = p.id)
//
// The planner sees an anti join only if the tested column is one of the join's keys. Otherwise it makes all matches,
// throws them away, and expects almost no row to be left.
//
// The statement uses the joined table for nothing else, and no further outer join can blank out the join's rows.
//
// NULLs: the tested column is NOT NULL, so it is NULL only for a row with no match. Were it nullable, a match that has
// a NULL there would pass too.
//
// Errors: the ON conditions move, so none may fail.

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/subqueries/membership.hpp"
#include "rewrite/subqueries/placement.hpp"
#include "rewrite/subqueries/rules.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace subqueries;

namespace {

template <typename Tree>
int count_uses(const Tree& tree, RelationId relation) {
  int uses = 0;
  for_each_expr(tree, [&](const Expr& part) {
    uses += part.is<ColumnRef>() && part.as<ColumnRef>()->id.relation == relation ? 1 : 0;
  });
  return uses;
}

Proof tests_for_no_match(const Expr& condition, const Placement& place, const Facts& facts) {
  const Relation& joined = place.relation();
  if (!condition.is(Test::IsNull) || !condition.args.front().is<ColumnRef>() || !reads_only(condition, {joined.id})) {
    return std::nullopt;
  }
  const Expr& column = condition.args.front();
  int uses = 1;
  for (const Expr& each : place.join()->on) {
    if (facts.may_fail(each) || rejects_null(each, [&](const Expr& part) { return same(part, column); })) {
      return std::nullopt;
    }
    uses += count_uses(each, joined.id);
  }
  if (is_null_tested_by_field(*column.type) || count_uses(*place.block, joined.id) != uses) {
    return std::nullopt;
  }
  const Query alone = select_from(joined);
  return Facts(alone).not_null(column);
}

void make_anti_join(const Placement& place, Expr& condition, Symbols& symbols) {
  Query probe;
  probe.from.push_back(std::move(*place.item));
  probe.where = std::move(place.join()->on);
  std::ranges::for_each(probe.where, qualify_columns);
  FromItem preserved = std::move(*place.join()->left);
  *place.parent = std::move(preserved);
  condition = make_not(exists_row(std::move(probe), symbols));
}

}  // namespace

std::vector<Match> outer_join_to_not_exists(Subject& subject) {
  std::vector<Match> matches;
  for_each_placement(subject.statement, [&](const Placement& place) {
    if (place.parent == nullptr || place.join()->kind != Join::Kind::Left || table_of(place.relation()) == nullptr ||
        !place.follows_preserved_rows()) {
      return;
    }
    for (Expr& condition : place.block->where) {
      if (Proof proof = tests_for_no_match(condition, place, subject.facts)) {
        matches.push_back(
            {.cause = "A LEFT JOIN made all matches only to keep the rows that have none; NOT EXISTS "
                      "runs as an anti join.",
             .relies_on = std::move(*proof),
             .apply = [&subject, place, &condition] { make_anti_join(place, condition, subject.symbols); }});
      }
    }
  });
  return matches;
}

}  // namespace pgwhet::rewrite
