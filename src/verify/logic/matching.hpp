#pragma once

#include <utility>
#include <vector>

#include "verify/logic/term.hpp"

// Guesses at what corresponds to what. A wrong guess costs only time, since the solver checks each.
namespace pgwhet::verify {

// How alike two terms look, from 0 to 1, by the functions and constants in them.
double resemblance(Term a, Term b);

// For each of b's variables, the position of one of a's. The likeliest few come first.
using Alignment = std::vector<std::size_t>;
std::vector<Alignment> likely_alignments(Term a, Term b);

// The pairs of totals, and of collections, that are worth comparing, the likeliest first.
std::vector<std::pair<Term, Term>> likely_equal_folds(const Terms& folds);

}  // namespace pgwhet::verify
