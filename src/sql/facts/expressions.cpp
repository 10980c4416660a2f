#include "sql/facts/expressions.hpp"

#include <algorithm>

#include "sql/tree/build.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::sql {
namespace {

bool is_strict(const Expr& expr) {
  if (const auto* operation = expr.as<Operation>()) {
    return operation->form == Operation::Form::Plain && operation->op->function->strict;
  }
  if (const auto* cast = expr.as<Cast>()) {
    return cast->function == nullptr ? cast->method != Cast::Method::ViaText || expr.type->is_builtin()
                                     : cast->function->strict;
  }
  if (const auto* call = expr.as<Call>()) {
    return call->function->strict;
  }
  return expr.is(Logic::Not) || expr.is<Collate>();
}

bool is_deterministic(const Collation* collation) { return collation == nullptr || collation->deterministic; }

// Varchar has no operators of its own, and those of enums and arrays are declared for a pseudo-type.
bool compares_as(const Type& type, db::Oid operand_type) {
  const Type& base = *type.base;
  return base.oid == operand_type || (base.oid == type_oid::kVarchar && operand_type == type_oid::kText) ||
         (base.kind == 'e' && operand_type == type_oid::kAnyEnum) ||
         (base.element != nullptr && operand_type == type_oid::kAnyArray);
}

}  // namespace

bool yields_null(const Expr& expr, const ExprTest& is_null) {
  return is_null(expr) || (is_strict(expr) &&
                           std::ranges::any_of(expr.args, [&](const Expr& arg) { return yields_null(arg, is_null); }));
}

bool rejects_null(const Expr& condition, const ExprTest& is_null) {
  const auto rejects = [&](const Expr& part) { return rejects_null(part, is_null); };
  if (condition.is(Logic::And)) {
    return std::ranges::any_of(condition.args, rejects);
  }
  if (condition.is(Logic::Or)) {
    return std::ranges::all_of(condition.args, rejects);
  }
  if (const auto* subquery = condition.as<Subquery>();
      condition.is(Test::IsTrue) || (subquery != nullptr && subquery->kind == Subquery::Kind::Any)) {
    return rejects(condition.args.front());
  }
  // ALL is not like ANY here: over an empty array it is true whatever it compares.
  const auto* operation = condition.as<Operation>();
  if (condition.is(Test::IsNotNull) || condition.is(Test::IsFalse) ||
      (operation != nullptr && operation->form == Operation::Form::Any && operation->op->function->strict)) {
    return yields_null(condition.args.front(), is_null);
  }
  return yields_null(condition, is_null);
}

bool is_equality(const Expr& expr) {
  const auto* operation = expr.as<Operation>();
  return operation != nullptr && operation->op->comparison == Comparison::Equal && is_strict(expr);
}

const Expr* groupable_operand(const Expr& equality, int side) {
  const Operator& op = *equality.as<Operation>()->op;
  const db::Oid operand_type = side == 0 ? op.left_type : op.right_type;
  const Expr* operand = &equality.args.at(side);
  while (operand->is<Cast>() && operand->as<Cast>()->method == Cast::Method::Relabel &&
         compares_as(*operand->args.front().type, operand_type)) {
    operand = &operand->args.front();
  }
  const bool same_collation = operand->collation == equality.input_collation ||
                              (is_deterministic(operand->collation) && is_deterministic(equality.input_collation));
  const bool agrees =
      op.function->volatility == Volatility::Immutable && same_collation && compares_as(*operand->type, operand_type);
  return agrees ? operand : nullptr;
}

bool is_null_tested_by_field(const Type& type) { return type.base->kind == 'c' || type.base->oid == type_oid::kRecord; }

bool returns_set(const Expr& expr) {
  return contains(expr, [](const Expr& part) {
    const auto* operation = part.as<Operation>();
    return (part.is<Call>() && part.as<Call>()->function->returns_set) ||
           (operation != nullptr && operation->op->function->returns_set);
  });
}

bool has_set_returning_output(const Query& block) {
  return std::ranges::any_of(block.outputs, returns_set, &Output::expr) ||
         std::ranges::any_of(block.group_by, returns_set, &GroupKey::expr) ||
         std::ranges::any_of(block.distinct_on, returns_set) ||
         std::ranges::any_of(block.order_by, [](const SortKey& key) { return returns_set(*key.expr); }) ||
         std::ranges::any_of(block.windows, [](const Window& window) {
           return std::ranges::any_of(window.partition_by, returns_set) ||
                  std::ranges::any_of(window.order_by, [](const SortKey& key) { return returns_set(*key.expr); });
         });
}

bool has_at_most_one_row(const Query& block) {
  if (block.limit && !block.with_ties) {
    const auto* count = without_implicit_casts(*block.limit).as<Constant>();
    if (count != nullptr && (count->value == "0" || count->value == "1")) {
      return true;
    }
  }
  return block.group_by.empty() && block.grouping_sets.empty() && (block.from.empty() || is_aggregated(block)) &&
         !has_set_returning_output(block);
}

}  // namespace pgwhet::sql
