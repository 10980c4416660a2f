// Prints values, casts and constructors.

#include <algorithm>
#include <array>
#include <utility>

#include "db/quote.hpp"
#include "sql/print/layout.hpp"
#include "sql/print/writer.hpp"
#include "sql/tree/build.hpp"

namespace pgwhet::sql::printing {
namespace {

std::string enclose_below(Precedence precedence, Printed printed) {
  return printed.precedence < precedence ? "(" + printed.text + ")" : std::move(printed.text);
}

Printed with_cast(Printed operand, const Type& type, CastSpelling spelling) {
  if (spelling == CastSpelling::None) {
    return operand;
  }
  if (spelling == CastSpelling::Cast) {
    return {.text = "CAST(" + operand.text + " AS " + type.sql + ")"};
  }
  if (spelling == CastSpelling::Prefix && operand.text.starts_with('\'') && operand.text.ends_with('\'')) {
    // An interval's fields follow its literal.
    constexpr std::string_view kInterval = "interval ";
    return {.text = type.sql.starts_with(kInterval)
                        ? std::string(kInterval) + operand.text + " " + type.sql.substr(kInterval.size())
                        : type.sql + " " + operand.text};
  }
  return {.text = enclose_below(Precedence::Cast, std::move(operand)) + "::" + type.sql,
          .precedence = Precedence::Cast};
}

// The literal for a value that has its type without a cast, if there is one.
std::optional<std::string> self_typed_literal(const std::string& value, db::Oid type) {
  if (type == type_oid::kBool) {
    return value == "t" ? "true" : "false";
  }
  const bool is_number = type == type_oid::kInt4 ||
                         (type == type_oid::kInt8 && !std::in_range<std::int32_t>(std::stoll(value))) ||
                         (type == type_oid::kNumeric && value.find('.') != std::string::npos);
  return is_number ? std::optional(value) : std::nullopt;
}

// A quoted string or NULL takes its type from where it stands.
bool is_untyped(const Constant& constant, std::string_view literal) {
  return !constant.value || literal.ends_with('\'') || literal.ends_with('$');
}

bool is_omitted_else(const Expr& expr) {
  const auto* constant = without_implicit_casts(expr).as<Constant>();
  return constant != nullptr && !constant->value && constant->literal.empty();
}

}  // namespace

Printed Writer::print(const Expr& expr) {
  return std::visit([&](const auto& kind) { return this->write(expr, kind); }, expr.node);
}

std::string Writer::at_least(Precedence precedence, const Expr& expr) { return enclose_below(precedence, print(expr)); }

std::string Writer::above(Precedence precedence, const Expr& expr) {
  return at_least(static_cast<Precedence>(static_cast<int>(precedence) + 1), expr);
}

std::string Writer::list(std::span<const Expr> items) {
  std::vector<std::string> texts;
  texts.reserve(items.size());
  for (const Expr& item : items) {
    texts.push_back(text(item));
  }
  return layout::filled_list(texts);
}

// The user's literal is never replaced by its value: 'today' and '09:00' mean something else on another day or zone.
Printed Writer::write(const Expr& expr, const Constant& constant) {
  std::string literal = constant.literal;
  CastSpelling cast = constant.cast;
  if (literal.empty() && !constant.value) {
    literal = "NULL";
  } else if (literal.empty()) {
    const std::optional<std::string> bare = self_typed_literal(*constant.value, expr.type->oid);
    literal = bare ? *bare : db::quote_literal(*constant.value);
    cast = bare ? CastSpelling::None : cast;
  }
  if (style_ == Style::Typed && cast == CastSpelling::None && is_untyped(constant, literal) && expr.type->kind != 'p') {
    cast = CastSpelling::DoubleColon;
  }
  const Precedence precedence = literal.starts_with('-') ? Precedence::Sign : Precedence::Call;
  return with_cast({.text = std::move(literal), .precedence = precedence}, *expr.type, cast);
}

Printed Writer::write(const Expr& /*expr*/, const ColumnRef& column) {
  const std::string& owner = names_.alias(column.id.relation);
  if (column.id.index == ColumnId::kWholeRow) {
    return {.text = symbols_->quote(owner) + (names_.is_column_name(owner) ? ".*" : "")};
  }
  const bool bare = style_ == Style::AsWritten && !column.qualified && names_.resolves_unqualified(column.id);
  return {.text = (bare ? "" : symbols_->quote(owner) + ".") + symbols_->quote(names_.column(column.id)),
          .precedence = Precedence::Name};
}

Printed Writer::write(const Expr& expr, const Parameter& parameter) {
  const bool add_type = style_ == Style::Typed && parameter.cast == CastSpelling::None;
  return with_cast({.text = "$" + std::to_string(parameter.number), .precedence = Precedence::Name}, *expr.type,
                   add_type ? CastSpelling::DoubleColon : parameter.cast);
}

Printed Writer::write(const Expr& expr, const Cast& cast) {
  return with_cast(print(expr.args.front()), *expr.type, cast.spelling);
}

Printed Writer::write(const Expr& expr, const Case& choice) {
  std::span<const Expr> args = expr.args;
  std::vector<std::string> parts{"CASE"};
  if (choice.has_operand) {
    parts.front() += " " + text(args.front());
    args = args.subspan(1);
  }
  for (; args.size() > 1; args = args.subspan(2)) {
    // With an operand, each condition compares it with the value that was written.
    const Expr& condition = choice.has_operand ? without_implicit_casts(args[0]).args.back() : args[0];
    parts.push_back("WHEN " + text(condition) + " THEN " + text(args[1]));
  }
  if (!is_omitted_else(args.front())) {
    parts.push_back("ELSE " + text(args.front()));
  }
  const std::string body = layout::spaced_or_stacked(parts);
  return {.text = body + (body.find(layout::kBreak) == std::string::npos ? ' ' : layout::kBreak) + "END"};
}

Printed Writer::write(const Expr& expr, Choice choice) {
  constexpr std::array kNames{"coalesce(", "greatest(", "least("};
  return {.text = kNames.at(static_cast<std::size_t>(choice)) + list(expr.args) + ")"};
}

Printed Writer::write(const Expr& expr, const ArrayOf& array) {
  const bool needs_type = array.cast == CastSpelling::None && expr.args.empty();
  return with_cast({.text = "ARRAY[" + list(expr.args) + "]"}, *expr.type,
                   needs_type ? CastSpelling::DoubleColon : array.cast);
}

Printed Writer::write(const Expr& expr, const RowOf& row) {
  const bool keyword = row.keyword || expr.args.size() < 2;
  return with_cast({.text = (keyword ? "ROW(" : "(") + list(expr.args) + ")"}, *expr.type,
                   expr.type->oid == type_oid::kRecord ? CastSpelling::None : CastSpelling::DoubleColon);
}

Printed Writer::write(const Expr& expr, const Collate& /*collate*/) {
  return {.text = at_least(Precedence::Collate, expr.args.front()) + " COLLATE " + symbols_->sql_name(*expr.collation),
          .precedence = Precedence::Collate};
}

Printed Writer::write(const Expr& expr, const Opaque& opaque) {
  std::string result = opaque.pieces.front();
  for (std::size_t i = 0; i < expr.args.size(); ++i) {
    const std::string& next = opaque.pieces.at(i + 1);
    const bool enclosed = std::ranges::find(opaque.enclosed, static_cast<int>(i)) != opaque.enclosed.end();
    const Precedence simple = next.starts_with('[') ? Precedence::Name : Precedence::Call;
    result += at_least(enclosed ? simple : Precedence::Or, expr.args[i]) + next;
  }
  return {.text = std::move(result)};
}

// These two have no SQL of their own. Should an edit leave one stranded, this text fails to bind.
Printed Writer::write(const Expr& /*expr*/, const CaseOperand& /*operand*/) { return {.text = "(CASE)"}; }
Printed Writer::write(const Expr& /*expr*/, const SubqueryOutput& /*output*/) { return {.text = "(ANY)"}; }

}  // namespace pgwhet::sql::printing
