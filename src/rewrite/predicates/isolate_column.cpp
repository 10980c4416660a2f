// WHERE id + 1 = 10  =>  WHERE id = 9        WHERE placed + interval '1 hour' > now()  =>  placed > now() - ...
//
// Arithmetic on a column hides it from its index and its statistics. This moves it to the other side, as it does
// with to_timestamp(column / 1000) and with the seconds or days of `now() - column`.
//
// The result replaces the test where it is exact, and is a wider bound beside it otherwise: adding a month or, in a
// time zone, a day cannot be undone, as January 30 and 31 both lead to February 28. Floats and numeric division round,
// and are left alone. A NULL on either side makes both forms NULL. The new arithmetic is done beforehand, or in
// numeric, or on a moment that is known or checked to be far from the ends of its type, so it cannot fail.

#include <fmt/format.h>

#include <cstdlib>
#include <limits>
#include <utility>

#include "rewrite/inspect.hpp"
#include "rewrite/predicates/bounds.hpp"
#include "rewrite/predicates/operands.hpp"
#include "rewrite/predicates/rules.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace predicates;

namespace {

// `column op other`, or the other way round. A negation has no other.
struct Arithmetic {
  const Expr& column;
  char op;
  const Expr* other;
  bool column_first;

  [[nodiscard]] bool reverses() const { return op == '-' && !column_first; }
};

std::string comparing(Comparison how, std::string_view value) {
  return fmt::format("{{0}} {} {}", symbol_of(how), value);
}

std::int64_t floor_of(std::int64_t dividend, std::int64_t divisor) {
  return dividend / divisor - (dividend % divisor < 0 ? 1 : 0);
}

// The least and the greatest integer for which it gives `result`; they cross if there is none.
std::optional<std::pair<std::int64_t, std::int64_t>> solutions(const Arithmetic& term, std::int64_t other,
                                                               std::int64_t result) {
  if (term.op == '+' || term.op == '-') {
    const std::int64_t moved = term.op == '+' ? result - other : result + other;
    const std::int64_t only = term.reverses() ? other - result : moved;
    return std::pair(only, only);
  }
  if (other <= 0 || std::abs(result) >= std::numeric_limits<std::int64_t>::max() / other - 1) {
    return std::nullopt;
  }
  if (term.op == '*') {
    return std::pair(-floor_of(-result, other), floor_of(result, other));
  }
  // Division cuts towards zero.
  return std::pair(result * other - (result > 0 ? 0 : other - 1), result * other + (result < 0 ? 0 : other - 1));
}

Improved solve_beforehand(Subject& subject, const Arithmetic& term, Comparison how, std::int64_t other,
                          std::int64_t result) {
  const auto range = solutions(term, other, result);
  if (!range) {
    return std::nullopt;
  }
  const auto [least, greatest] = *range;
  const bool by_least = how == Comparison::GreaterOrEqual || how == Comparison::Less;
  const std::string pattern = how == Comparison::Equal && least != greatest ? "{0} BETWEEN {1} AND {2}"
                                                                            : comparing(how, by_least ? "{1}" : "{2}");
  return instead(subject.compose(
      pattern, {term.column, make_integer(subject.symbols, least), make_integer(subject.symbols, greatest)}));
}

// The pattern that undoes a sum or a difference, from that of its result. The other operand is {2}.
std::string undone(const Arithmetic& term, const std::string& result) {
  if (term.other == nullptr) {
    return "-" + result;
  }
  return term.reverses() ? "{2} - " + result : result + (term.op == '+' ? " - {2}" : " + {2}");
}

// Bounds an integer column by the numeric patterns `before - after` and `before + after`.
Improved bound_integer(Subject& subject, const Expr& column, Comparison how, std::string_view before,
                       std::string_view after, const std::vector<Expr>& arguments) {
  std::vector<Expr> bounds;
  for (const Comparison side : {Comparison::GreaterOrEqual, Comparison::LessOrEqual}) {
    const bool lower = side == Comparison::GreaterOrEqual;
    const std::optional<Expr> bound =
        subject.compose(fmt::format("{} {} {}", before, lower ? '-' : '+', after), arguments);
    Improved test = bound ? compare_as_integers(subject, column, side, *bound) : std::nullopt;
    if (test && (lower ? bounds_below(how) : bounds_above(how))) {
      bounds.push_back(std::move(test->condition));
    }
  }
  return bounds.empty() ? std::nullopt : besides(make_logic(Logic::And, std::move(bounds)));
}

Improved isolate_integer(Subject& subject, const Arithmetic& term, Comparison how, const Expr& value) {
  const std::optional<std::int64_t> other = term.other != nullptr ? integer_of(*term.other) : 0;
  if (const std::optional<std::int64_t> result = integer_of(value); result && other) {
    return solve_beforehand(subject, term, how, *other, *result);
  }
  const std::vector<Expr> arguments{term.column, typed(value), typed(term.other != nullptr ? *term.other : value)};
  if (term.op == '+' || term.op == '-') {
    if (!has_type(value, {type_oid::kInt8}) && !has_type(arguments.back(), {type_oid::kInt8})) {
      return instead(subject.compose(comparing(how, undone(term, "{1}::bigint")), arguments));
    }
    const std::optional<Expr> bound = subject.compose(undone(term, "{1}::numeric"), arguments);
    return bound ? compare_as_integers(subject, term.column, how, *bound) : std::nullopt;
  }
  if (other.value_or(0) <= 0) {
    return std::nullopt;
  }
  return term.op == '/' ? bound_integer(subject, term.column, how, "({1}::numeric", "1) * {2}", arguments)
                        : bound_integer(subject, term.column, how, "div({1}, {2})", "1", arguments);
}

// NaN is above all numbers whatever its sign, so the column keeps its own. The constant must be finite.
Improved isolate_numeric(Subject& subject, const Arithmetic& term, Comparison how, const Expr& value) {
  if (term.other == nullptr || term.reverses()) {
    return std::nullopt;
  }
  const std::string_view text = text_of(without_implicit_casts(*term.other)).value_or("");
  if (text.empty() || text.find_first_not_of("-.0123456789") != std::string_view::npos) {
    return std::nullopt;
  }
  std::string bound = undone(term, "{1}");
  if (term.op == '*' && text.size() > 1 && text.front() == '1' &&
      text.find_first_not_of('0', 1) == std::string_view::npos) {
    bound = "{1} * 0." + std::string(text.size() - 2, '0') + "1";
  } else if (term.op == '*' || term.op == '/') {
    return std::nullopt;
  }
  return instead(subject.compose(comparing(how, bound), {term.column, typed(value), *term.other}));
}

// By how many days moving an amount to the other side can be off. Unknown for other styles of printing an interval.
std::optional<int> slack_days(const Expr& amount, bool zoned, bool converts_zone) {
  constexpr int kZoneSlack = 2;
  constexpr int kMonthSlack = 12;
  constexpr int kYearSlack = 6;  // A year of an interval counts as 360 days.
  const std::string text(text_of(amount.is<Cast>() ? amount.args.front() : amount).value_or(""));
  const auto has = [&](std::string_view word) { return text.find(word) != std::string::npos; };
  if (text.empty() || has("@")) {
    return std::nullopt;
  }
  if (has("year") || has("mon")) {
    return kMonthSlack + (has("year") ? kYearSlack * std::abs(std::stoi(text)) : 0);
  }
  if (is_integer(amount) || has("day")) {
    return zoned ? kZoneSlack : 0;
  }
  const bool only_time = has(":") && text.find_first_not_of("-:.0123456789") == std::string::npos;
  return only_time ? std::optional(converts_zone ? kZoneSlack : 0) : std::nullopt;
}

// `column ± amount how moment`, `column - moment how amount` or `moment - column how amount`.
Improved isolate_moment(Subject& subject, const Arithmetic& term, Comparison how, const Expr& value) {
  if (term.other == nullptr || (term.op != '+' && term.op != '-')) {
    return std::nullopt;
  }
  const bool is_difference = is_moment(*term.other);
  const Expr& moment = is_difference ? *term.other : value;
  const Expr& amount = is_difference ? value : *term.other;
  if (!is_moment(moment) || !is_small_amount(amount)) {
    return std::nullopt;
  }
  const bool column_zoned = has_type(term.column, {type_oid::kTimestampTz});
  const bool moment_zoned = has_type(moment, {type_oid::kTimestampTz});
  const std::optional<int> slack = slack_days(amount, column_zoned || moment_zoned, column_zoned != moment_zoned);
  if (!slack) {
    return std::nullopt;
  }
  const bool by_days = is_integer(amount) && has_type(moment, {type_oid::kDate});
  const std::string bound = std::string(term.op == '+' || term.reverses() ? "{1} - {2}" : "{1} + {2}") +
                            (is_integer(amount) && !by_days ? " * interval '1 day'" : "");
  const std::vector<Expr> arguments{term.column, typed(moment), typed(amount)};
  const TimeRange range{.start = days_later(bound, -*slack, by_days),
                        .end = days_later(bound, *slack, by_days),
                        .guard = guard_for_moment(moment),
                        .closed = true};
  return *slack == 0 && range.guard.empty() ? instead(subject.compose(comparing(how, bound), arguments))
                                            : besides(within(subject, how, range, arguments));
}

const Expr& without_widening(const Expr& expr) {
  const Function* cast = expr.is<Cast>() && expr.type->typmod < 0 ? function_of(expr) : nullptr;
  return cast != nullptr && cast->is_builtin() && has_type(expr, {type_oid::kNumeric, type_oid::kFloat8})
             ? without_widening(expr.args.front())
             : expr;
}

// `to_timestamp(column / ticks) how moment`. Two seconds either way allow for an integer division and for rounding.
Improved isolate_ticks(Subject& subject, const Compared& compared) {
  constexpr std::int64_t kMostTicks = 1'000'000'000;
  const Expr& seconds = without_widening(compared.operand.args.front());
  const bool divides = calls(seconds, {"/"});
  const Expr& column = unlabelled(divides ? without_widening(seconds.args.front()) : seconds);
  const std::int64_t ticks = divides ? integer_of(seconds.args.back()).value_or(0) : 1;
  const bool zoned = has_type(compared.value, {type_oid::kTimestampTz});
  if (ticks < 1 || ticks > kMostTicks || !is_integer(column) || (!zoned && !is_ordinary_moment(compared.value)) ||
      !can_search(column, compared.value, subject.facts)) {
    return std::nullopt;
  }
  const std::string epoch = zoned ? "(extract(epoch FROM {0})" : "(extract(epoch FROM {0}::timestamptz)";
  return bound_integer(subject, column, compared.how, epoch, ticks > 1 ? fmt::format("2) * {}", ticks) : "2)",
                       {typed(compared.value)});
}

// `extract(epoch or day FROM moment - column) how number`, or the other way round. The days are whole 24 hours.
Improved isolate_elapsed(Subject& subject, const Compared& compared) {
  constexpr std::int64_t kDay = 86'400;
  constexpr std::int64_t kMostSeconds = 2'000'000'000;
  const std::optional<std::string_view> field = text_of(compared.operand.args.front());
  const std::int64_t unit = field == "epoch" ? 1 : kDay;
  const std::optional<std::int64_t> count = integer_of(compared.value);
  const Expr& elapsed = compared.operand.args.back();
  if ((field != "epoch" && field != "day") || !count || std::abs(*count) > kMostSeconds / unit ||
      !calls(elapsed, {"-"}) || elapsed.args.size() != 2 || !is_moment(elapsed.args.front()) ||
      !is_moment(elapsed.args.back())) {
    return std::nullopt;
  }
  const bool column_first = is_fixed(elapsed.args.back());
  const Expr& column = unlabelled(without_implicit_casts(column_first ? elapsed.args.front() : elapsed.args.back()));
  const Expr& moment = column_first ? elapsed.args.back() : elapsed.args.front();
  if (!is_moment(column) || !is_fixed(moment) || !can_search(column, moment, subject.facts)) {
    return std::nullopt;
  }
  const auto shifted = [&](std::int64_t step) {
    const std::int64_t units = (column_first ? *count : -*count) + step;
    return fmt::format("{{1}} {} interval '{} {}'", units < 0 ? '-' : '+', std::abs(units) * (unit == 1 ? 1 : 24),
                       unit == 1 ? "seconds" : "hours");
  };
  const TimeRange range{.start = shifted(-1), .end = shifted(1), .guard = guard_for_moment(moment), .closed = true};
  return besides(within(subject, column_first ? compared.how : mirrored(compared.how), range, {column, typed(moment)}));
}

Improved improve(const Filter& filter, const Compared& compared) {
  const Expr& operand = compared.operand;
  if (calls(operand, {"to_timestamp"}) && operand.args.size() == 1) {
    return isolate_ticks(filter.subject, compared);
  }
  if (calls(operand, {"extract", "date_part"})) {
    return isolate_elapsed(filter.subject, compared);
  }
  if (!calls(operand, {"+", "-", "*", "/"})) {
    return std::nullopt;
  }
  Subject& subject = filter.subject;
  const bool is_unary = operand.args.size() == 1;
  const bool column_first = !is_unary && is_fixed(operand.args.back());
  const Expr& side = column_first ? operand.args.front() : operand.args.back();
  const Expr& other = column_first ? operand.args.back() : operand.args.front();
  // A moment may be under a cast: an implicit one is dropped, and a written one is left to DateFunctionToRange.
  const bool is_cast_moment = side.is<Cast>() && is_moment(side) && is_moment(side.args.front());
  const Expr& column = unlabelled(is_cast_moment ? side.args.front() : side);
  const Arithmetic term{.column = is_cast_moment && &without_implicit_casts(side) == &side ? side : column,
                        .op = operand.as<Operation>()->op->name.front(),
                        .other = is_unary ? nullptr : &other,
                        .column_first = column_first};
  if ((is_unary ? term.op != '-' : !is_fixed(other)) || (term.op == '/' && !column_first) ||
      !can_search(column, compared.value, subject.facts)) {
    return std::nullopt;
  }
  const Comparison how = term.reverses() ? mirrored(compared.how) : compared.how;
  if (is_moment(column)) {
    return isolate_moment(subject, term, how, compared.value);
  }
  if (is_integer(column) && is_integer(operand) && is_integer(compared.value)) {
    return isolate_integer(subject, term, how, compared.value);
  }
  return has_type(column, {type_oid::kNumeric}) && has_type(operand, {type_oid::kNumeric})
             ? isolate_numeric(subject, term, how, compared.value)
             : std::nullopt;
}

}  // namespace

std::vector<Match> isolate_column(Subject& subject) {
  return improve_filters(subject,
                         "Arithmetic hid a column from its index and statistics; it is now done on the other side.",
                         [](const Filter& filter) { return improve_comparison(filter, improve); });
}

}  // namespace pgwhet::rewrite
