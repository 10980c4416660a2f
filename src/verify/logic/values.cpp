// Makes values.

#include <algorithm>
#include <utility>

#include "verify/logic/algebra.hpp"

namespace pgwhet::verify {
namespace {

bool is_number(Term term, std::string_view text) { return term->op == Op::Number && term->name == text; }

}  // namespace

// Each number has one spelling, so that two of them are the same exactly when they are one term.
Term Algebra::number(std::string decimal) {
  if (decimal.find('.') != std::string::npos) {
    decimal.erase(decimal.find_last_not_of('0') + 1);
    decimal.resize(decimal.size() - (decimal.back() == '.' ? 1 : 0));
  }
  const bool integer = decimal.find('.') == std::string::npos;
  return make({.op = Op::Number, .integer = integer, .name = std::move(decimal)});
}

// The name is the origin, which only guides the matching of variables, and then what makes the variable unique.
Term Algebra::variable(const std::string& origin, bool integer) {
  return make({.op = Op::Variable,
               .integer = integer,
               .nullable = true,
               .name = origin + '\n' + std::to_string(nodes_.size())});
}

Term Algebra::apply(std::string name, Terms args, bool integer, bool nullable) {
  return make(
      {.op = Op::Apply, .integer = integer, .nullable = nullable, .name = std::move(name), .args = std::move(args)});
}

Term Algebra::add(Terms parts) {
  std::erase_if(parts, [](Term part) { return is_number(part, "0"); });
  if (parts.empty() || (parts.size() == 1 && !parts.front()->nullable)) {
    return parts.empty() ? number(0) : parts.front();
  }
  std::ranges::sort(parts, ById());
  const bool integer = std::ranges::all_of(parts, &Node::integer);
  return make({.op = Op::Add, .integer = integer, .args = std::move(parts)});
}

Term Algebra::multiply(Term a, Term b) {
  if (is_number(a, "1") || is_number(b, "1")) {
    return add({is_number(a, "1") ? b : a});
  }
  return make({.op = Op::Multiply,
               .integer = a->integer && b->integer,
               .args = {std::min(a, b, ById()), std::max(a, b, ById())}});
}

Term Algebra::quotient(Term dividend, std::int64_t divisor) {
  return make({.op = Op::Quotient, .integer = true, .args = {dividend, number(divisor)}});
}

Term Algebra::choose(Term condition, Term if_true, Term if_false) {
  if (condition->op == Op::True || if_true == if_false) {
    return if_true;
  }
  if (condition->op == Op::False) {
    return if_false;
  }
  return make({.op = Op::Choose,
               .integer = if_true->integer && if_false->integer,
               .nullable = if_true->nullable || if_false->nullable,
               .args = {condition, if_true, if_false}});
}

Term Algebra::lookup(const TableLaws& table, const TableLaws::Key& key, std::size_t position, const Terms& values) {
  return apply(key.lookup + std::to_string(position), values, table.identity.at(position)->integer, false);
}

}  // namespace pgwhet::verify
