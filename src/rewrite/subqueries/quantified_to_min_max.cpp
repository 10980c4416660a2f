// x > ANY (SELECT y FROM s)  =>  x > (SELECT min(y) FROM s)
// x > ALL (SELECT y FROM s)  =>  x > (SELECT max(y) FROM s) OR NOT EXISTS (SELECT 1 FROM s)
//
// The server compares each outer row with the subquery's rows one by one, though a single one of them decides.
//
// The operator is <, <=, > or >=, and orders values as min and max do. The subquery is repeatable.
//
// NULLs: min and max skip them, so 1 > ANY (2, NULL) would turn from NULL to false. The test must stand where NULL acts
// as false. ALL is never true of a NULL y, so it also gets NOT EXISTS (SELECT 1 FROM s WHERE y IS NULL).
//
// Errors: the subquery is now read to its end, so nothing in it may fail.

#include <algorithm>
#include <utility>

#include "rewrite/inspect.hpp"
#include "rewrite/subqueries/correlation.hpp"
#include "rewrite/subqueries/membership.hpp"
#include "rewrite/subqueries/rules.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace subqueries;

namespace {

// The comparison with the subquery's deciding value.
std::optional<Expr> compare_with_extreme(Subject& subject, const Membership& plan, bool all) {
  Probe probe(subject, plan, "bounds");
  const Link link{.condition = probe.comparison(plan.fields.front()), .inner_side = 1};
  const std::string_view name = deciding_extreme(all ? mirrored(link.comparison()) : link.comparison());
  // An aggregate of outer columns would belong to the outer block.
  const RelationIds outer = free_relations(*plan.source);
  const RelationIds read = free_relations(link.inner());
  const bool is_own = !read.empty() && std::ranges::none_of(read, [&](RelationId id) { return outer.contains(id); });
  std::optional<Expr> extreme = !name.empty() && is_own ? extreme_of(link, name, subject.compose) : std::nullopt;
  if (!extreme) {
    return std::nullopt;
  }
  Expr comparison = link.condition;
  comparison.args.back() = probe.scalar(std::move(*extreme), std::string(name));
  return comparison;
}

Expr guarded_for_all(Subject& subject, const Membership& plan, const Expr& comparison) {
  Expr result = make_logic(Logic::Or, {comparison, make_not(Probe(subject, plan, "bounds").exists())});
  if (!plan.fields.front().inner_nullable) {
    return result;
  }
  return make_logic(Logic::And,
                    {result, make_not(Probe(subject, plan, "bounds").where_some_output_is_null().exists())});
}

}  // namespace

std::vector<Match> quantified_to_min_max(Subject& subject) {
  std::vector<Match> matches;
  for_each_site(subject.statement, [&](const Site& site) {
    const bool all = subquery_of(*site.expr, Subquery::Kind::All) != nullptr;
    const bool quantified = all || subquery_of(*site.expr, Subquery::Kind::Any) != nullptr;
    const Operation* operation = quantified ? site.expr->args.front().as<Operation>() : nullptr;
    if (operation == nullptr || !site.null_acts_as_false || deciding_extreme(operation->op->comparison).empty()) {
      return;
    }
    std::optional<Membership> plan = as_membership(subject, *site.expr, site);
    std::optional<Expr> comparison = plan ? compare_with_extreme(subject, *plan, all) : std::nullopt;
    if (!comparison) {
      return;
    }
    Constraints constraints = plan->repeatable;
    if (all && !plan->fields.front().inner_nullable) {
      rely_on(subject.facts.output_not_null(*plan->source, 0), constraints);
    }
    matches.push_back({.cause = "Each row was compared with all values of a subquery; the least or greatest decides.",
                       .relies_on = std::move(constraints),
                       .apply = [&subject, site, all, plan = std::move(*plan), comparison = std::move(*comparison)] {
                         site.replace(all ? guarded_for_all(subject, plan, comparison) : comparison, subject.ids);
                       }});
  });
  return matches;
}

}  // namespace pgwhet::rewrite
