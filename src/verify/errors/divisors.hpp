#pragma once

#include "verify/errors/expansion.hpp"

// Divisions that a guard makes harmless, whichever rows they meet.
namespace pgwhet::verify::errors {

struct Divisors {
  Terms nonzero;   // Or NULL.
  Terms positive;  // The same. Only these keep the smallest integer from overflowing.

  // Takes in what follows from a condition being true, or not being true.
  void learn(Expansion& expansion, const sql::Expr& condition, bool is_true, const Place& place);

  [[nodiscard]] bool make_safe(Expansion& expansion, const sql::Expr& division, const Place& place) const;
};

}  // namespace pgwhet::verify::errors
