// x NOT IN (SELECT y FROM s)  =>  NOT EXISTS (SELECT 1 FROM s WHERE x = y)
//
// The planner cannot make an anti join of NOT IN. If the subquery's rows outgrow hash memory, it scans them once for
// each outer row. `x <> ALL (...)` and rows of several columns are covered too.
//
// NULLs: NOT IN is true only if every comparison is false, while NOT EXISTS is true if none is true. With neither side
// NULL, these agree everywhere. Otherwise they do not: 1 NOT IN (2, NULL) is NULL. Then the rule applies only where
// NULL acts as false, and adds guards for the comparisons that are neither true nor false:
//   y can be NULL:  AND NOT EXISTS (SELECT 1 FROM s WHERE y IS NULL)
//   x can be NULL:  AND (x IS NOT NULL OR NOT EXISTS (SELECT 1 FROM s))
//
// The subquery is now evaluated more than once, so it must be repeatable. It may also run when there are no outer rows,
// and compute its outputs ahead of its WHERE, so nothing in it may fail.

#include <algorithm>
#include <utility>

#include "rewrite/subqueries/membership.hpp"
#include "rewrite/subqueries/rules.hpp"
#include "sql/facts/expressions.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace subqueries;

namespace {

// The subquery node of a NOT IN or <> ALL, or null.
const Expr* negated_membership(const Expr& expr) {
  const Expr& inner = expr.is(Logic::Not) ? expr.args.front() : expr;
  const Subquery::Kind wanted = expr.is(Logic::Not) ? Subquery::Kind::Any : Subquery::Kind::All;
  return subquery_of(inner, wanted) != nullptr ? &inner : nullptr;
}

// Makes the comparison the equality that it is, or negates.
bool make_equality(Expr& comparison, bool negated, Symbols& symbols) {
  Operation& operation = *comparison.as<Operation>();
  if (negated) {
    const Operator& op = *operation.op;
    const bool has_opposite = op.is_builtin() && op.comparison == Comparison::NotEqual;
    operation.op = has_opposite ? symbols.builtin_operator("=", op.left_type, op.right_type) : nullptr;
  }
  return operation.op != nullptr && is_equality(comparison);
}

bool can_be_guarded(const Field& field, const Site& site) {
  return (!field.inner_nullable && !field.outer_nullable) ||
         (site.null_acts_as_false && !is_null_tested_by_field(*field.comparison.args.front().type));
}

Expr replacement(Subject& subject, const Membership& plan) {
  std::vector<Expr> parts{make_not(Probe(subject, plan).where_matching().exists())};
  if (std::ranges::any_of(plan.fields, &Field::inner_nullable)) {
    parts.push_back(make_not(Probe(subject, plan).where_some_output_is_null().where_not_unequal().exists()));
  }
  std::vector<Expr> present;
  for (const Field& field : plan.fields) {
    if (field.outer_nullable) {
      present.push_back(make_test(subject.symbols, Test::IsNotNull, as_written(field.comparison.args.front())));
    }
  }
  if (!present.empty()) {
    parts.push_back(make_logic(Logic::Or, {make_logic(Logic::And, std::move(present)),
                                           make_not(Probe(subject, plan).where_not_unequal().exists())}));
  }
  return make_logic(Logic::And, std::move(parts));
}

}  // namespace

// Only a whole conjunct becomes an anti join, but NOT EXISTS can use an index anywhere.
std::vector<Match> not_in_to_not_exists(Subject& subject) {
  std::vector<Match> matches;
  for_each_site(subject.statement, [&](const Site& site) {
    const Expr* test = negated_membership(*site.expr);
    std::optional<Membership> plan = test != nullptr ? as_membership(subject, *test, site) : std::nullopt;
    if (!plan) {
      return;
    }
    for (Field& field : plan->fields) {
      if (!make_equality(field.comparison, test == site.expr, subject.symbols) || !can_be_guarded(field, site)) {
        return;
      }
    }
    Constraints constraints = plan->repeatable;
    constraints.insert(plan->not_null.begin(), plan->not_null.end());
    matches.push_back({.cause = "NOT IN cannot run as an anti join, and scans its subquery again for each row "
                                "once that outgrows hash memory; NOT EXISTS can.",
                       .relies_on = std::move(constraints),
                       .apply = [&subject, site, plan = std::move(*plan)] {
                         site.replace(replacement(subject, plan), subject.ids);
                       }});
  });
  return matches;
}

}  // namespace pgwhet::rewrite
