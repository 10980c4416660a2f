#include "verify/translate/value.hpp"

#include <algorithm>
#include <initializer_list>

namespace pgwhet::verify {

using namespace sql;

namespace {

bool is_among(const Type& type, std::initializer_list<db::Oid> oids) {
  return std::ranges::find(oids, type.base->oid) != oids.end();
}

// The modifier of numeric(p, s) holds s in its low 11 bits, with a sign.
std::optional<int> fixed_scale(const Type& type) {
  const int typmod = type.base->typmod;
  if (type.base->oid != type_oid::kNumeric || typmod < 0) {
    return std::nullopt;
  }
  constexpr unsigned kScaleBits = 0x7FF;
  constexpr unsigned kSignBit = 0x400;
  const unsigned scale = static_cast<unsigned>(typmod - 4) & kScaleBits;
  return (scale & kSignBit) != 0 ? 0 : static_cast<int>(scale);
}

std::vector<Value*> cells_of(Row& row) {
  std::vector<Value*> cells;
  cells.reserve(row.columns.size() + row.computed.size());
  for (auto& [id, value] : row.columns) {
    cells.push_back(&value);
  }
  for (auto& [expr, value] : row.computed) {
    cells.push_back(&value);
  }
  return cells;
}

// Lets `edit` work on the row as a summand whose columns are all of its values.
template <typename Edit>
void edit_as_summand(Row& row, const Edit& edit) {
  const std::vector<Value*> cells = cells_of(row);
  Open summand = row.summand();
  for (const Value* cell : cells) {
    summand.columns.insert(summand.columns.end(), {cell->number, cell->form});
  }
  edit(summand);
  row.variables = std::move(summand.variables);
  row.conditions = std::move(summand.conditions);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    *cells[i] = {.number = summand.columns[2 * i], .form = summand.columns[2 * i + 1]};
  }
}

}  // namespace

Terms columns_of(const std::vector<Value>& values) {
  Terms columns;
  for (const Value& value : values) {
    columns.insert(columns.end(), {value.number, value.form});
  }
  return columns;
}

std::vector<Value> values_of(const Terms& columns) {
  std::vector<Value> values;
  for (std::size_t i = 0; i + 1 < columns.size(); i += 2) {
    values.push_back({.number = columns[i], .form = columns[i + 1]});
  }
  return values;
}

bool is_whole_number_type(const Type& type) {
  return is_among(type, {type_oid::kInt2, type_oid::kInt4, type_oid::kInt8});
}
bool is_text_type(const Type& type) { return is_among(type, {type_oid::kText, type_oid::kVarchar}); }

bool is_integer_type(const Type& type) {
  return is_whole_number_type(type) ||
         is_among(type, {type_oid::kBool, type_oid::kDate, type_oid::kTimestamp, type_oid::kTimestampTz});
}

bool is_exact_type(const Type& type) {
  return is_integer_type(type) || is_text_type(type) || type.base->kind == 'e' ||
         (type.base->is_builtin() &&
          (type.base->name == "uuid" || type.base->name == "bytea" || type.base->name == "time"));
}

// The form of a NULL means nothing, so it need not vary.
Value choose(Algebra& algebra, Term condition, Value if_true, Value if_false) {
  if (if_true.number->op == Op::Null) {
    if_true.form = if_false.form;
  } else if (if_false.number->op == Op::Null) {
    if_false.form = if_true.form;
  }
  return {.number = algebra.choose(condition, if_true.number, if_false.number),
          .form = algebra.choose(condition, if_true.form, if_false.form)};
}

Value null_unless(Algebra& algebra, Term condition, Value value) {
  return {.number = algebra.choose(condition, value.number, algebra.null()), .form = value.form};
}

Term all_present(Algebra& algebra, const std::vector<Value>& values) {
  Terms tests(values.size());
  std::ranges::transform(values, tests.begin(), [&](const Value& value) { return algebra.not_null(value.number); });
  return algebra.all(tests);
}

Value unknown(Algebra& algebra, const std::string& name, const Terms& args, const Type& type, bool nullable) {
  const Term number = algebra.apply(name, args, is_integer_type(type), nullable);
  if (type.base->oid == type_oid::kBool) {
    return to_value(algebra, to_truth(algebra, {.number = number}));
  }
  if (const std::optional<int> scale = fixed_scale(type); scale || is_exact_type(type)) {
    return {.number = number, .form = algebra.number(scale.value_or(0))};
  }
  const bool padded = type.base->oid == type_oid::kBpchar && type.base->typmod >= 0;
  return {.number = number,
          .form = padded ? algebra.number(type.base->typmod) : algebra.apply("form of " + name, args, true, false)};
}

Value to_value(Algebra& algebra, Truth truth) {
  const bool two_valued = truth.is_false == algebra.negate(truth.is_true);
  const Term otherwise =
      two_valued ? algebra.number(0) : algebra.choose(truth.is_false, algebra.number(0), algebra.null());
  return {.number = algebra.choose(truth.is_true, algebra.number(1), otherwise), .form = algebra.number(0)};
}

Truth to_truth(Algebra& algebra, Value value) {
  const Term is_true = algebra.same(value.number, algebra.number(1));
  return {.is_true = is_true, .is_false = algebra.all({algebra.not_null(value.number), algebra.negate(is_true)})};
}

bool simplify(Algebra& algebra, Row& row) {
  bool possible = false;
  edit_as_summand(row, [&](Open& summand) { possible = algebra.simplify(summand); });
  return possible;
}

Row fresh_copy(Algebra& algebra, Row row) {
  edit_as_summand(row, [&](Open& summand) {
    Terms fresh;
    for (const Term variable : summand.variables) {
      fresh.push_back(algebra.variable(origin_of(variable), variable->integer));
    }
    algebra.substitute(summand, summand.variables, fresh);
    summand.variables = std::move(fresh);
  });
  return row;
}

}  // namespace pgwhet::verify
