#pragma once

#include <optional>
#include <set>
#include <vector>

#include "sql/facts/expressions.hpp"
#include "sql/tree/query.hpp"

// Reading and editing a block's FROM list, whether it is written with commas or with JOIN.
namespace pgwhet::rewrite {

// Every relation and join, parents first.
std::vector<sql::FromItem*> from_items(sql::Query& block);

// The relations that no outer join fills with NULLs.
std::vector<sql::Relation*> inner_relations(sql::Query& block);

// The lists that hold sql::row_conditions, with WHERE last.
std::vector<std::vector<sql::Expr>*> row_condition_lists(sql::Query& block);

// Takes the row conditions that match out of the block.
std::vector<sql::Expr> take_conditions(sql::Query& block, const sql::ExprTest& matches);

// Whether an inner relation can leave FROM, if what read it then reads `heir`: nothing is LATERAL, and each outer join
// around it is also around the heir.
bool can_stand_in(sql::Query& block, sql::RelationId gone, sql::RelationId heir);

// Takes out a relation for which can_stand_in holds. Conditions that lose their place move to WHERE.
sql::Relation take_relation(sql::Query& block, sql::RelationId gone, sql::RelationId heir);

// The two sides of a LEFT or RIGHT JOIN.
struct OuterJoin {
  sql::FromItem* item;
  sql::FromItem* preserved;
  sql::FromItem* nullable;
  std::vector<sql::Expr>* on;
};
std::vector<OuterJoin> outer_joins(sql::Query& block);

// How often the block reads the nullable side, apart from that join itself.
int uses_above(const sql::Query& block, const OuterJoin& join);

// Leaves only the preserved side.
void drop_nullable_side(const OuterJoin& join);

// How many references to these relations there are, at any depth.
int count_uses(const sql::Query& block, const std::set<sql::RelationId>& relations);

// After columns were replaced: drops the conditions and keys that now repeat, and spellings that no longer fit.
void tidy_block(sql::Query& block);

}  // namespace pgwhet::rewrite
