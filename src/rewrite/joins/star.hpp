#pragma once

#include <vector>

#include "sql/tree/query.hpp"

// Finds big tables and the small ones that they look values up in. Sizes are estimates, and so only choose a rewrite.
namespace pgwhet::rewrite {

// A table that an equality joins to the hub, by a key of its own or as one that is far smaller.
struct Lookup {
  sql::Relation* relation;
  int column;
  int hub_column;
  std::vector<const sql::Expr*> filters;
};

struct Star {
  sql::Query* block;
  sql::Relation* hub;
  std::vector<Lookup> lookups;
};

// Those whose hub may have this many rows, the biggest first. All of their tables are stored and inner-joined.
std::vector<Star> stars_of(sql::Query& statement, double least_rows);

// 0 where it is not known.
double estimated_rows(const sql::Relation& relation);
bool may_have_rows(const sql::Relation& relation, double rows);

// The relation that a condition reads, if it is only one.
std::optional<sql::RelationId> filtered_relation(const sql::Expr& condition);

// Whether a unique key is this column alone.
bool is_unique_column(const sql::Relation& relation, int column);

// Whether a filter sets a unique column equal to one value.
bool picks_one_row(const sql::Relation& relation, const std::vector<const sql::Expr*>& filters);

}  // namespace pgwhet::rewrite
