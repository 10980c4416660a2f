#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sql/bind/symbols.hpp"
#include "sql/tree/query.hpp"

// Comparing and combining the conditions of several readers of the same rows.
namespace pgwhet::rewrite::sharing {

using Conjunction = std::vector<sql::Expr>;

// Equal for two conditions that differ at most in the order of the operands of a comparison, an AND or an OR.
std::string condition_key(const sql::Expr& condition);
std::set<std::string> condition_keys(const Conjunction& conditions);

// (common AND rests[0]) OR (common AND rests[1]) OR ...
struct Factored {
  explicit Factored(const std::vector<Conjunction>& alternatives);

  // What a row meets if it meets any alternative.
  [[nodiscard]] Conjunction any() const;

  Conjunction common;
  std::vector<Conjunction> rests;
};

// Whether a row passes, for =, <> and IN between constants.
std::optional<bool> constant_truth(const sql::Expr& condition);

// Whether it gives the same for all values of its columns that GROUP BY takes for one, as 1.0 and 1.00.
bool sees_only_equality(const sql::Expr& condition);

// Whether it can be tested on any row, twice: nothing in it may fail, and it has no subquery or system column.
// What defines its columns is not looked at.
bool is_harmless(const sql::Expr& condition);

// Whether it is an equality whose two sides read different relations.
bool is_join_equality(const sql::Expr& condition);

// Removes conjuncts from WHERE and ON, given their addresses.
void erase_conditions(sql::Query& statement, const std::set<const sql::Expr*>& conditions, sql::Symbols& symbols);

}  // namespace pgwhet::rewrite::sharing
