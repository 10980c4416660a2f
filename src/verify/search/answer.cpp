#include "verify/search/answer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "measure/rows/leeway.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::verify::search {
namespace {

constexpr Number kFloat4Tolerance = 1e-4L;
constexpr Number kFloat8Tolerance = 1e-9L;

// 0 if there is no such sum.
Number float_sum_tolerance(const sql::Query& statement) {
  Number tolerance = 0;
  sql::for_each_expr(statement, [&](const sql::Expr& expr) {
    const bool aggregates = expr.is<sql::Aggregate>() || expr.is<sql::WindowCall>();
    if (aggregates && !expr.args.empty() && shape_of(*expr.type).kind == Kind::Float &&
        sql::depends_on_row_order(expr)) {
      tolerance = std::max(tolerance, expr.type->oid == sql::type_oid::kFloat4 ? kFloat4Tolerance : kFloat8Tolerance);
    }
  });
  return tolerance;
}

// A value that could be taken for NULL, or whose ends cannot be seen, is in quotes.
std::string shown(const Value& value) {
  if (!value) {
    return "NULL";
  }
  const bool is_unclear = value->empty() || *value == "NULL" || value->front() == ' ' || value->back() == ' ' ||
                          value->find('|') != std::string::npos;
  return is_unclear ? "'" + *value + "'" : *value;
}

}  // namespace

bool sums_floats(const sql::Query& statement) { return float_sum_tolerance(statement) > 0; }

std::string describe(const Answer& answer, const sql::Query& statement) {
  constexpr std::size_t kMostShown = 20;
  if (!answer.has_result()) {
    return "ERROR: " + answer.message;
  }
  std::vector<std::string> cells(statement.outputs.size());
  std::ranges::transform(statement.outputs, cells.begin(), &sql::Output::name);
  std::string text = fmt::format("{}\n", fmt::join(cells, " | "));
  const std::size_t count = answer.rows.size();
  for (std::size_t i = 0; i < std::min(count, kMostShown); ++i) {
    std::ranges::transform(answer.rows[i], cells.begin(), shown);
    text += fmt::format("{}\n", fmt::join(cells, " | "));
  }
  return text + fmt::format("{}({} {})", count > kMostShown ? "...\n" : "", count, count == 1 ? "row" : "rows");
}

RowMatcher::RowMatcher(const sql::Query& original, const sql::Query& candidate, bool values_only) {
  const Number sum_tolerance = float_sum_tolerance(original);
  for (std::size_t i = 0; i < original.outputs.size(); ++i) {
    const sql::Expr& output = original.outputs[i].expr;
    const Shape shape = shape_of(*output.type);
    Rule rule = values_only ? rule_for_values(shape, shape_of(*candidate.outputs.at(i).expr.type)) : Rule();
    const measure::Leeway leeway = measure::leeway_of(original, output);
    if (sum_tolerance > 0 && (shape.kind == Kind::Float || shape.kind == Kind::Decimal)) {
      rule = {.reading = Reading::Rounded, .shape = shape, .tolerance = std::max(rule.tolerance, sum_tolerance)};
    } else if (leeway == measure::Leeway::Spelling) {
      rule = {.reading = shape.kind == Kind::Interval ? Reading::Position : Reading::Presence, .shape = shape};
    } else if (leeway == measure::Leeway::Scale && rule.reading == Reading::Text) {
      rule.reading = Reading::Unscaled;
    }
    if (rule.reading == Reading::Rounded) {
      tolerances_.push_back(rule.tolerance);
    }
    rules_.push_back(std::move(rule));
  }
}

// A quotient's last digits depend on the types that it was computed in.
RowMatcher::Rule RowMatcher::rule_for_values(const Shape& original, const Shape& candidate) {
  const auto either = [&](std::string_view type) { return original.type == type || candidate.type == type; };
  if (either("float4") || either("float8") || either("numeric")) {
    const Number tolerance = either("float4") ? 1e-6L : 1e-14L;
    return {.reading = Reading::Rounded, .shape = original.is_number() ? original : candidate, .tolerance = tolerance};
  }
  if (original.is_moment() && candidate.is_moment() && original.kind != candidate.kind) {
    return {.reading = Reading::Position, .shape = original};
  }
  if (either("bool") && (original.is_number() || candidate.is_number())) {
    return {.reading = Reading::Unscaled};
  }
  return {.reading = either("bpchar") ? Reading::Unpadded : Reading::Text};
}

std::string RowMatcher::read(const Rule& rule, std::string text) {
  switch (rule.reading) {
    case Reading::Unpadded:
      return text.erase(text.find_last_not_of(' ') + 1);
    case Reading::Unscaled:
      if (text.find('.') != std::string::npos && text.find('e') == std::string::npos) {
        text.erase(text.find_last_not_of('0') + 1);
        text.erase(text.find_last_not_of('.') + 1);
      }
      if (text == "-0" || text == "f") {
        return "0";
      }
      return text == "t" ? "1" : text;
    case Reading::Position:
      return fmt::format("{:.6f}", position_of(rule.shape, text).value_or(0));
    case Reading::Presence:
      return "";
    default:
      return text;
  }
}

std::vector<RowMatcher::Normal> RowMatcher::normalise(const Answer& answer) const {
  std::vector<Normal> rows(answer.rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t i = 0; i < rules_.size(); ++i) {
      const Value& value = answer.rows[row].at(i);
      bool is_rounded = false;
      if (rules_[i].reading == Reading::Rounded) {
        const std::optional<Number> number = value ? position_of(rules_[i].shape, *value) : std::nullopt;
        is_rounded = number && std::isfinite(*number);
        rows[row].rounded.push_back(is_rounded ? *number : 0);
      }
      if (!is_rounded) {
        rows[row].exact += value ? "=" + read(rules_[i], *value) : "null";
      }
      rows[row].exact += '\0';
    }
  }
  return rows;
}

bool RowMatcher::same_row(const Normal& a, const Normal& b) const {
  for (std::size_t i = 0; i < tolerances_.size(); ++i) {
    const Number size = std::max({std::abs(a.rounded[i]), std::abs(b.rounded[i]), 1.0L});
    if (std::abs(a.rounded[i] - b.rounded[i]) > tolerances_[i] * size) {
      return false;
    }
  }
  return a.exact == b.exact;
}

bool RowMatcher::same_bag(const Answer& a, const Answer& b) const {
  if (a.rows.size() != b.rows.size() || a.rows == b.rows) {
    return a.rows.size() == b.rows.size();
  }
  const auto before = [](const Normal& x, const Normal& y) {
    return std::tie(x.exact, x.rounded) < std::tie(y.exact, y.rounded);
  };
  std::vector<Normal> left = normalise(a);
  std::vector<Normal> right = normalise(b);
  std::ranges::sort(left, before);
  std::ranges::sort(right, before);
  // Rounding can sort a row's partner a little further on.
  auto unmatched = right.begin();
  for (const Normal& row : left) {
    const auto partner = std::find_if(unmatched, right.end(), [&](const Normal& each) { return same_row(row, each); });
    if (partner == right.end()) {
      return false;
    }
    std::iter_swap(unmatched++, partner);
  }
  return true;
}

bool RowMatcher::same_sequence(const Answer& a, const Answer& b) const {
  return a.rows == b.rows || std::ranges::equal(normalise(a), normalise(b),
                                                [this](const Normal& x, const Normal& y) { return same_row(x, y); });
}

}  // namespace pgwhet::verify::search
