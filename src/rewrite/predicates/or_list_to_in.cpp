// WHERE a = 1 OR a = 2 OR a = 3  =>  WHERE a IN (1, 2, 3)        and likewise an AND of <> to NOT IN
//
// A list is planned as one condition and tested by hashing, where the OR is planned and tested arm by arm.
//
// IN is defined as that OR, NULLs included, but first brings its values to one type, which must leave the comparison
// as it was: a real column equals 0.1 in a list, and not outside one. The values are constants and parameters, so
// nothing can fail on a row.

#include <algorithm>
#include <map>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/predicates/filters.hpp"
#include "rewrite/predicates/operands.hpp"
#include "rewrite/predicates/rules.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace predicates;

namespace {

constexpr std::size_t kShortestList = 4;

std::optional<Expr> list_of(const std::vector<Compared>& tests, Subject& subject) {
  const Compared& first = tests.front();
  const Expr& operand = without_implicit_casts(first.operand);
  std::vector<Expr> values;
  values.reserve(tests.size());
  for (const Compared& test : tests) {
    Expr& value = values.emplace_back(without_implicit_casts(test.value));
    if (value.is<Constant>() && is_string(value) && operand.type->oid == type_oid::kVarchar) {
      value.type = subject.symbols.type(type_oid::kVarchar);  // As a list binds its literals.
    }
  }
  std::optional<Expr> list = make_list(subject, operand, std::move(values), first.how == Comparison::NotEqual);
  if (!list || list->input_collation != first.test.input_collation) {
    return std::nullopt;
  }
  const Operator& op = *list->as<Operation>()->op;
  const std::vector<Expr>& items = without_implicit_casts(list->args.back()).args;
  const bool compares_alike = std::ranges::equal(tests, items, [&](const Compared& test, const Expr& item) {
    return (is_integer(test.operand) && is_integer(test.value) && is_integer(item)) ||
           (is_string(test.operand) && is_string(test.value) && op.left_type == type_oid::kText) ||
           (list->args.front().type->oid == test.operand.type->oid && item.type->oid == test.value.type->oid);
  });
  return compares_alike ? list : std::nullopt;
}

// The operands with each long enough run of comparisons as one list; empty if there is none.
std::vector<Expr> gathered(const std::vector<Expr>& operands, Comparison how, Subject& subject) {
  if (operands.size() < kShortestList) {
    return {};
  }
  std::map<std::string, std::vector<Compared>> by_operand;
  for (const Expr& test : operands) {
    for (const Compared& compared : readings(test)) {
      if (compared.how == how && is_given(compared.value) && !is_fixed(compared.operand) &&
          !has_subquery(compared.operand)) {
        by_operand[canonical_form(compared.operand)].push_back(compared);
      }
    }
  }
  std::map<const Expr*, std::optional<Expr>> replaced;
  for (const auto& [operand, tests] : by_operand) {
    if (std::optional<Expr> list = tests.size() >= kShortestList ? list_of(tests, subject) : std::nullopt) {
      for (const Compared& compared : tests) {
        replaced[&compared.test] = std::exchange(list, std::nullopt);
      }
    }
  }
  std::vector<Expr> result;
  for (const Expr& test : replaced.empty() ? std::span<const Expr>() : operands) {
    if (const auto found = replaced.find(&test); found == replaced.end()) {
      result.push_back(test);
    } else if (std::optional<Expr>& list = found->second) {
      result.push_back(std::move(*list));
    }
  }
  return result;
}

Improved improve(const Filter& filter) {
  const auto* connective = filter.test.as<Logic>();
  if (connective == nullptr) {
    return std::nullopt;
  }
  std::vector<Expr> operands =
      gathered(filter.test.args, *connective == Logic::Or ? Comparison::Equal : Comparison::NotEqual, filter.subject);
  return operands.empty() ? std::nullopt : instead(make_logic(*connective, std::move(operands)));
}

}  // namespace

std::vector<Match> or_list_to_in(Subject& subject) {
  const std::string cause = "Many comparisons of one column were planned and tested one by one; they are now a list.";
  std::vector<Match> matches = improve_filters(subject, cause, improve);
  for (Query* block : all_blocks(subject.statement)) {
    for (std::vector<Expr>* list : filter_lists(*block)) {
      if (std::vector<Expr> shorter = gathered(*list, Comparison::NotEqual, subject); !shorter.empty()) {
        matches.push_back({.cause = cause, .apply = [list, shorter = std::move(shorter)] { *list = shorter; }});
      }
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
