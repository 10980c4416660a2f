#include "rewrite/predicates/failures.hpp"

#include <algorithm>
#include <utility>

#include "rewrite/predicates/operands.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite::predicates {

using namespace sql;

namespace {

// sql::is_fallible knows this form.
constexpr std::string_view kGuard = R"(CASE WHEN right(replace({0}, E'\\\\', ''), 1) <> E'\\' THEN {0} END)";

void add_guards(const Expr& filter, Subject& subject, PatternGuards& guards) {
  if (filter.is(Logic::And) || filter.is(Logic::Or)) {
    for (const Expr& operand : filter.args) {
      add_guards(operand, subject, guards);
    }
  } else if (calls(filter, {"~~", "~~*"}) && compares_by_bytes(filter) && is_fallible(filter)) {
    const Expr& pattern = filter.args.back();
    if (std::optional<Expr> guarded =
            is_string(pattern) && is_fixed(pattern) ? subject.compose(kGuard, {typed(pattern)}) : std::nullopt) {
      guards.emplace(&filter, std::move(*guarded));
    }
  }
}

bool has_fixed_test(const Expr& expr) {
  bool found = false;
  for_each_expr(expr, [&](const Expr& part) {
    found = found || (part.is<Logic>() && !is_fixed(part) && std::ranges::any_of(part.args, is_fixed));
  });
  return found;
}

}  // namespace

PatternGuards pattern_guards(const Expr& condition, Subject& subject) {
  PatternGuards guards;
  add_guards(condition, subject, guards);
  for_each_expr(condition, [&](const Expr& part) {
    if (const auto* subquery = part.as<Subquery>()) {
      for (const Expr* filter : row_conditions(*subquery->query)) {
        add_guards(*filter, subject, guards);
      }
    }
  });
  return guards;
}

void put_guards(Expr& condition, const PatternGuards& guards) {
  for_each_expr(condition, [&](Expr& part) {
    if (const auto guard = guards.find(&part); guard != guards.end()) {
      part.args.back() = guard->second;
    }
  });
}

Proof cannot_fail(const Expr& expr, const Facts& facts, const PatternGuards& guards) {
  const bool all_is_folded = !has_fixed_test(expr);
  Constraints constraints;
  const auto is_safe = [&](const Expr& part) {
    if (part.is<ColumnRef>()) {
      return !facts.may_fail(part);
    }
    if (!is_fallible(part) || guards.contains(&part)) {
      return true;
    }
    if (const auto* subquery = part.as<Subquery>()) {
      return subquery->kind == Subquery::Kind::Scalar && rely_on(facts.is_key(*subquery->query, {}), constraints);
    }
    return all_is_folded && is_fixed(part);
  };
  bool safe = true;
  for_each_expr(expr, [&](const Expr& part) { safe = safe && is_safe(part); });
  return safe ? Proof(constraints) : std::nullopt;
}

}  // namespace pgwhet::rewrite::predicates
