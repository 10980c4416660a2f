// Constants. One whose value depends on the day or the time zone is known only by its spelling.

#include <algorithm>
#include <chrono>

#include "db/error.hpp"
#include "sql/print/printer.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"
#include "verify/translate/translator.hpp"

namespace pgwhet::verify {

using namespace sql;

namespace {

bool is_decimal(std::string_view text) { return text.find_first_not_of("-.0123456789") == std::string_view::npos; }

// Days, or microseconds, since 1970 for "2024-02-29" or "2024-02-29 13:30:00".
std::optional<std::int64_t> instant(std::string_view text, bool is_date) {
  constexpr std::string_view kShape = "0000-00-00 00:00:00";
  const std::string_view shape = is_date ? kShape.substr(0, kShape.find(' ')) : kShape;
  if (!std::ranges::equal(text, shape,
                          [](char c, char wanted) { return wanted == '0' ? c >= '0' && c <= '9' : c == wanted; })) {
    return std::nullopt;
  }
  const auto field = [&](std::size_t start, std::size_t length) {
    return std::stoi(std::string(text.substr(start, length)));
  };
  using namespace std::chrono;
  const days day = sys_days(year(field(0, 4)) / field(5, 2) / field(8, 2)).time_since_epoch();
  return is_date ? day.count()
                 : microseconds(day + hours(field(11, 2)) + minutes(field(14, 2)) + seconds(field(17, 2))).count();
}

// The mirror's default collation need not be the target's, and some built-ins take any time on small arguments.
bool is_cheap_and_portable(const Expr& node) {
  static const std::set<std::string_view> kFunctions{"abs",     "btrim",  "ceil",      "date_part", "date_trunc",
                                                     "extract", "floor",  "length",    "ltrim",     "round",
                                                     "rtrim",   "substr", "substring", "trunc"};
  if (const auto* call = node.as<Call>()) {
    return call->function->is_builtin() && kFunctions.contains(call->function->name) &&
           (!call->function->name.starts_with("substr") || is_whole_number_type(*node.args.at(1).type));
  }
  if (const auto* operation = node.as<Operation>()) {
    const std::string& name = operation->op->name;
    return operation->op->is_builtin() && (name == "+" || name == "-" || name == "*" || name == "/" || name == "||");
  }
  return node.type->is_builtin() && (node.is<Cast>() || (node.is<Constant>() && !depends_on_the_session(node)));
}

}  // namespace

bool depends_on_the_session(const Expr& expr) {
  const Type& type = *expr.type->base;
  const std::string& literal = expr.as<Constant>()->literal;
  if (type.oid == type_oid::kDate || type.oid == type_oid::kTimestamp || (type.is_builtin() && type.name == "time")) {
    // These are what 'now', 'today', 'tomorrow' and 'yesterday' have, and no month's name.
    return literal.find_first_of("wWdD\\&") != std::string::npos;
  }
  const bool may_hold_times =
      type.category == 'D' || type.category == 'R' || type.category == 'C' ||
      (type.element != nullptr && type.element->category != 'N' && type.element->category != 'S');
  return may_hold_times && !literal.empty();
}

Value World::constant(const Expr& expr) {
  const Constant& constant = *expr.as<Constant>();
  const Type& type = *expr.type->base;
  const Term zero = algebra_->number(0);
  if (!constant.value) {
    return {.number = algebra_->null(), .form = zero};
  }
  const std::string& text = *constant.value;
  const std::string type_tag = std::to_string(type.oid) + ":";
  if (depends_on_the_session(expr)) {
    return unknown(*algebra_, "literal " + type_tag + std::to_string(type.typmod) + constant.literal, {}, type, false);
  }
  if (type.oid == type_oid::kBool) {
    return {.number = algebra_->number(text == "t" ? 1 : 0), .form = zero};
  }
  if ((is_whole_number_type(type) || type.oid == type_oid::kNumeric) && is_decimal(text)) {
    const std::size_t point = text.find('.');
    return {
        .number = algebra_->number(text),
        .form = algebra_->number(point == std::string::npos ? 0 : static_cast<std::int64_t>(text.size() - point - 1))};
  }
  if (type.oid == type_oid::kDate || type.oid == type_oid::kTimestamp) {
    if (const std::optional<std::int64_t> count = instant(text, type.oid == type_oid::kDate)) {
      return {.number = algebra_->number(*count), .form = zero};
    }
  }
  if (type.oid == type_oid::kBpchar) {
    return {.number = algebra_->symbol(type_tag + text.substr(0, text.find_last_not_of(' ') + 1)),
            .form = algebra_->apply("padding of " + text, {}, true, false)};
  }
  if (is_exact_type(type) && !is_integer_type(type)) {
    return {.number = algebra_->symbol(is_text_type(type) ? "text:" + text : type_tag + text), .form = zero};
  }
  return unknown(*algebra_, "value " + type_tag + text, {}, type, false);
}

std::optional<Value> World::evaluate(const Expr& expr) {
  if (expr.args.empty() || contains(expr, [](const Expr& node) { return !is_cheap_and_portable(node); }) ||
      !is_immutable(expr)) {
    return std::nullopt;
  }
  const auto [entry, is_new] = evaluated_.try_emplace(canonical_form(expr));
  if (is_new) {
    Query query;
    query.outputs.push_back({.expr = expr, .name = "value"});
    try {
      const db::Rows rows = binder_->mirror().connection().query(print(query, symbols(), Style::Typed));
      const auto text = rows.is_null(0, 0) ? std::nullopt : std::optional(rows.string(0, 0));
      entry->second = constant(Expr(Constant{.value = text}, expr.type));
    } catch (const db::ServerError&) {
      return std::nullopt;  // It fails wherever it is evaluated, so any value will do.
    }
  }
  return entry->second;
}

}  // namespace pgwhet::verify
