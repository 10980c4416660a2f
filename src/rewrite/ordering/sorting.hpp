#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "rewrite/rule.hpp"

// What the rules of this group ask about limits, sort keys and indexes.
namespace pgwhet::rewrite::ordering {

std::vector<Match> match_each_block(Subject& subject, std::optional<Match> (*match)(Subject&, sql::Query&));

bool is_integer(const sql::Expr& value);
std::optional<std::int64_t> integer_literal(const sql::Expr& value);

// Whether the block has ORDER BY and a LIMIT that can be repeated in another block, and no window, grouping set or
// set-returning output.
bool is_top_n(const sql::Query& block);

// Whether it has no grouping, DISTINCT or set operation.
bool keeps_each_row(const sql::Query& block);

// LIMIT plus OFFSET of such a block. It cannot overflow, and is NULL if the limit is.
std::optional<sql::Expr> rows_needed(Subject& subject, const sql::Query& block);

// Spells out the types that parameters and untyped literals took from their old place.
sql::Expr with_types_spelled(sql::Expr value);

// The ordinary column that a value is, but for implicit casts that change nothing; null otherwise.
const sql::Expr* bare_column(const sql::Expr& value);
sql::ColumnId id_of(const sql::Expr& column);

// Without casts that keep both the order and the ties.
const sql::Expr& without_widening(const sql::Expr& value);

// `key`'s direction for another value. Nothing unless both use their type's default order.
std::optional<sql::SortKey> sorted_like(Subject& subject, const sql::SortKey& key, const sql::Expr& value);
bool has_default_order(const sql::SortKey& key);

// Adds the key unless it is a constant or the order has its value already.
void add_sort_key(std::vector<sql::SortKey>& order, sql::SortKey key);

// Whether the keys read just this relation, and are safe to compute for any of its rows.
bool sorts_only(const sql::Facts& facts, const std::vector<sql::SortKey>& order, sql::RelationId relation);

bool calls_builtin(const sql::Expr& value, std::string_view name);

// What a block's aggregates ask for, if all are min or max of one column.
struct Extremes {
  const sql::Expr* column = nullptr;
  bool least = false;
  bool greatest = false;
};
std::optional<Extremes> extremes_of(const sql::Query& block);

// The relation's columns that the conditions hold to one value for any one row of the other relations.
std::set<int> pinned_columns(sql::RelationId relation, const std::vector<sql::Expr>& conditions);

// `keys` in the order of a B-tree index that starts with them and goes on with `next`, if that is given. Pinned
// columns may come anywhere in between.
std::optional<std::vector<int>> index_order(const sql::Relation& relation, const std::set<int>& pinned,
                                            const std::set<int>& keys, std::optional<int> next = std::nullopt);

// Whether some B-tree index has the column behind this value, or may have the expression.
bool is_indexed(const sql::Facts& facts, const sql::Expr& value);

// A stored table that is known to have too few rows for any of these rules to pay.
bool is_small(const sql::Relation& relation);

// The columns of a stored table's unique key that are never NULL; empty if it has none.
std::vector<sql::Expr> row_key(const sql::Facts& facts, const sql::Relation& relation, sql::Constraints& relies_on);

// Whether a derived table can supply the columns that the block uses. It has no whole row or system column, and would
// compute a fallible column of a view before the block's CASE could guard it.
bool fits_derived_table(const sql::Facts& facts, const sql::Query& block, sql::RelationId relation);

}  // namespace pgwhet::rewrite::ordering
