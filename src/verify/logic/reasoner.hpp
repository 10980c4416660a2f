#pragma once

#include <map>
#include <optional>
#include <utility>

#include "verify/logic/algebra.hpp"
#include "verify/logic/smt.hpp"

namespace pgwhet::verify {

// A proof is the assumptions that it needed. Failing to find one says nothing.
using Proof = std::optional<Terms>;

// Proves formulas, and that bags and totals are equal, for all databases that obey the algebra's table laws.
class Reasoner {
 public:
  explicit Reasoner(Algebra& algebra) : algebra_(&algebra), smt_(algebra) {}

  // validity.cpp
  Proof valid(Term formula, const Terms& assumptions = {});

  // sums.cpp
  Proof same_bags(const Bag& a, const Bag& b, const Terms& assumptions = {});
  Proof same_totals(const Bag& a, const Bag& b, const Terms& assumptions = {});

 private:
  class Refutation;
  class SumComparison;

  Algebra* algebra_;
  SmtContext smt_;
  int nesting_ = 0;
  std::map<std::pair<Term, Term>, Terms> equal_folds_;  // With the assumptions under which each was shown.
  std::map<std::pair<Term, Term>, int> failures_;
};

}  // namespace pgwhet::verify
