#pragma once

#include <set>
#include <vector>

#include "sql/facts/facts.hpp"
#include "sql/tree/query.hpp"

// A primary key in GROUP BY stands for its table's other columns, but not from inside a derived table or a CTE.
namespace pgwhet::rewrite {

// The columns of these relations that GROUP BY has to gain when they move into one.
std::vector<sql::Expr> ungrouped_columns(const sql::Query& block, const std::set<sql::RelationId>& moved);

// Whether that splits no group. It may where a table has children, as the key does not span those.
sql::Proof groups_determine(const sql::Query& block, const std::vector<sql::Expr>& columns, const sql::Facts& facts);

void add_group_keys(sql::Query& block, std::vector<sql::Expr> columns);

}  // namespace pgwhet::rewrite
