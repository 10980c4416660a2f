#pragma once

#include <functional>
#include <map>
#include <vector>

#include "rewrite/subqueries/correlation.hpp"

// Finds a subquery's relations and conditions again in another block.
namespace pgwhet::rewrite::subqueries {

// From each relation of one block to one of another that reads the same rows.
using Pairing = std::map<sql::RelationId, sql::RelationId>;

bool same_source(const sql::Relation& a, const sql::Relation& b);

// Tries ways to give each relation of `inner` a partner of its own, until one is accepted. `inner` must have no CTE
// and no outer join.
bool find_pairing(const sql::Query& inner, const sql::Query& outer, const std::function<bool(const Pairing&)>& accept);

sql::Expr translated(sql::Expr expr, const Pairing& pairing);

// The operands of a comparison may be either way round. Null if the condition is not in the list.
const sql::Expr* find_condition(const std::vector<const sql::Expr*>& list, const sql::Expr& condition);
bool same_conditions(const std::vector<sql::Expr>& a, const std::vector<sql::Expr>& b);

// Whether the link compares the key with the same value of the partner row.
bool compares_partners(const Link& link, const Pairing& pairing);

// Whether an outer join can put NULLs in place of the relation's row.
bool is_null_extended(const sql::Query& block, sql::RelationId relation);

}  // namespace pgwhet::rewrite::subqueries
