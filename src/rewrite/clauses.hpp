#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "sql/facts/facts.hpp"
#include "sql/tree/query.hpp"

// Ways to look at a block that several rules share.
namespace pgwhet::rewrite {

// The block's lists of conjuncts: WHERE, each ON, and HAVING.
std::vector<std::vector<sql::Expr>*> condition_lists(sql::Query& block);

// Whether a clause that is in none of those lists may fail. The planner tests conditions on whichever rows it likes,
// but computes values only for the rows and columns that are asked for.
bool values_may_fail(sql::Query& block, const sql::Facts& facts);

// Calls `visit` for an expression and its parts, without entering subqueries. Returning false skips a node's parts.
void descend(sql::Expr& expr, const std::function<bool(sql::Expr&)>& visit);

// Restores flat ANDs and lists of conjuncts after a part was replaced by an AND.
void flatten_logic(sql::Query& block);

// Has every column printed with its relation, as suits a condition between two blocks.
void qualify_columns(sql::Expr& expr);

// Whether the server computes the CTE by itself, given how many scans read it.
bool is_materialized(const sql::Cte& cte, int scans);

bool intersects(const std::set<sql::RelationId>& a, const std::set<sql::RelationId>& b);
std::set<sql::RelationId> relation_ids(const sql::Query& block);

// A name for a new relation or CTE that hides nothing in the statement.
std::string unused_name(const sql::Query& statement, const std::string& wish);

}  // namespace pgwhet::rewrite
