// WHERE a > 5 AND a > 3 AND a IS NOT NULL  =>  WHERE a > 5
//
// The planner multiplies the selectivities of conjuncts, so one that the others imply makes it expect too few rows.
//
// A conjunct goes if those that stay repeat it, bound the same operand at least as tightly by whole numbers, or, for
// IS NOT NULL, reject NULL; or if a constraint does. That does not hold on the nullable side of an outer join. Nothing
// new is evaluated, and what stays must not fail, in case the conjunct came first and kept rows from it.

#include <algorithm>
#include <utility>

#include "rewrite/inspect.hpp"
#include "rewrite/predicates/filters.hpp"
#include "rewrite/predicates/operands.hpp"
#include "rewrite/predicates/rules.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace predicates;

namespace {

constexpr std::size_t kMostConjuncts = 64;  // Each is compared with each.

bool is_at_least_as_tight(Comparison how, std::int64_t value, Comparison wanted, std::int64_t limit) {
  const bool lower = bounds_below(wanted);
  if (lower == bounds_above(wanted) || !(lower ? bounds_below(how) : bounds_above(how))) {
    return false;
  }
  if (value == limit) {
    return how == wanted || wanted == Comparison::GreaterOrEqual || wanted == Comparison::LessOrEqual;
  }
  return lower == (value > limit);
}

bool implies(const Expr& known, const Expr& test) {
  if (same_test(known, test)) {
    return !has_subquery(test);
  }
  if (test.is(Logic::Or)) {
    return test.args.size() <= kMostConjuncts &&
           std::ranges::any_of(test.args, [&](const Expr& arm) { return implies(known, arm); });
  }
  if (!test.is<Operation>() || !known.is<Operation>() || std::ranges::none_of(test.args, is_given)) {
    return false;
  }
  for (const Compared& wanted : readings(test)) {
    const std::optional<std::int64_t> limit = integer_of(wanted.value);
    for (const Compared& given : limit ? readings(known) : std::vector<Compared>()) {
      const std::optional<std::int64_t> value = integer_of(given.value);
      if (value && is_at_least_as_tight(given.how, *value, wanted.how, limit.value()) &&
          same(given.operand, wanted.operand) && !has_subquery(given.operand)) {
        return true;
      }
    }
  }
  return false;
}

bool is_redundant(const Expr& test, const std::vector<const Expr*>& others, const Facts& facts,
                  Constraints& relies_on) {
  if (std::ranges::any_of(others, [&](const Expr* known) { return implies(*known, test); })) {
    return true;
  }
  return test.is(Test::IsNotNull) && test.args.front().is<ColumnRef>() &&
         !is_null_tested_by_field(*test.args.front().type) &&
         rely_on(facts.not_null(test.args.front(), others), relies_on);
}

}  // namespace

std::vector<Match> drop_redundant_filter(Subject& subject) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    std::vector<const Expr*> kept = row_conditions(*block);
    if (kept.size() > kMostConjuncts) {
      continue;
    }
    std::vector<std::size_t> dropped;  // From the last to the first.
    Constraints relies_on;
    for (std::size_t i = block->where.size(); i-- > 0;) {
      std::erase(kept, &block->where[i]);
      if (is_redundant(block->where[i], kept, subject.facts, relies_on)) {
        dropped.push_back(i);
      } else {
        kept.push_back(&block->where[i]);
      }
    }
    if (!dropped.empty() &&
        std::ranges::none_of(kept, [&](const Expr* test) { return may_fail_on_rows(*test, subject.facts); })) {
      matches.push_back({.cause = "A condition followed from the others and misled the estimates; it is gone.",
                         .relies_on = std::move(relies_on),
                         .apply = [block, dropped] {
                           for (const std::size_t i : dropped) {
                             block->where.erase(block->where.begin() + static_cast<std::ptrdiff_t>(i));
                           }
                         }});
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
