#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "rewrite/rule.hpp"

// What the rules for filters ask of the two sides of a comparison.
namespace pgwhet::rewrite::predicates {

bool has_type(const sql::Expr& expr, std::initializer_list<db::Oid> types);
bool is_integer(const sql::Expr& expr);
bool is_string(const sql::Expr& expr);  // text or varchar
bool compares_by_bytes(const sql::Expr& test);

// Whether it is a call of such a built-in function, with its arguments in order, or such a built-in operator.
bool calls(const sql::Expr& expr, std::initializer_list<std::string_view> names);

// Without the casts that change no value, such as from a domain or from varchar to text.
const sql::Expr& unlabelled(const sql::Expr& expr);

// The text of a constant that is not NULL.
std::optional<std::string_view> text_of(const sql::Expr& expr);

// The value of a constant that is a whole number of at most 15 digits, which a float8 holds exactly.
std::optional<std::int64_t> integer_of(const sql::Expr& expr);

// A constant or a parameter, perhaps cast.
bool is_given(const sql::Expr& expr);

// Whether it has one value for the whole statement, and no subquery.
bool is_fixed(const sql::Expr& expr);

// Spelled so that it keeps its type wherever it stands.
sql::Expr typed(sql::Expr expr);

// As Facts::may_fail, but for the fixed parts, which the planner is free to evaluate beforehand.
bool may_fail_on_rows(const sql::Expr& expr, const sql::Facts& facts);

// Whether it is a column, and not one of a table that is known to be small. It may choose a rewrite.
bool is_worth_filtering(const sql::Expr& column, const sql::Facts& facts);

// Whether such an index has the column, or may have it unseen, as under a view. It may choose a rewrite.
bool is_indexed(const sql::Expr& column, const sql::Facts& facts, std::string_view method = "btree");

// Whether the value may be evaluated again, ahead of the column's rows, and a search by it may pay.
bool can_search(const sql::Expr& column, const sql::Expr& value, const sql::Facts& facts);

// `operand IN (values)` or NOT IN, in time linear in their number. The caller checks which operator that binds to.
std::optional<sql::Expr> make_list(Subject& subject, const sql::Expr& operand, std::vector<sql::Expr> values,
                                   bool negated = false);

}  // namespace pgwhet::rewrite::predicates
