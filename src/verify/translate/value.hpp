#pragma once

#include <map>
#include <utility>
#include <vector>

#include "sql/tree/query.hpp"
#include "verify/logic/algebra.hpp"

namespace pgwhet::verify {

// A SQL value. Equal values can still be told apart, as 1.0 from 1.00 or 0 from -0. So `number` is what comparisons
// see, and `form` is the rest: the scale of a numeric, an unknown for other such types, and 0 for exact ones.
struct Value {
  Term number = nullptr;
  Term form = nullptr;
};

// A condition is true, false, or neither.
struct Truth {
  Term is_true = nullptr;
  Term is_false = nullptr;
};

// One case of the rows that a block works on, with the values in scope.
struct Row {
  Terms variables;
  Terms conditions;
  std::map<sql::ColumnId, Value> columns;
  std::vector<std::pair<const sql::Expr*, Value>> computed;  // Group keys, aggregates and window functions.
  const Row* outer = nullptr;

  [[nodiscard]] Open summand(Terms results = {}) const {
    return {.variables = variables, .conditions = conditions, .columns = std::move(results)};
  }
};
using Rows = std::vector<Row>;

// A bag has two columns for each value.
Terms columns_of(const std::vector<Value>& values);
std::vector<Value> values_of(const Terms& columns);

bool is_integer_type(const sql::Type& type);  // Also booleans, dates and timestamps.
bool is_exact_type(const sql::Type& type);    // Equal values are identical.
bool is_text_type(const sql::Type& type);
bool is_whole_number_type(const sql::Type& type);

Value choose(Algebra& algebra, Term condition, Value if_true, Value if_false);
Value null_unless(Algebra& algebra, Term condition, Value value);
Term all_present(Algebra& algebra, const std::vector<Value>& values);

// The result of an uninterpreted function.
Value unknown(Algebra& algebra, const std::string& name, const Terms& args, const sql::Type& type, bool nullable);

Value to_value(Algebra& algebra, Truth truth);
Truth to_truth(Algebra& algebra, Value value);

// False if the row's conditions plainly cannot hold.
bool simplify(Algebra& algebra, Row& row);

// The same row over variables of its own.
Row fresh_copy(Algebra& algebra, Row row);

}  // namespace pgwhet::verify
