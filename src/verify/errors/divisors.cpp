#include "verify/errors/divisors.hpp"

#include "sql/tree/build.hpp"

namespace pgwhet::verify::errors {

using namespace sql;

namespace {

bool is_integer(const Type& type) {
  return type.base->oid == type_oid::kInt2 || type.base->oid == type_oid::kInt4 || type.base->oid == type_oid::kInt8;
}

// Floats can overflow in a division, and underflow to zero in a cast.
bool is_exact_number(const Type& type) { return is_integer(type) || type.base->oid == type_oid::kNumeric; }

const Expr& unwidened(const Expr& expr) {
  const Expr* inner = &expr;
  while (inner->is<Cast>() && inner->as<Cast>()->spelling == CastSpelling::None && is_exact_number(*inner->type) &&
         is_integer(*inner->args.front().type)) {
    inner = &inner->args.front();
  }
  return *inner;
}

bool is_zero(const Expr& expr) {
  const auto* constant = unwidened(expr).as<Constant>();
  return constant != nullptr && constant->value && is_exact_number(*expr.type) &&
         constant->value->find_first_not_of("0.") == std::string::npos;
}

// The built-in operator of `x op 0`, else null.
const Operator* compared_with_zero(const Expr& expr, Operation::Form form) {
  const auto* operation = expr.as<Operation>();
  const bool fits = operation != nullptr && operation->form == form && operation->op->is_builtin() &&
                    expr.args.size() == 2 && is_zero(expr.args.back());
  return fits ? operation->op : nullptr;
}

}  // namespace

void Divisors::learn(Expansion& expansion, const Expr& condition, bool is_true, const Place& place) {
  if (condition.is(is_true ? Logic::And : Logic::Or)) {
    for (const Expr& part : condition.args) {
      learn(expansion, part, is_true, place);
    }
  } else if (const Operator* op = compared_with_zero(condition, Operation::Form::Plain)) {
    Term value = expansion.term(unwidened(condition.args.front()), place);
    if (op->name == (is_true ? ">" : "<=")) {
      positive.push_back(value);
    } else if (op->name == (is_true ? "<>" : "=")) {
      nonzero.push_back(value);
    }
  }
}

bool Divisors::make_safe(Expansion& expansion, const Expr& division, const Place& place) const {
  const auto* operation = division.as<Operation>();
  if (operation == nullptr || !operation->op->is_builtin() || operation->op->name != "/" ||
      !is_exact_number(*division.type)) {
    return false;
  }
  const Expr& divisor = unwidened(division.args.back());
  Term value = expansion.term(divisor, place);
  const bool is_nonzero = has(nonzero, value) || compared_with_zero(divisor, Operation::Form::NullIf) != nullptr;
  return has(positive, value) || (is_nonzero && !is_integer(*division.type));
}

}  // namespace pgwhet::verify::errors
