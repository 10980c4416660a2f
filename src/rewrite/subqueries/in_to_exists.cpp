// ... OR x IN (SELECT y FROM s)  =>  ... OR EXISTS (SELECT 1 FROM s WHERE x = y)
//
// Where IN cannot become a semi join, the server reads the whole subquery; EXISTS can look each value up instead. A
// whole conjunct gets the same join either way, so it is rewritten only if DISTINCT or a correlation is in the way, or
// if the subquery groups by an indexed key. The key's comparison then goes below GROUP BY, whose equality it must have.
//
// NULLs: 1 IN (2, NULL) is NULL where EXISTS is false. So the test stands where NULL acts as false, or neither side can
// be NULL.
//
// Errors: the subquery now runs many times and computes its outputs ahead of its WHERE. So it must be repeatable, and
// nothing in it may fail.

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/subqueries/correlation.hpp"
#include "rewrite/subqueries/membership.hpp"
#include "rewrite/subqueries/rules.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace subqueries;

namespace {

bool misses_a_semi_join(const Site& site, const Query& source) {
  return !site.is_conjunct() || source.distinct || !free_relations(source).empty();
}

// EXISTS over just the groups that match, if an index finds their rows.
std::optional<Expr> look_up_groups(const Membership& plan, Subject& subject) {
  const Query& source = *plan.source;
  if (source.group_by.empty() || !source.grouping_sets.empty() || !source.windows.empty() ||
      !source.distinct_on.empty() || has_set_returning_output(source)) {
    return std::nullopt;
  }
  Query groups = rows_of(source);
  groups.group_by = source.group_by;
  groups.having = source.having;
  bool indexed = false;
  for (std::size_t i = 0; i < plan.fields.size(); ++i) {
    const Expr& output = source.outputs[i].expr;
    Expr comparison = plan.fields[i].comparison;
    const Expr* operand = groupable_operand(comparison, 1);
    const bool is_key =
        output.is<ColumnRef>() && operand != nullptr && operand->is<SubqueryOutput>() &&
        std::ranges::any_of(source.group_by, [&](const GroupKey& key) { return same(key.expr, output); });
    if (is_key) {
      const ColumnId column = output.as<ColumnRef>()->id;
      indexed = indexed || starts_an_index(subject.facts.relation(column.relation), {column.index});
    } else if (!has_aggregate_or_window(output)) {
      return std::nullopt;
    }
    for_each_expr(comparison, [&](Expr& part) {
      if (part.is<SubqueryOutput>()) {
        part = output;
      }
    });
    qualify_columns(comparison);
    (is_key ? groups.where : groups.having).push_back(std::move(comparison));
  }
  return indexed ? std::optional(exists_row(std::move(groups), subject.symbols)) : std::nullopt;
}

}  // namespace

std::vector<Match> in_to_exists(Subject& subject) {
  std::vector<Match> matches;
  for_each_site(subject.statement, [&](const Site& site) {
    const Query* source = subquery_of(*site.expr, Subquery::Kind::Any);
    // A LIMIT keeps the new condition from reaching any index.
    if (source == nullptr || site.negated || source->limit || source->offset ||
        (source->group_by.empty() && !misses_a_semi_join(site, *source))) {
      return;
    }
    std::optional<Membership> plan = as_membership(subject, *site.expr, site);
    if (!plan || !std::ranges::all_of(plan->fields, [&](const Field& field) {
          return is_equality(field.comparison) &&
                 (site.null_acts_as_false || (!field.inner_nullable && !field.outer_nullable));
        })) {
      return;
    }
    std::optional<Expr> exists = look_up_groups(*plan, subject);
    if (!exists && !misses_a_semi_join(site, *source)) {
      return;
    }
    Constraints constraints = plan->repeatable;
    if (!site.null_acts_as_false) {
      constraints.merge(plan->not_null);
    }
    matches.push_back({.cause = "IN read its whole subquery; EXISTS can look up just the values that are asked for.",
                       .relies_on = std::move(constraints),
                       .apply = [&subject, site, plan = std::move(*plan), exists = std::move(exists)] {
                         site.replace(exists ? *exists : Probe(subject, plan, "members").where_matching().exists(),
                                      subject.ids);
                       }});
  });
  return matches;
}

}  // namespace pgwhet::rewrite
