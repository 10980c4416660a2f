// Makes formulas, in negation normal form.

#include <algorithm>
#include <utility>

#include "verify/logic/algebra.hpp"

namespace pgwhet::verify {
namespace {

bool is_literal(Term value) { return value->op == Op::Null || value->op == Op::Number || value->op == Op::Symbol; }

// A choice with a literal among its results, as SQL's truth values and the NULLs of strict functions are.
bool ends_in_literal(Term value) {
  return value->op == Op::Choose && (is_literal(value->args[1]) || is_literal(value->args[2]));
}

}  // namespace

Term Algebra::connect(Op connective, const Terms& formulas) {
  const bool is_and = connective == Op::And;
  Terms parts;
  for (const Term formula : formulas) {
    if (formula->op == (is_and ? Op::False : Op::True)) {
      return formula;
    }
    if (formula->op == connective) {
      parts.insert(parts.end(), formula->args.begin(), formula->args.end());
    } else if (formula->op != (is_and ? Op::True : Op::False)) {
      parts.push_back(formula);
    }
  }
  std::ranges::sort(parts, ById());
  parts.erase(std::ranges::unique(parts).begin(), parts.end());
  if (parts.size() <= 1) {
    return parts.empty() ? truth(is_and) : parts.front();
  }
  if (std::ranges::any_of(parts, [&](Term part) {
        return part->op == Op::Not && std::ranges::binary_search(parts, part->args.front(), ById());
      })) {
    return truth(!is_and);
  }
  const Term factored = is_and ? nullptr : factor_common_conjuncts(parts);
  return factored != nullptr ? factored : make({.op = connective, .args = std::move(parts)});
}

// (a AND b) OR (a AND c) shows its `a`, which may be the equality that determines a variable. Null if there is none.
Term Algebra::factor_common_conjuncts(const Terms& alternatives) {
  Terms common = conjuncts_of(alternatives.front());
  for (const Term alternative : alternatives) {
    const Terms own = conjuncts_of(alternative);
    std::erase_if(common, [&](Term conjunct) { return !std::ranges::binary_search(own, conjunct, ById()); });
    if (common.empty()) {
      return nullptr;
    }
  }
  Terms rests;
  for (const Term alternative : alternatives) {
    Terms rest = conjuncts_of(alternative);
    std::erase_if(rest, [&](Term conjunct) { return std::ranges::binary_search(common, conjunct, ById()); });
    rests.push_back(all(rest));
  }
  common.push_back(any(rests));
  return all(common);
}

Term Algebra::negate(Term formula) {
  switch (formula->op) {
    case Op::True:
    case Op::False:
      return truth(formula->op == Op::False);
    case Op::Not:
      return formula->args.front();
    case Op::And:
    case Op::Or: {
      if (const auto known = negations_.find(formula); known != negations_.end()) {
        return known->second;
      }
      Terms parts = formula->args;
      std::ranges::transform(parts, parts.begin(), [this](Term part) { return negate(part); });
      return negations_[formula] = connect(formula->op == Op::And ? Op::Or : Op::And, parts);
    }
    default:
      return make({.op = Op::Not, .args = {formula}});
  }
}

Term Algebra::branch(Term condition, Term if_true, Term if_false) {
  if (if_true->op == Op::True || if_false->op == Op::True) {
    return if_true->op == Op::True ? any({condition, if_false}) : implies(condition, if_true);
  }
  return if_true == if_false ? if_true : any({all({condition, if_true}), all({negate(condition), if_false})});
}

Term Algebra::is_null(Term value) {
  if (!value->nullable || value->op == Op::Null) {
    return truth(value->nullable);
  }
  if (value->op != Op::Choose) {
    return make({.op = Op::IsNull, .args = {value}});
  }
  if (const auto known = null_tests_.find(value); known != null_tests_.end()) {
    return known->second;
  }
  return null_tests_[value] = branch(value->args[0], is_null(value->args[1]), is_null(value->args[2]));
}

Term Algebra::same(Term a, Term b) {
  if (a == b) {
    return truth(true);
  }
  if (a->op == Op::Null || b->op == Op::Null) {
    return is_null(a->op == Op::Null ? b : a);
  }
  if (is_literal(a) && a->op == b->op) {
    return truth(false);
  }
  if (is_literal(a) && ends_in_literal(b)) {
    std::swap(a, b);
  }
  if (ends_in_literal(a) && is_literal(b)) {
    return branch(a->args[0], same(a->args[1], b), same(a->args[2], b));
  }
  return make({.op = Op::Same, .args = {std::min(a, b, ById()), std::max(a, b, ById())}});
}

Term Algebra::same(const Terms& a, const Terms& b) {
  Terms pairs(a.size());
  std::ranges::transform(a, b, pairs.begin(), [this](Term x, Term y) { return same(x, y); });
  return all(pairs);
}

Term Algebra::less(Term a, Term b) { return a == b ? truth(false) : make({.op = Op::Less, .args = {a, b}}); }

}  // namespace pgwhet::verify
