#pragma once

#include <functional>

#include "sql/tree/query.hpp"

// What an expression's own shape tells about it. Every answer errs on the side of knowing less.
namespace pgwhet::sql {

using ExprTest = std::function<bool(const Expr&)>;

// Whether the expression is NULL, and whether the condition is not true, if all that `is_null` matches is NULL.
bool yields_null(const Expr& expr, const ExprTest& is_null);
bool rejects_null(const Expr& condition, const ExprTest& is_null);

// Whether it is a strict `a = b` from a default B-tree family, and so NULL only for a NULL operand.
bool is_equality(const Expr& expr);

// For an equality: whether two values of one operand are equal to the same thing exactly when GROUP BY and unique
// keys would take them for one value. That fails where the comparison depends on the time zone or on another
// collation. Gives the operand without casts that change nothing, or null.
const Expr* groupable_operand(const Expr& equality, int side);

bool is_null_tested_by_field(const Type& type);

// Whether it returns a set, outside subqueries.
bool returns_set(const Expr& expr);
bool has_set_returning_output(const Query& block);

bool has_at_most_one_row(const Query& block);

// Whether this one node can raise an error for some rows and not for others. Overflow of numeric values, counts and
// sums is left out of account, as are resource limits.
bool is_fallible(const Expr& node);

// Whether an aggregate is a built-in one that never fails and gives NULL for no rows, or for count, 0.
bool is_plain_aggregate(const Expr& aggregate);

// Whether an aggregate's result can depend on the order in which it meets its rows.
bool depends_on_row_order(const Expr& aggregate);

}  // namespace pgwhet::sql
