#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

// The prover's language. A value is NULL or a real number, and every SQL type is embedded in the reals by its order.
// Formulas have two truth values. A bag of rows is a list of summands, each "for all x where c(x), the row r(x)".
namespace pgwhet::verify {

enum class Op : std::uint8_t {
  // Values. Arithmetic and Less read NULL as 0, so whoever builds them tests for NULL first.
  Null,
  Number,
  Symbol,  // A constant that differs from every other Symbol, in an unknown order.
  Variable,
  Apply,  // An uninterpreted function.
  Add,
  Multiply,  // Interpreted only for integers, since a numeric can be NaN.
  Quotient,  // Of integers, rounded down, by a positive Number.
  Choose,    // A condition and two values.
  // Values over summands.
  Total,     // Of each summand's one column.
  Least,     // Meaningful only if there is a row.
  Greatest,  // Likewise.
  Collect,   // A code for the whole bag.
  // Formulas, with Not only on those after it.
  True,
  False,
  And,
  Or,
  Not,
  IsNull,
  Same,  // IS NOT DISTINCT FROM
  Less,
  Member,  // The named table has the row that the arguments identify.
  Exists,
  // The condition, then the columns.
  Summand,
};

// Equal terms are one object, up to the names of bound variables, so pointers compare by structure.
struct Node {
  Op op = Op::Null;
  bool integer = false;
  bool nullable = false;
  std::string name;
  std::vector<const Node*> args;
  std::vector<const Node*> bound;  // Of Exists and Summand.

  // Derived.
  std::uint32_t id = 0;
  int depth = 0;
  int binder_depth = 0;
  std::vector<const Node*> free;  // Variables, by id.
};

using Term = const Node*;
using Terms = std::vector<Term>;
using Bag = Terms;  // Of summands.

struct ById {
  bool operator()(Term a, Term b) const { return a->id < b->id; }
};

// A summand or Exists, taken apart over variables of its own.
struct Open {
  Terms variables;
  Terms conditions;
  Terms columns;
};

std::string origin_of(Term variable);
bool mentions(Term term, Term variable);
bool mentions_any(Term term, const Terms& variables);
Terms conjuncts_of(Term formula);
std::optional<std::int64_t> small_number(Term term);  // If it is a whole Number that fits.

// The proof attempt ends without a verdict. what() completes "not proved: ...".
struct GiveUp : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace pgwhet::verify
