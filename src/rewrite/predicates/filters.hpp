#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "rewrite/rule.hpp"

// The walk that finds the filters of a statement and puts better ones in their place.
namespace pgwhet::rewrite::predicates {

// A condition in WHERE or ON under nothing but AND and OR, so that NULL and false are one to it.
struct Filter {
  Subject& subject;
  const sql::Expr& test;
  std::span<const sql::Expr> beside;  // The conjuncts that it is one of, if any.
  sql::Constraints& relies_on;
};

struct Improvement {
  sql::Expr condition;
  bool exact = false;  // It takes the filter's place. Otherwise it follows from the filter, and joins it.
};
using Improved = std::optional<Improvement>;

Improved instead(std::optional<sql::Expr> condition);
Improved besides(std::optional<sql::Expr> condition);

// One match for each block, which improves all of its filters.
std::vector<Match> improve_filters(Subject& subject, std::string_view cause, Improved (*improve)(const Filter&));

// WHERE and each ON, but for that of a FULL JOIN, which the server runs only in certain forms.
std::vector<std::vector<sql::Expr>*> filter_lists(sql::Query& block);

// `operand how value`, by a built-in operator.
struct Compared {
  const sql::Expr& operand;
  sql::Comparison how;
  const sql::Expr& value;
  const sql::Expr& test;
};

// Both ways to read a comparison; none for anything else.
std::vector<Compared> readings(const sql::Expr& test);

// Whether two conditions are the same, or one comparison written both ways.
bool same_test(const sql::Expr& a, const sql::Expr& b);

// Whether it is `x = ANY (array)` by a built-in operator, and the items if the array is written out.
bool is_membership(const sql::Expr& test);
std::span<const sql::Expr> listed_values(const sql::Expr& test);

// Tries both readings of a comparison other than <>, or each item of a short IN list.
Improved improve_comparison(const Filter& filter, Improved (*improve)(const Filter&, const Compared&));

// The operands of an AND or an OR, or else the condition alone.
std::span<const sql::Expr> operands_of(const sql::Expr& condition, sql::Logic connective);

// (condition) IS NOT TRUE, or a plainer test that says the same.
sql::Expr not_true(sql::Expr condition, sql::Symbols& symbols);

std::string_view symbol_of(sql::Comparison how);
bool bounds_below(sql::Comparison how);  // > >= =
bool bounds_above(sql::Comparison how);  // < <= =

}  // namespace pgwhet::rewrite::predicates
