#include "rewrite/predicates/bounds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "rewrite/predicates/operands.hpp"

namespace pgwhet::rewrite::predicates {

using namespace sql;

namespace {

constexpr std::size_t kYearDigits = 4;
constexpr int kMostSteps = 4;

// The first of the longest runs of digits, before any fraction.
std::string_view longest_number(std::string_view text) {
  std::string_view longest;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = std::min(text.find_first_not_of("0123456789", at), text.size());
    const bool is_fraction = at > 0 && text[at - 1] == '.' && text.substr(0, at).find(':') != std::string_view::npos;
    if (end - at > longest.size() && !is_fraction) {
      longest = text.substr(at, end - at);
    }
    at = end + 1;
  }
  return longest;
}

bool is_ordinary_moment(const Expr& expr, int steps) {
  if (!is_moment(expr) || steps > kMostSteps) {
    return false;
  }
  if (const std::optional<std::string_view> text = text_of(expr)) {
    const std::string_view year = longest_number(*text);
    return year.size() == kYearDigits && !year.starts_with('0') && !text->ends_with("BC");
  }
  if (const auto* opaque = expr.as<Opaque>()) {
    const std::string& word = opaque->pieces.front();
    return expr.args.empty() && (word.starts_with("CURRENT_") || word.starts_with("LOCALTIMESTAMP"));
  }
  if (calls(expr, {"+", "-"})) {
    return is_small_amount(expr.args.back()) && is_ordinary_moment(expr.args.front(), steps + 1);
  }
  const Function* cast = expr.is<Cast>() ? function_of(expr) : nullptr;
  if ((cast != nullptr && cast->is_builtin()) || calls(expr, {"date", "date_trunc"})) {
    return is_ordinary_moment(expr.args.back(), steps + 1);
  }
  return calls(expr, {"now", "statement_timestamp", "transaction_timestamp"});
}

std::pair<std::string_view, std::string_view> limits_of(const Expr& column) {
  if (has_type(column, {type_oid::kInt8})) {
    return {"-9223372036854775808", "9223372036854775807"};
  }
  return {"-2147483648", "2147483647"};
}

}  // namespace

bool is_moment(const Expr& expr) {
  return has_type(expr, {type_oid::kDate, type_oid::kTimestamp, type_oid::kTimestampTz});
}

bool is_small_amount(const Expr& expr) {
  // INTERVAL '3' DAY is a constant under a cast that only applies its fields.
  const bool has_fields = expr.is<Cast>() && has_type(expr.args.front(), {type_oid::kInterval});
  const std::string_view number = longest_number(text_of(has_fields ? expr.args.front() : expr).value_or(""));
  return has_type(expr, {type_oid::kInt4, type_oid::kInterval}) && !number.empty() && number.size() < kYearDigits;
}

bool is_ordinary_moment(const Expr& expr) { return is_ordinary_moment(expr, 0); }

std::string guard_for_moment(const Expr& value) {
  return is_ordinary_moment(value) ? "" : "{1} BETWEEN '0001-01-01' AND '9999-12-31'";
}

std::string days_later(const std::string& pattern, int days, bool is_date) {
  if (days == 0) {
    return pattern;
  }
  const char sign = days < 0 ? '-' : '+';
  const int count = std::abs(days);
  return is_date ? fmt::format("{} {} {}", pattern, sign, count)
                 : fmt::format("{} {} interval '{} day{}'", pattern, sign, count, count == 1 ? "" : "s");
}

std::optional<Expr> within(Subject& subject, Comparison how, const TimeRange& range,
                           const std::vector<Expr>& arguments) {
  const auto guarded = [&](const std::string& end, std::string_view otherwise) {
    return range.guard.empty() || end == "{1}"
               ? end
               : fmt::format("CASE WHEN {} THEN {} ELSE '{}' END", range.guard, end, otherwise);
  };
  std::string pattern = bounds_below(how) ? "{0} >= " + guarded(range.start, "-infinity") : "";
  if (bounds_above(how)) {
    pattern += pattern.empty() ? "{0}" : " AND {0}";
    pattern += (range.closed || !range.guard.empty() ? " <= " : " < ") + guarded(range.end, "infinity");
  }
  return subject.compose(pattern, arguments);
}

std::string whole_number(const std::string& number, const Expr& column) {
  const auto [least, most] = limits_of(column);
  return fmt::format("CASE WHEN {0} BETWEEN {1} AND {2} AND {0} = trunc({0}) THEN {0}::bigint END", number, least,
                     most);
}

Improved compare_as_integers(Subject& subject, const Expr& column, Comparison how, const Expr& value) {
  if (how == Comparison::Equal) {
    return instead(subject.compose("{0} = " + whole_number("{1}", column), {column, typed(value)}));
  }
  // Rounding moves the bound past no integer. NaN is above all numbers, and so becomes the largest.
  const auto [least, most] = limits_of(column);
  return besides(subject.compose(
      fmt::format("{{0}} {} least(greatest({{1}}, {}), {})::bigint", bounds_below(how) ? ">=" : "<=", least, most),
      {column, typed(value)}));
}

}  // namespace pgwhet::rewrite::predicates
