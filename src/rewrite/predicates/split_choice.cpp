// WHERE coalesce(coupon, 0) = $1                  =>  WHERE coupon = $1 OR (coupon IS NULL AND 0 = $1)
// WHERE CASE WHEN p THEN 'a' ELSE 'b' END = 'a'   =>  WHERE p
//
// The planner has neither an index nor statistics for a choice between values. This tests each of them where it is the
// one chosen, and does the same for nullif and IS NOT DISTINCT FROM. greatest(a, b) is above a value if one of the
// two is, and least(a, b) below.
//
// The operator is strict, so a NULL that is passed over makes its own arm not true. A later arm of a CASE needs
// (p) IS NOT TRUE, since NOT p loses the rows for which p is NULL. IS NULL is true of a row of NULLs, which coalesce
// does not pass over, so composite values are declined. Nothing in the choice may fail, as it leaves its guard.

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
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

constexpr std::size_t kMostOperands = 16;

bool is_null_constant(const Expr& expr) {
  const auto* constant = without_implicit_casts(expr).as<Constant>();
  return constant != nullptr && !constant->value;
}

bool is_nullif(const Expr& expr) {
  const auto* operation = expr.as<Operation>();
  return operation != nullptr && operation->form == Operation::Form::NullIf && operation->op->function->strict;
}

// Whether a test of constants is true, where that is plain to see.
std::optional<bool> outcome(const Compared& compared) {
  const std::optional<std::int64_t> left = integer_of(compared.operand);
  const std::optional<std::int64_t> right = integer_of(compared.value);
  if (left && right) {
    const std::string_view sign = *left < *right ? "<" : ">";
    return symbol_of(compared.how).find(*left == *right ? "=" : sign) != std::string_view::npos;
  }
  const bool by_text = (is_string(compared.operand) && is_string(compared.value) && compares_by_bytes(compared.test)) ||
                       has_type(compared.operand, {type_oid::kBool});
  if (by_text && text_of(compared.operand) && text_of(compared.value) &&
      bounds_below(compared.how) == bounds_above(compared.how)) {
    return (text_of(compared.operand) == text_of(compared.value)) == (compared.how == Comparison::Equal);
  }
  return std::nullopt;
}

std::optional<bool> outcome(const Expr& test) {
  if (test.is<Constant>()) {
    return text_of(test) == "t";
  }
  const std::span<const Expr> values = listed_values(test);
  for (const Expr& value : values) {
    if (const std::optional<bool> known = outcome({test.args.front(), Comparison::Equal, value, test});
        known != false) {
      return known;
    }
  }
  if (!values.empty()) {
    return false;
  }
  return readings(test).empty() ? std::nullopt : outcome(readings(test).front());
}

// Under the casts and date functions that give NULL for NULL.
const Expr& under_conversions(const Expr& expr) {
  const Expr& outer = unlabelled(expr);
  const Function* cast = outer.is<Cast>() ? function_of(outer) : nullptr;
  const bool converts = (cast != nullptr && cast->is_builtin() && cast->strict) || calls(outer, {"date"}) ||
                        (calls(outer, {"date_trunc"}) && outer.args.size() == 2);
  return converts ? under_conversions(outer.args.back()) : outer;
}

// The choice that a filter is, or that it applies a strict operator to.
const Expr* choice_in(const Filter& filter, bool (*is_choice)(const Expr&)) {
  const Expr& test = filter.test;
  const auto* operation = test.as<Operation>();
  const Expr* choice = is_choice(test) ? &test : nullptr;
  if (choice == nullptr && operation != nullptr && operation->op->function->strict &&
      (operation->form == Operation::Form::Plain || operation->form == Operation::Form::Any)) {
    for (const Expr& side : test.args) {
      choice = choice == nullptr && is_choice(under_conversions(side)) ? &under_conversions(side) : choice;
    }
  }
  const Facts& facts = filter.subject.facts;
  return choice == nullptr || choice->args.size() > kMostOperands || has_subquery(test) || facts.may_fail(*choice) ||
                 may_fail_on_rows(test, facts) || is_null_tested_by_field(*choice->type)
             ? nullptr
             : choice;
}

// The filter with one value in the place of the choice.
Expr with_value(const Expr& test, const Expr& choice, const Expr& value) {
  if (&test == &choice) {
    return typed(value);
  }
  Expr result = test;
  if (auto* operation = result.as<Operation>()) {
    operation->from_between = false;
  }
  for (std::size_t i = 0; i < test.args.size(); ++i) {
    if (&under_conversions(test.args[i]) == &choice) {
      result.args[i] = with_value(test.args[i], choice, value);
    } else if (is_fixed(value) && !without_implicit_casts(test.args[i]).is<ArrayOf>()) {
      result.args[i] = typed(test.args[i]);
    }
  }
  return result;
}

// The arms of the new OR.
class Arms {
 public:
  Arms(const Filter& filter, const Expr& choice) : filter_(&filter), choice_(&choice) {}

  void add(std::vector<Expr> conditions, const Expr& value) {
    Expr test = with_value(filter_->test, *choice_, value);
    const std::optional<bool> known = is_null_constant(value) ? false : outcome(test);
    if (known == false) {
      return;
    }
    if (is_equality(test) && same(test.args.front(), test.args.back())) {
      test = make_test(filter_->subject.symbols, Test::IsNotNull, typed(value));
    }
    if (!known || conditions.empty()) {
      conditions.push_back(std::move(test));
    }
    arms_.push_back(make_logic(Logic::And, std::move(conditions)));
  }

  Improved result() { return arms_.empty() ? std::nullopt : instead(make_logic(Logic::Or, std::move(arms_))); }

 private:
  const Filter* filter_;
  const Expr* choice_;
  std::vector<Expr> arms_;
};

bool has_column_to_show(const Expr& expr, const Facts& facts) {
  return std::ranges::any_of(expr.args, [&](const Expr& arg) { return is_worth_filtering(arg, facts); });
}

// The `a = b` behind nullif(a, b) or IS DISTINCT FROM.
Expr equality_of(const Expr& expr, Symbols& symbols) {
  Expr equality(Operation{.op = expr.as<Operation>()->op}, symbols.type(type_oid::kBool), expr.args);
  equality.input_collation = expr.input_collation;
  return equality;
}

Improved split_not_distinct(const Filter& filter, const Expr& distinct) {
  Subject& subject = filter.subject;
  Expr equality = equality_of(distinct, subject.symbols);
  if (!is_equality(equality) || !has_column_to_show(distinct, subject.facts) || has_subquery(distinct) ||
      may_fail_on_rows(distinct, subject.facts) || is_null_tested_by_field(*distinct.args.front().type)) {
    return std::nullopt;
  }
  std::vector<Expr> both_null;
  for (const Expr& side : distinct.args) {
    if (rely_on(subject.facts.not_null(side), filter.relies_on)) {
      return instead(std::move(equality));
    }
    both_null.push_back(make_test(subject.symbols, Test::IsNull, typed(unlabelled(side))));
  }
  return instead(make_logic(Logic::Or, {equality, make_logic(Logic::And, std::move(both_null))}));
}

// The comparison must order the values as the choice does, which a cast, a collation or a time zone may not.
Improved split_extreme(const Filter& filter, const Expr& choice) {
  for (const Compared& compared : readings(filter.test)) {
    const Comparison how = choice.is(Choice::Greatest) ? compared.how : mirrored(compared.how);
    if (&compared.operand == &choice && bounds_below(how) && !bounds_above(how) && choice.collation == nullptr &&
        filter.test.as<Operation>()->op->function->volatility == Volatility::Immutable) {
      Arms arms(filter, choice);
      for (const Expr& value : choice.args) {
        arms.add({}, value);
      }
      return arms.result();
    }
  }
  return std::nullopt;
}

Improved improve_coalesce(const Filter& filter) {
  Subject& subject = filter.subject;
  if (const auto* inner = filter.test.is(Logic::Not) ? filter.test.args.front().as<Operation>() : nullptr;
      inner != nullptr && inner->form == Operation::Form::IsDistinct) {
    return split_not_distinct(filter, filter.test.args.front());
  }
  const Expr* choice = choice_in(filter, [](const Expr& part) { return part.is<Choice>() || is_nullif(part); });
  if (choice == nullptr || !has_column_to_show(*choice, subject.facts)) {
    return std::nullopt;
  }
  if (!choice->is(Choice::Coalesce) && !is_nullif(*choice)) {
    return split_extreme(filter, *choice);
  }
  Arms arms(filter, *choice);
  if (is_nullif(*choice)) {
    arms.add({make_test(subject.symbols, Test::IsNotTrue, equality_of(*choice, subject.symbols))},
             choice->args.front());
    return arms.result();
  }
  std::vector<Expr> passed_over;
  for (const Expr& value : choice->args) {
    arms.add(passed_over, value);
    if (&value == &choice->args.back() || rely_on(subject.facts.not_null(value), filter.relies_on)) {
      break;
    }
    passed_over.push_back(make_test(subject.symbols, Test::IsNull, typed(unlabelled(value))));
  }
  return arms.result();
}

Improved improve_case(const Filter& filter) {
  const Expr* choice = choice_in(filter, [](const Expr& part) { return part.is<Case>(); });
  if (choice == nullptr ||
      !contains(*choice, [&](const Expr& part) { return is_worth_filtering(part, filter.subject.facts); })) {
    return std::nullopt;
  }
  const bool has_operand = choice->as<Case>()->has_operand;
  Arms arms(filter, *choice);
  std::vector<Expr> passed_over;
  for (std::size_t i = has_operand ? 1 : 0; i + 1 < choice->args.size(); i += 2) {
    Expr condition = choice->args[i];
    if (has_operand) {
      descend(condition.args.front(), [&](Expr& part) {
        const bool found = part.is<CaseOperand>();
        if (found) {
          part = typed(choice->args.front());
        }
        return !found;
      });
    }
    std::vector<Expr> conditions = passed_over;
    conditions.push_back(condition);
    arms.add(std::move(conditions), choice->args[i + 1]);
    passed_over.push_back(not_true(std::move(condition), filter.subject.symbols));
  }
  arms.add(std::move(passed_over), choice->args.back());
  return arms.result();
}

}  // namespace

std::vector<Match> split_coalesce(Subject& subject) {
  return improve_filters(
      subject, "The handling of NULL hid a column from its index and statistics; it is now spelled with AND and OR.",
      improve_coalesce);
}

std::vector<Match> split_case(Subject& subject) {
  return improve_filters(subject, "A CASE hid its conditions from the planner; they are now joined by AND and OR.",
                         improve_case);
}

}  // namespace pgwhet::rewrite
