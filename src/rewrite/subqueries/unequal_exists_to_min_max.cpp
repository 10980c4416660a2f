// ... FROM t WHERE EXISTS (SELECT FROM s WHERE s.k = t.k AND s.x <> t.x)
//   =>  ... FROM t, (SELECT k, min(x), max(x) FROM s GROUP BY k) g WHERE g.k = t.k AND (g.min <> t.x OR g.max <> t.x)
//
// Some x of a key differs from a value exactly if the least or the greatest does, so one row for each key replaces the
// search through all of its rows. For <, <=, > and >=, one of the two decides.
//
// Beside `inner = outer` keys, the subquery has exactly one comparison with its block, which orders values as min and
// max do. With two, as in `s.x > t.x AND s.y > t.y`, the extremes could come from different rows.
//
// NULLs: min and max skip them, as the comparison does. The test is NULL where EXISTS was false for a NULL or a missing
// group, so it gets IS TRUE unless NULL acts as false there.
//
// Errors: groups that no outer row asks for are now computed, so nothing in the subquery may fail.

#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/subqueries/correlation.hpp"
#include "rewrite/subqueries/rules.hpp"
#include "rewrite/subqueries/sites.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace subqueries;

namespace {

struct Summary {
  Correlation correlation;
  Link unequal;
  std::vector<Expr> extremes;
};

std::optional<Summary> summarize(const Query& source, const RelationIds& outer, Subject& subject) {
  std::optional<Correlation> correlation = only_asks_for_a_row(source) ? correlate(source, outer) : std::nullopt;
  if (!correlation || correlation->keys.empty() || correlation->others.size() != 1) {
    return std::nullopt;
  }
  const std::optional<Link> link = as_link(correlation->others.front(), relation_ids(source), outer);
  if (!link || link->comparison() == Comparison::Equal || anything_may_fail(correlation->rows, subject.facts) ||
      an_operand_may_fail(correlation->keys, subject.facts) || an_operand_may_fail({*link}, subject.facts)) {
    return std::nullopt;
  }
  Summary summary{.correlation = std::move(*correlation), .unequal = *link};
  for (const std::string_view name : {"min", "max"}) {
    if (link->comparison() == Comparison::NotEqual || name == deciding_extreme(link->comparison())) {
      std::optional<Expr> extreme = extreme_of(*link, name, subject.compose);
      if (!extreme) {
        return std::nullopt;
      }
      summary.extremes.push_back(std::move(*extreme));
    }
  }
  return summary;
}

void join_summary(Subject& subject, const Site& site, const Summary& summary) {
  Query grouped = summary.correlation.rows;
  group_by_keys(grouped, summary.correlation.keys, subject.facts);
  for (const Expr& extreme : summary.extremes) {
    expose(grouped, extreme, call_of(extreme)->function->name);
  }
  const std::string name = unused_name(subject.statement, "by_" + grouped.outputs.front().name);
  Relation groups = make_derived_table(grouped, name, subject.ids.next());
  std::vector<Expr> tests;
  for (const Expr& extreme : summary.extremes) {
    Expr& test = tests.emplace_back(summary.unequal.condition);
    test.args[summary.unequal.inner_side] = column_of(groups, find_output(grouped, extreme).value());
    qualify_columns(test);
  }
  const Expr any = make_logic(Logic::Or, std::move(tests));
  Site place = site;
  if (site.negated && site.is_conjunct()) {
    place.expr = site.clause;
    place.replace(make_test(subject.symbols, Test::IsNotTrue, any), subject.ids);
  } else {
    place.replace(site.null_acts_as_false ? any : make_test(subject.symbols, Test::IsTrue, any), subject.ids);
  }
  std::vector<Expr> on = join_conditions(summary.correlation.keys, grouped, groups);
  join_groups(*site.block, std::move(groups), std::move(on));
}

}  // namespace

std::vector<Match> unequal_exists_to_min_max(Subject& subject) {
  std::vector<Match> matches;
  for_each_site(subject.statement, [&](const Site& site) {
    const Query* source = subquery_of(*site.expr, Subquery::Kind::Exists);
    if (source == nullptr ||
        (site.list != &site.block->where && (site.list != nullptr || is_aggregated(*site.block)))) {
      return;
    }
    if (std::optional<Summary> summary = summarize(*source, relation_ids(*site.block), subject)) {
      matches.push_back(
          {.cause = "EXISTS searched the rows of a key for another value; their least and greatest decide.",
           .apply = [&subject, site, summary = std::move(*summary)] { join_summary(subject, site, summary); }});
    }
  });
  return matches;
}

}  // namespace pgwhet::rewrite
