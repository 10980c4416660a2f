#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sql/bind/symbols.hpp"
#include "sql/facts/facts.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/query.hpp"

// Edits that rules of several groups make. None checks that it keeps the meaning.
namespace pgwhet::rewrite {

// At any depth. `value_of` gets a column's index.
using ColumnValues = std::function<sql::Expr(int)>;
void replace_columns(sql::Expr& expr, sql::RelationId relation, const ColumnValues& value_of);
void replace_columns(sql::Query& query, sql::RelationId relation, const ColumnValues& value_of);

// Makes the columns of one relation those of another that has the same ones.
void redirect_columns(sql::Expr& expr, sql::RelationId from, sql::RelationId to);
void redirect_columns(sql::Query& query, sql::RelationId from, sql::RelationId to);

// Replaces each part that is the same as `old`, without entering subqueries.
void replace_same(sql::Expr& expr, const sql::Expr& old, const sql::Expr& replacement);

// With new ids for all that is declared inside, so that it can stand beside its original.
sql::Query fresh_copy(sql::Query query, sql::IdSource& ids);
sql::Expr fresh_copy(sql::Expr expr, sql::IdSource& ids);

// Turns the inner joins that no outer join encloses into a FROM list and conditions in WHERE.
void flatten_inner_joins(sql::Query& block);

// Joins the FROM items into one, so that a further join's ON can see them all. There must be at least one.
sql::FromItem take_joined_from(sql::Query& block);

// The position of the output that is `value`, which is added under a free name if there is none.
int expose(sql::Query& block, sql::Expr value, const std::string& wish);

// An implicit cast at the top of an expression would be lost where that stands alone, so this spells it out.
sql::Expr standing_alone(sql::Expr expr);

// SELECT each column FROM relation
sql::Query select_from(sql::Relation relation);

sql::Relation scan_of(const sql::Cte& cte, std::string alias, sql::RelationId id);

// The branches must agree on the types of their outputs, modifiers and collations included.
sql::Query make_set_operation(sql::SetOperation operation, sql::RelationId id);

sql::Expr make_exists(sql::Query query, sql::Symbols& symbols);
sql::Expr make_scalar_subquery(sql::Query query);

}  // namespace pgwhet::rewrite
