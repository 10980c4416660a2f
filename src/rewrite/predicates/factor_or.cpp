// WHERE (a.k = b.k AND p) OR (b.k = a.k AND q)  =>  WHERE a.k = b.k AND (p OR q)
//
// The planner factors only conjuncts that are spelled alike, and does so too late for the rules that look for a join
// or a correlation.
//
// AND distributes over OR with NULLs too. The conjunct must be in every arm: one that lacks it would lose its rows.
// Nothing in the OR may fail, as its parts are now tested apart.

#include <algorithm>
#include <utility>

#include "rewrite/inspect.hpp"
#include "rewrite/predicates/filters.hpp"
#include "rewrite/predicates/operands.hpp"
#include "rewrite/predicates/rules.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace predicates;

namespace {

bool is_in_every_arm(const Expr& test, const Expr& disjunction) {
  return std::ranges::all_of(disjunction.args, [&](const Expr& arm) {
    return std::ranges::any_of(operands_of(arm, Logic::And), [&](const Expr& other) { return same_test(test, other); });
  });
}

bool joins(const Expr& test) {
  const auto columns = equated_columns(test);
  return columns && columns->first.relation != columns->second.relation;
}

Improved improve(const Filter& filter) {
  const Expr& disjunction = filter.test;
  if (!disjunction.is(Logic::Or)) {
    return std::nullopt;
  }
  const std::span<const Expr> first = operands_of(disjunction.args.front(), Logic::And);
  if (std::ranges::none_of(first,
                           [&](const Expr& test) { return joins(test) && is_in_every_arm(test, disjunction); }) ||
      may_fail_on_rows(disjunction, filter.subject.facts)) {
    return std::nullopt;
  }
  std::vector<Expr> common;
  std::ranges::copy_if(first, std::back_inserter(common),
                       [&](const Expr& test) { return !has_subquery(test) && is_in_every_arm(test, disjunction); });
  std::vector<Expr> arms;
  for (const Expr& arm : disjunction.args) {
    std::vector<Expr> rest;
    std::ranges::copy_if(operands_of(arm, Logic::And), std::back_inserter(rest), [&](const Expr& test) {
      return std::ranges::none_of(common, [&](const Expr& other) { return same_test(test, other); });
    });
    if (rest.empty()) {
      return instead(make_logic(Logic::And, std::move(common)));
    }
    arms.push_back(make_logic(Logic::And, std::move(rest)));
  }
  common.push_back(make_logic(Logic::Or, std::move(arms)));
  return instead(make_logic(Logic::And, std::move(common)));
}

}  // namespace

std::vector<Match> factor_or(Subject& subject) {
  return improve_filters(subject, "A join condition was repeated in each arm of an OR; it now stands by itself.",
                         improve);
}

}  // namespace pgwhet::rewrite
