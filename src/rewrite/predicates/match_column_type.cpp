// WHERE id = 1234.0  =>  WHERE id = 1234        WHERE id::text = '123'  =>  WHERE id = 123
//
// A cast on a column, written or implicit, hides it from its index. This converts the value instead.
//
// The cast must tell all of the column's values apart, which bigint to float8 does not beyond 2^53. Only the spelling
// that the type prints matches as text: '0123' does not, and under a nondeterministic collation others would. A value
// that the column cannot have becomes NULL, under a CASE that also keeps its cast from failing; that is as good as
// false in a filter.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "rewrite/predicates/bounds.hpp"
#include "rewrite/predicates/operands.hpp"
#include "rewrite/predicates/rules.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace predicates;

namespace {

constexpr db::Oid kUuid = 2950;
constexpr std::string_view kUuidShape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
constexpr int kRoomyTypmod = 68;  // varchar(64), which cuts no number, uuid or label.

struct CastColumn {
  enum class Kind : std::uint8_t { ToInteger, ToNumber, ToText, Unpadded };
  const Expr* column;
  Kind kind;
};

std::optional<CastColumn> cast_column(const Expr& operand, const Expr& test) {
  using enum CastColumn::Kind;
  const Expr& expr = unlabelled(operand);
  const auto* cast = expr.as<Cast>();
  if (cast == nullptr || (cast->function != nullptr && !cast->function->is_builtin())) {
    return std::nullopt;
  }
  const Expr& column = unlabelled(expr.args.front());
  if (is_string(expr) && is_string(column) && expr.type->typmod >= kRoomyTypmod) {
    const std::optional<CastColumn> inner = cast_column(column, test);
    return inner && inner->kind == ToText ? inner : std::nullopt;
  }
  if (!column.is<ColumnRef>() || expr.type->typmod >= 0 || expr.type->kind == 'd') {
    return std::nullopt;
  }
  if (is_integer(column) && (is_integer(expr) || has_type(expr, {type_oid::kNumeric, type_oid::kFloat8}))) {
    return CastColumn{.column = &column, .kind = is_integer(expr) ? ToInteger : ToNumber};
  }
  const Operator& op = *test.as<Operation>()->op;
  if (op.left_type != type_oid::kText || op.right_type != type_oid::kText || op.comparison != Comparison::Equal ||
      !compares_by_bytes(test)) {
    return std::nullopt;
  }
  if (has_type(column, {type_oid::kBpchar})) {
    return CastColumn{.column = &column, .kind = Unpadded};
  }
  const bool prints_one_way = is_integer(column) || has_type(column, {kUuid}) || column.type->kind == 'e';
  return prints_one_way && cast->method == Cast::Method::ViaText
             ? std::optional(CastColumn{.column = &column, .kind = ToText})
             : std::nullopt;
}

bool is_inexact(const CastColumn& cast, const Expr& operand) {
  return has_type(*cast.column, {type_oid::kInt8}) && has_type(operand, {type_oid::kFloat8});
}

bool is_printed_uuid(std::string_view text) {
  return std::ranges::equal(kUuidShape, text, [](char mark, char c) {
    return mark == '-' ? c == mark : (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f');
  });
}

// The constant of the column's type that is cast to this one.
std::optional<Expr> converted(const CastColumn& cast, const Expr& value, Subject& subject) {
  if (cast.kind == CastColumn::Kind::ToInteger || cast.kind == CastColumn::Kind::ToNumber) {
    const std::optional<std::int64_t> number = integer_of(value);
    return number ? std::optional(make_integer(subject.symbols, *number)) : std::nullopt;
  }
  if (cast.kind != CastColumn::Kind::ToText || !text_of(value)) {
    return std::nullopt;
  }
  const std::string text(text_of(value).value());
  if (is_integer(*cast.column)) {
    const std::int64_t number = integer_of(make_constant(cast.column->type, text)).value_or(0);
    return std::to_string(number) == text ? std::optional(make_integer(subject.symbols, number)) : std::nullopt;
  }
  if (has_type(*cast.column, {kUuid})) {
    return is_printed_uuid(text) ? std::optional(make_constant(subject.symbols.type(kUuid), text)) : std::nullopt;
  }
  // What is no label of the enum does not bind.
  const std::string& type = cast.column->type->sql;
  return (text + type).find_first_of("{}'\\") == std::string::npos ? subject.compose("'" + text + "'::" + type)
                                                                   : std::nullopt;
}

// A pattern that does the same as the statement runs. Empty if there is none.
std::string conversion(const CastColumn& cast, const std::string& value) {
  if (cast.kind == CastColumn::Kind::ToNumber) {
    return whole_number(value, *cast.column);
  }
  if (cast.kind == CastColumn::Kind::Unpadded) {
    return value + "::bpchar";
  }
  if (has_type(*cast.column, {kUuid})) {
    return "CASE WHEN " + value + " ~ '^[0-9a-f]{{8}}(-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}}$' THEN " + value +
           "::uuid END";
  }
  if (!is_integer(*cast.column)) {
    return "";
  }
  const bool is_wide = has_type(*cast.column, {type_oid::kInt8});
  return "CASE WHEN " + value + " ~ '^(0|-?[1-9][0-9]{{0," + (is_wide ? "18" : "9") + "}})$' THEN " +
         (is_wide ? whole_number(value + "::numeric", *cast.column) : value + "::bigint") + " END";
}

// 'a ' equals the char(n) value 'a' but not its text, so there the old test stays.
Improved by_conversion(const CastColumn& cast, std::optional<Expr> test) {
  return cast.kind == CastColumn::Kind::Unpadded ? besides(std::move(test)) : instead(std::move(test));
}

Improved improve_one(const Filter& filter, const Compared& compared) {
  Subject& subject = filter.subject;
  const std::optional<CastColumn> cast = cast_column(compared.operand, compared.test);
  if (!cast || !can_search(*cast->column, compared.value, subject.facts)) {
    return std::nullopt;
  }
  const std::string pattern = fmt::format("{{0}} {} {{1}}", symbol_of(compared.how));
  if (const std::optional<Expr> value = converted(*cast, compared.value, subject)) {
    return instead(subject.compose(pattern, {*cast->column, *value}));
  }
  if (cast->kind == CastColumn::Kind::ToInteger) {
    return instead(subject.compose(pattern, {*cast->column, typed(compared.value)}));
  }
  if (is_inexact(*cast, compared.operand) || !is_indexed(*cast->column, subject.facts, "")) {
    return std::nullopt;
  }
  if (cast->kind == CastColumn::Kind::ToNumber) {
    return compare_as_integers(subject, *cast->column, compared.how, compared.value);
  }
  const std::string value = conversion(*cast, "{1}");
  const Collation* collation = compared.value.collation;
  if (value.empty() || (collation != nullptr && !collation->deterministic) ||
      (cast->kind == CastColumn::Kind::ToText && text_of(compared.value))) {
    return std::nullopt;
  }
  return by_conversion(*cast, subject.compose("{0} = " + value, {*cast->column, typed(compared.value)}));
}

Improved improve_list(const Filter& filter) {
  Subject& subject = filter.subject;
  const std::optional<CastColumn> cast = cast_column(filter.test.args.front(), filter.test);
  if (!cast || !is_fixed(filter.test.args.back()) || !is_worth_filtering(*cast->column, subject.facts)) {
    return std::nullopt;
  }
  const std::span<const Expr> listed = listed_values(filter.test);
  std::vector<Expr> values;
  for (const Expr& item : listed) {
    if (std::optional<Expr> value = converted(*cast, item, subject)) {
      values.push_back(std::move(*value));
    }
  }
  if (!values.empty() && values.size() == listed.size()) {
    return instead(make_list(subject, *cast->column, std::move(values)));
  }
  Expr array = typed(filter.test.args.back());
  if (auto* items = array.as<ArrayOf>()) {
    *items = {.from_list = false, .cast = CastSpelling::DoubleColon};
  }
  const std::string value = cast->kind == CastColumn::Kind::ToInteger ? "item" : conversion(*cast, "item");
  if (value.empty() || is_inexact(*cast, filter.test.args.front()) || !is_indexed(*cast->column, subject.facts, "")) {
    return std::nullopt;
  }
  return by_conversion(*cast, subject.compose("{0} = ANY (ARRAY(SELECT " + value + " AS item FROM unnest({1}) item))",
                                              {*cast->column, array}));
}

}  // namespace

std::vector<Match> match_column_type(Subject& subject) {
  return improve_filters(
      subject, "A cast hid a column from its index and statistics; the value is now converted instead.",
      [](const Filter& filter) {
        return is_membership(filter.test) ? improve_list(filter) : improve_comparison(filter, improve_one);
      });
}

}  // namespace pgwhet::rewrite
