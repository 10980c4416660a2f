// Prints operators, logic and subquery tests, with the fewest parentheses that read clearly.

#include <array>
#include <map>
#include <utility>

#include "sql/print/layout.hpp"
#include "sql/print/writer.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/compare.hpp"

namespace pgwhet::sql::printing {
namespace {

bool is_named(const Operator& op, std::string_view name) { return op.visible && op.name == name; }

bool is_half_of_between(const Expr& expr, std::string_view name) {
  const auto* operation = expr.as<Operation>();
  return operation != nullptr && operation->from_between && is_named(*operation->op, name);
}

// BETWEEN is >= AND <=, and NOT BETWEEN is < OR >.
bool is_between(const Expr& low, const Expr& high, Logic connective) {
  const bool inside = connective == Logic::And;
  return is_half_of_between(low, inside ? ">=" : "<") && is_half_of_between(high, inside ? "<=" : ">") &&
         same(without_implicit_casts(low.args.front()), without_implicit_casts(high.args.front()));
}

// What a subquery's outputs are compared with, and by which operator.
struct SubqueryComparison {
  const Operator* op = nullptr;
  std::vector<const Expr*> left;
};

void take_apart(const Expr& test, SubqueryComparison& found) {
  if (const auto* operation = test.as<Operation>()) {
    found.op = operation->op;
    found.left.push_back(&test.args.front());
  } else if (const auto* rows = test.as<RowComparison>()) {
    found.op = rows->operators.front();
    for (std::size_t i = 0; i < rows->operators.size(); ++i) {
      found.left.push_back(&test.args[i]);
    }
  } else {
    for (const Expr& field : test.args) {
      take_apart(field, found);
    }
  }
}

SubqueryComparison comparison_of(const Expr& subquery) {
  SubqueryComparison found;
  take_apart(subquery.args.front(), found);
  return found;
}

bool is_in_subquery(const Expr& expr) {
  const auto* subquery = expr.as<Subquery>();
  return subquery != nullptr && subquery->kind == Subquery::Kind::Any && is_named(*comparison_of(expr).op, "=");
}

}  // namespace

Printed Writer::operator_name(const Operator& op) const {
  using P = Precedence;
  static const std::map<std::string_view, std::pair<std::string_view, Precedence>> kSpecial{
      {"=", {"=", P::Comparison}},    {"<>", {"<>", P::Comparison}}, {"<", {"<", P::Comparison}},
      {"<=", {"<=", P::Comparison}},  {">", {">", P::Comparison}},   {">=", {">=", P::Comparison}},
      {"~~", {"LIKE", P::In}},        {"!~~", {"NOT LIKE", P::In}},  {"~~*", {"ILIKE", P::In}},
      {"!~~*", {"NOT ILIKE", P::In}}, {"+", {"+", P::Sum}},          {"-", {"-", P::Sum}},
      {"*", {"*", P::Product}},       {"/", {"/", P::Product}},      {"%", {"%", P::Product}},
      {"^", {"^", P::Power}},
  };
  if (!op.visible) {
    return {.text = "OPERATOR(" + symbols_->quote(op.schema) + "." + op.name + ")", .precedence = P::Operator};
  }
  const auto special = kSpecial.find(op.name);
  return special == kSpecial.end()
             ? Printed{.text = op.name, .precedence = P::Operator}
             : Printed{.text = std::string(special->second.first), .precedence = special->second.second};
}

Printed Writer::write(const Expr& expr, const Operation& operation) {
  const Expr& left = expr.args.front();
  const Expr& right = expr.args.back();
  switch (operation.form) {
    case Operation::Form::NullIf:
      return {.text = "nullif(" + list(expr.args) + ")"};
    case Operation::Form::IsDistinct:
      return {.text = above(Precedence::In, left) + " IS DISTINCT FROM " + above(Precedence::In, right),
              .precedence = Precedence::Is};
    case Operation::Form::Any:
    case Operation::Form::All:
      return quantified(expr, operation);
    case Operation::Form::Plain:
      break;
  }
  const Printed op = operator_name(*operation.op);
  if (expr.args.size() == 1) {
    const bool sign = op.precedence == Precedence::Sum;
    return {.text = op.text + (sign ? "" : " ") + above(Precedence::Sign, right),
            .precedence = sign ? Precedence::Sign : Precedence::In};
  }
  // Comparisons and LIKE do not chain; the others group from the left.
  const bool chains = op.precedence > Precedence::In;
  return {.text = at_least(chains ? op.precedence : Precedence::Operator, left) + " " + op.text + " " +
                  above(std::max(op.precedence, Precedence::In), right),
          .precedence = op.precedence};
}

Printed Writer::quantified(const Expr& expr, const Operation& operation) {
  const bool any = operation.form == Operation::Form::Any;
  const Expr& array = without_implicit_casts(expr.args.back());
  if (array.is<ArrayOf>() && array.as<ArrayOf>()->from_list && is_named(*operation.op, any ? "=" : "<>")) {
    return {.text = above(Precedence::In, expr.args.front()) + (any ? " IN (" : " NOT IN (") + list(array.args) + ")",
            .precedence = Precedence::In};
  }
  const Printed op = operator_name(*operation.op);
  // Directly inside ANY, a subquery would supply rows and not one array.
  const bool is_query = array.is<Subquery>() && array.as<Subquery>()->kind == Subquery::Kind::Scalar;
  return {.text = above(std::max(op.precedence, Precedence::In), expr.args.front()) + " " + op.text +
                  (any ? " ANY (" : " ALL (") + text(array) + (is_query ? "::" + array.type->sql : "") + ")",
          .precedence = Precedence::Comparison};
}

// Each operand with its connective, but for the first. An AND inside an OR gets parentheses for the reader's sake.
std::vector<std::string> Writer::operands(const std::vector<Expr>& items, Logic connective) {
  const bool is_and = connective == Logic::And;
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < items.size(); ++i) {
    std::string part;
    if (i > 0) {
      part = is_and ? "AND " : "OR ";
    }
    if (i + 1 < items.size() && is_between(items[i], items[i + 1], connective)) {
      part += above(Precedence::In, items[i].args.front()) + (is_and ? " BETWEEN " : " NOT BETWEEN ") +
              above(Precedence::Operator, items[i].args.back()) + " AND " +
              above(Precedence::Operator, items[i + 1].args.back());
      ++i;
    } else {
      part += above(Precedence::And, items[i]);
    }
    parts.push_back(std::move(part));
  }
  return parts;
}

Printed Writer::write(const Expr& expr, Logic logic) {
  if (logic == Logic::Not) {
    return negation(expr.args.front());
  }
  const std::vector<std::string> parts = operands(expr.args, logic);
  const Precedence connective = logic == Logic::And ? Precedence::And : Precedence::Or;
  return {.text = layout::spaced_or_stacked(parts), .precedence = parts.size() == 1 ? Precedence::In : connective};
}

Printed Writer::negation(const Expr& operand) {
  if (is_in_subquery(operand)) {
    return subquery_test(operand, true);
  }
  const auto* operation = operand.as<Operation>();
  if (operation != nullptr && operation->form == Operation::Form::IsDistinct) {
    return {.text = above(Precedence::In, operand.args.front()) + " IS NOT DISTINCT FROM " +
                    above(Precedence::In, operand.args.back()),
            .precedence = Precedence::Is};
  }
  return {.text = "NOT " + above(Precedence::In, operand), .precedence = Precedence::Not};
}

Printed Writer::write(const Expr& expr, Test test) {
  constexpr std::array kWords{" IS NULL",  " IS NOT NULL",  " IS TRUE",    " IS NOT TRUE",
                              " IS FALSE", " IS NOT FALSE", " IS UNKNOWN", " IS NOT UNKNOWN"};
  return {.text = above(Precedence::In, expr.args.front()) + kWords.at(static_cast<std::size_t>(test)),
          .precedence = Precedence::Is};
}

Printed Writer::write(const Expr& expr, const RowComparison& comparison) {
  const std::span<const Expr> args = expr.args;
  const std::size_t width = comparison.operators.size();
  return {.text = "(" + list(args.first(width)) + ") " + operator_name(*comparison.operators.front()).text + " (" +
                  list(args.last(width)) + ")",
          .precedence = Precedence::Comparison};
}

Printed Writer::write(const Expr& expr, const Subquery& subquery) {
  if (!expr.args.empty()) {
    return subquery_test(expr, false);
  }
  const std::string body = layout::parenthesised_block(query(*subquery.query));
  if (subquery.kind == Subquery::Kind::Scalar) {
    return {.text = body};
  }
  return {.text = (subquery.kind == Subquery::Kind::Exists ? "EXISTS " : "ARRAY") + body};
}

Printed Writer::subquery_test(const Expr& expr, bool negated) {
  const Subquery& subquery = *expr.as<Subquery>();
  const SubqueryComparison comparison = comparison_of(expr);
  const Printed op = operator_name(*comparison.op);

  std::string result;
  if (comparison.left.size() == 1 && subquery.kind != Subquery::Kind::RowCompare) {
    result = above(std::max(op.precedence, Precedence::In), *comparison.left.front());
  } else {
    std::vector<std::string> fields;
    fields.reserve(comparison.left.size());
    for (const Expr* field : comparison.left) {
      fields.push_back(text(*field));
    }
    result = (fields.size() == 1 ? "ROW(" : "(") + layout::filled_list(fields) + ")";
  }

  if (is_in_subquery(expr)) {
    result += negated ? " NOT IN " : " IN ";
  } else if (subquery.kind == Subquery::Kind::RowCompare) {
    result += " " + op.text + " ";
  } else {
    result += " " + op.text + (subquery.kind == Subquery::Kind::Any ? " ANY " : " ALL ");
  }
  return {.text = result + layout::parenthesised_block(query(*subquery.query)), .precedence = Precedence::Comparison};
}

}  // namespace pgwhet::sql::printing
