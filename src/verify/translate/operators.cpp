// The built-in operators and casts that are modelled exactly. All else is an uninterpreted function.

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "sql/tree/build.hpp"
#include "sql/tree/walk.hpp"
#include "verify/logic/calendar.hpp"
#include "verify/translate/translator.hpp"

namespace pgwhet::verify {

using namespace sql;

namespace {

bool is_whole_number(db::Oid type) {
  return type == type_oid::kInt2 || type == type_oid::kInt4 || type == type_oid::kInt8;
}
bool is_local_time(db::Oid type) { return type == type_oid::kDate || type == type_oid::kTimestamp; }

std::optional<std::string_view> text_of(Value value) {
  constexpr std::string_view kTag = "text:";
  const std::string_view name = value.number->name;
  return value.number->op == Op::Symbol && name.starts_with(kTag) ? std::optional(name.substr(kTag.size()))
                                                                  : std::nullopt;
}

// extract(year FROM x) and date_trunc(unit, x), where no time zone comes in. Null for any other call.
Term calendar_call(Algebra& algebra, const Function& function, const Expr& expr, const std::vector<Value>& args) {
  static const std::map<std::string_view, int> kMonths{{"month", 1}, {"quarter", 3}, {"year", 12}};
  static const std::map<std::string_view, std::int64_t> kMicroseconds{
      {"minute", 60'000'000}, {"hour", 3'600'000'000}, {"day", kMicrosecondsPerDay}};
  if (!function.is_builtin() || args.size() != 2 || !is_local_time(expr.args.back().type->base->oid) ||
      !args.back().number->integer) {
    return nullptr;
  }
  const std::string_view unit = text_of(args.front()).value_or("");
  const Term day = algebra.number(kMicrosecondsPerDay);
  const bool is_date = expr.args.back().type->base->oid == type_oid::kDate;
  const Term moment = is_date ? algebra.multiply(args.back().number, day) : args.back().number;
  if (function.name == "extract" && unit == "year") {
    return year_of(algebra, moment);
  }
  if (function.name == "date_trunc" && kMonths.contains(unit)) {
    return algebra.multiply(first_day_of_period(algebra, moment, kMonths.at(unit)), day);
  }
  if (function.name == "date_trunc" && kMicroseconds.contains(unit)) {
    return algebra.multiply(algebra.quotient(moment, kMicroseconds.at(unit)), algebra.number(kMicroseconds.at(unit)));
  }
  return nullptr;
}

// Such a LIKE is an equality.
bool has_plain_pattern(const Expr& like, Value pattern) {
  return like.as<Operation>()->op->left_type == type_oid::kText && like.input_collation != nullptr &&
         like.input_collation->deterministic &&
         text_of(pattern).value_or("%").find_first_of("%_\\") == std::string_view::npos;
}

}  // namespace

// A cast through text, and some syntax, can depend on settings such as DateStyle.
bool is_immutable(const Expr& expr) {
  return !contains(expr, [](const Expr& node) {
    const Function* function = function_of(node);
    const auto* cast = node.as<Cast>();
    const bool may_read_settings =
        node.is<Opaque>() ||
        (cast != nullptr && (cast->method == Cast::Method::Array ||
                             (cast->method == Cast::Method::ViaText &&
                              (node.type->category != 'S' || node.args.front().type->category != 'N'))));
    return may_read_settings || (function != nullptr && function->volatility != Volatility::Immutable);
  });
}

std::string signature_of(const Expr& call) {
  std::string signature =
      fmt::format("{} {} (", call.type->sql, call.input_collation == nullptr ? 0 : call.input_collation->oid);
  for (const Expr& arg : call.args) {
    signature +=
        fmt::format("{} {},", arg.type->oid,
                    (call.is<Opaque>() || call.is<RowOf>()) && arg.collation != nullptr ? arg.collation->oid : 0);
  }
  return signature + ")";
}

Value Translator::call(const Function& function, const Expr& expr, const std::vector<Value>& args) {
  if (function.volatility == Volatility::Volatile) {
    throw GiveUp("a function is volatile");
  }
  if (const Term exact = calendar_call(*algebra_, function, expr, args)) {
    return null_unless(*algebra_, all_present(*algebra_, args), {.number = exact, .form = algebra_->number(0)});
  }
  std::string name = fmt::format("{} {} {}", function.name, function.oid, signature_of(expr));
  if (const auto* written = expr.as<Call>()) {
    name += fmt::format("{} {}", written->variadic, fmt::join(written->argument_names, "\n"));
    // These look at their argument's declaration, not at its value.
    if (function.is_builtin() && (function.name == "pg_collation_for" || function.name.starts_with("pg_column_"))) {
      throw GiveUp("a function depends on how a value is stored");
    }
  }
  const auto* form = expr.as<Operation>();
  const bool plain = form == nullptr || form->form == Operation::Form::Plain;
  name += plain ? "" : fmt::format(" form {}", fmt::underlying(form->form));
  const Value result = unknown(*algebra_, name, columns_of(args), *expr.type, true);
  return function.strict && plain && !function.returns_set
             ? null_unless(*algebra_, all_present(*algebra_, args), result)
             : result;
}

Value Translator::operation(const Expr& expr, const std::vector<Value>& args) {
  const Operation& details = *expr.as<Operation>();
  const Operator& op = *details.op;
  if (details.form == Operation::Form::NullIf && op.comparison == Comparison::Equal) {
    return null_unless(*algebra_, algebra_->negate(compare(op, expr.input_collation, args[0], args[1]).is_true),
                       args[0]);
  }
  if (details.form == Operation::Form::Plain && op.is_builtin()) {
    if (is_whole_number(op.right_type) && (op.left_type == 0 || is_whole_number(op.left_type))) {
      if (const std::optional<Value> exact = integer_arithmetic(op.name, args)) {
        return null_unless(*algebra_, all_present(*algebra_, args), *exact);
      }
    }
    if (op.left_type == type_oid::kNumeric && op.right_type == type_oid::kNumeric && op.name.size() == 1 &&
        std::string_view("+-*/").find(op.name) != std::string_view::npos) {
      return numeric_arithmetic(op.name, args[0], args[1]);
    }
    // NOT LIKE is the opposite of LIKE, and neither is NULL for values.
    if (op.name == "~~" || op.name == "!~~") {
      const std::string name =
          fmt::format("like {} {}", op.left_type, expr.input_collation == nullptr ? 0 : expr.input_collation->oid);
      const Term matches = has_plain_pattern(expr, args[1]) ? algebra_->same(args[0].number, args[1].number)
                                                            : algebra_->member(name, columns_of(args));
      const Truth result{.is_true = matches, .is_false = algebra_->negate(matches)};
      return null_unless(*algebra_, all_present(*algebra_, args),
                         to_value(*algebra_, op.name == "~~" ? result : connect(Logic::Not, {result})));
    }
  }
  return call(*op.function, expr, args);
}

// Where it does not overflow. Division rounds towards zero.
std::optional<Value> Translator::integer_arithmetic(const std::string& name, const std::vector<Value>& args) {
  const Term zero = algebra_->number(0);
  const Term a = args.size() == 1 ? zero : args.front().number;
  const Term b = args.back().number;
  const auto negative = [this](Term x) { return algebra_->multiply(algebra_->number(-1), x); };
  Term result = nullptr;
  if (name == "+" || name == "-") {
    result = algebra_->add({a, name == "+" ? b : negative(b)});
  } else if (name == "*") {
    result = algebra_->multiply(a, b);
  } else if (const std::optional<std::int64_t> divisor = small_number(b);
             divisor > 0 && a->integer && (name == "/" || name == "%")) {
    result = algebra_->choose(algebra_->less(a, zero), negative(algebra_->quotient(negative(a), *divisor)),
                              algebra_->quotient(a, *divisor));
    result = name == "/" ? result : algebra_->add({a, negative(algebra_->multiply(b, result))});
  }
  return result == nullptr ? std::nullopt : std::optional(Value{.number = result, .form = zero});
}

// NaN and the infinities break the laws of arithmetic, so only whole numbers that come from integers get those.
Value Translator::numeric_arithmetic(const std::string& name, Value a, Value b) {
  const Term present = all_present(*algebra_, {a, b});
  if (name == "/") {
    const Type& numeric = *world_->symbols().type(type_oid::kNumeric);
    return null_unless(*algebra_, present, unknown(*algebra_, "numeric /", columns_of({a, b}), numeric, false));
  }
  const std::optional<std::int64_t> scale_a = small_number(a.form);
  const std::optional<std::int64_t> scale_b = small_number(b.form);
  Value result;
  if (scale_a && scale_b) {
    result.form = algebra_->number(name == "*" ? *scale_a + *scale_b : std::max(*scale_a, *scale_b));
  } else {
    result.form = name == "*" ? algebra_->add({a.form, b.form})
                              : algebra_->choose(algebra_->less(a.form, b.form), b.form, a.form);
  }
  if (name == "*" || (a.number->integer && b.number->integer)) {
    result.number = integer_arithmetic(name, {a, b}).value().number;
  } else {
    const Term swap = name == "+" ? algebra_->less(b.number, a.number) : algebra_->truth(false);
    result.number = algebra_->apply(
        "numeric " + name, {algebra_->choose(swap, b.number, a.number), algebra_->choose(swap, a.number, b.number)},
        false, false);
  }
  return null_unless(*algebra_, present, result);
}

// The numbers of texts are in the order of the default collation. Any other puts them in an order of its own.
Term Translator::ordered(Term number, const Collation* collation) {
  if (collation == nullptr || (collation->is_builtin() && collation->name == "default")) {
    return number;
  }
  return algebra_->apply(fmt::format("place under {}", collation->oid), {number}, false, false);
}

Truth Translator::compare(const Operator& op, const Collation* collation, Value a, Value b) {
  const Term present = all_present(*algebra_, {a, b});
  Term x = a.number;
  Term y = b.number;
  const bool one_scale =
      op.left_type == op.right_type || (is_whole_number(op.left_type) && is_whole_number(op.right_type));
  if (!one_scale && is_local_time(op.left_type) && is_local_time(op.right_type)) {
    Term& day = op.left_type == type_oid::kDate ? x : y;
    day = algebra_->multiply(day, algebra_->number(kMicrosecondsPerDay));
  } else if (!one_scale || (collation != nullptr && !collation->deterministic)) {
    // Such a comparison is some three-way function of the two values.
    x = algebra_->apply(
        fmt::format("compare {} {} {}", op.left_type, op.right_type, collation == nullptr ? 0 : collation->oid),
        columns_of({a, b}), true, false);
    y = algebra_->number(0);
    collation = nullptr;
  }

  Term holds = algebra_->same(x, y);
  if (op.comparison == Comparison::NotEqual) {
    holds = algebra_->negate(holds);
  } else if (op.comparison != Comparison::Equal) {
    if (op.comparison == Comparison::Greater || op.comparison == Comparison::GreaterOrEqual) {
      std::swap(x, y);
    }
    const bool strict = op.comparison == Comparison::Less || op.comparison == Comparison::Greater;
    const Term low = ordered(x, collation);
    const Term high = ordered(y, collation);
    if (strict || low != x) {
      holds = algebra_->any({algebra_->less(low, high), strict ? algebra_->truth(false) : holds});
    } else {
      holds = algebra_->negate(algebra_->less(high, low));
    }
  }
  return {.is_true = algebra_->all({present, holds}), .is_false = algebra_->all({present, algebra_->negate(holds)})};
}

// A built-in cast, where it does not fail.
Value Translator::cast(Value from, const Type& from_type, const Type& to_type, const std::string& way) {
  const Type& source = *from_type.base;
  const Type& target = *to_type.base;
  const bool keeps_length = target.typmod < 0 || target.typmod == source.typmod ||
                            (is_text_type(target) && source.typmod >= 0 && source.typmod <= target.typmod);
  const bool same_values =
      source.oid == target.oid || (is_text_type(source) && is_text_type(target)) || (target.kind == 'p' && way.empty());
  const bool to_whole =
      is_whole_number_type(target) && from.number->integer && way.empty() &&
      (is_whole_number_type(source) || source.oid == type_oid::kNumeric || source.oid == type_oid::kBool);
  if (from.number->op == Op::Null || (same_values && keeps_length)) {
    return from;
  }
  if (to_whole) {
    return {.number = from.number, .form = algebra_->number(0)};
  }

  // Equal values give equal results for these, whatever their forms.
  const bool to_numeric =
      target.oid == type_oid::kNumeric && (is_whole_number_type(source) || source.oid == target.oid);
  const bool ignores_form = to_numeric || (source.oid == type_oid::kBpchar && is_text_type(target));
  const std::string name = fmt::format("cast {} {} {}", source.oid, target.sql, way);
  const bool may_give_null = !ignores_form && (source.category != target.category || source.category == 'D');
  Value result =
      unknown(*algebra_, name, ignores_form ? Terms{from.number} : columns_of({from}), target, may_give_null);
  if (to_numeric && target.typmod < 0) {
    return from;
  }
  if (to_numeric && small_number(result.form) > 0 && small_number(from.form) &&
      small_number(from.form) <= small_number(result.form)) {
    return {.number = from.number, .form = result.form};
  }
  if (source.oid == type_oid::kDate && target.oid == type_oid::kTimestamp) {
    result.number = algebra_->multiply(from.number, algebra_->number(kMicrosecondsPerDay));
  } else if (source.oid == type_oid::kTimestamp && target.oid == type_oid::kDate && from.number->integer) {
    result.number = algebra_->quotient(from.number, kMicrosecondsPerDay);
  }
  return null_unless(*algebra_, algebra_->not_null(from.number), result);
}

}  // namespace pgwhet::verify
