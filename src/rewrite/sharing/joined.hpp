#pragma once

#include <map>
#include <set>
#include <vector>

#include "sql/tree/query.hpp"

// Putting one relation in the place of several that a block joins.
namespace pgwhet::rewrite::sharing {

// The relations that no outer join encloses.
std::vector<const sql::Relation*> inner_joined(const sql::Query& block);

// At any depth, but for what only these conditions read.
std::set<sql::ColumnId> columns_read(const sql::Query& block, const std::set<const sql::Expr*>& ignored);

// They must be inner-joined. Their columns and conditions stay.
void erase_relations(sql::Query& block, const std::set<sql::RelationId>& old);

// The old relations must be inner-joined, and `positions` must say where the new one has each column that is read.
void replace_relations(sql::Query& block, const std::set<sql::RelationId>& old, const sql::Relation& replacement,
                       const std::map<sql::ColumnId, int>& positions);

// Whether it scans all of a table whose columns are stored, so that reading them for any row cannot fail.
bool scans_stored_table(const sql::Relation& relation);

}  // namespace pgwhet::rewrite::sharing
