#pragma once

#include <set>
#include <vector>

#include "verify/logic/algebra.hpp"
#include "verify/logic/smt.hpp"

namespace pgwhet::verify {

// What a solver has been told of so far.
struct Ground {
  Terms rows;  // Member atoms.
  Terms variables;
};

// A few lists of values for the variables of an Exists, under which the current model may make its body true. None is
// in `tried`, and each is added to it.
std::vector<Terms> find_instances(Algebra& algebra, Smt& model, Term claim, const Ground& ground,
                                  std::set<Terms>& tried);

}  // namespace pgwhet::verify
