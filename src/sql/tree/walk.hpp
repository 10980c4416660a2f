#pragma once

#include <functional>
#include <set>
#include <vector>

#include "sql/tree/query.hpp"

// Ways through a tree. Each has a form that reads and a form that edits.
namespace pgwhet::sql {

// An expression's direct parts: arguments, aggregate order and filter. Not the inside of a subquery.
void for_each_child(const Expr& expr, const std::function<void(const Expr&)>& visit);
void for_each_child(Expr& expr, const std::function<void(Expr&)>& visit);

// Whether it or a part matches, without entering subqueries.
bool contains(const Expr& expr, const std::function<bool(const Expr&)>& matches);

// The top expression of each of one block's clauses, those in its FROM list included.
void for_each_clause(const Query& block, const std::function<void(const Expr&)>& visit);
void for_each_clause(Query& block, const std::function<void(Expr&)>& visit);
void for_each_clause(const FromItem& item, const std::function<void(const Expr&)>& visit);

// One block's relations, from left to right through its joins.
std::vector<const Relation*> relations_of(const Query& block);
std::vector<Relation*> relations_of(Query& block);
std::vector<const Relation*> relations_of(const FromItem& item);

// The blocks directly inside one: CTEs, derived tables, branches and subqueries.
void for_each_child_block(const Query& block, const std::function<void(const Query&)>& visit);
void for_each_child_block(Query& block, const std::function<void(Query&)>& visit);

// The block and all blocks inside it, parents first. The order is the same for a copy.
std::vector<const Query*> all_blocks(const Query& root);
std::vector<Query*> all_blocks(Query& root);

// Every expression at any depth, subqueries included, parts before the whole. A replacement is not visited.
void for_each_expr(const Expr& root, const std::function<void(const Expr&)>& visit);
void for_each_expr(Expr& root, const std::function<void(Expr&)>& visit);
void for_each_expr(const Query& root, const std::function<void(const Expr&)>& visit);
void for_each_expr(Query& root, const std::function<void(Expr&)>& visit);

// The relations whose columns are used inside but which are declared outside.
std::set<RelationId> free_relations(const Expr& expr);
std::set<RelationId> free_relations(const Query& query);

}  // namespace pgwhet::sql
