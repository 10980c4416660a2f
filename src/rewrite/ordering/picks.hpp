#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rewrite/ordering/join_spine.hpp"
#include "rewrite/ordering/sorting.hpp"

// Reading just the first rows of a table in some order, in place of all of them.
namespace pgwhet::rewrite::ordering {

struct Pick {
  std::vector<sql::Expr> conditions;
  std::vector<sql::SortKey> order;
  sql::Expr limit;
  bool with_ties = false;
};

// Rows that hold the extremes. At least one row is picked if there is any, even if the column is always NULL.
std::optional<std::vector<Pick>> pick_extremes(Subject& subject, const Extremes& extremes, bool nullable);

// The UNION ALL of each pick from `rows`, which have been taken out of the statement.
sql::Query picked_rows(Subject& subject, const sql::Query& rows, const std::vector<Pick>& picks);

// The column of the first sort key, if it belongs to a large table of this block that all the keys read alone and that
// a derived table can stand in for.
std::optional<sql::ColumnId> sorted_column(const sql::Facts& facts, const sql::Query& block,
                                           const std::vector<sql::SortKey>& order);

// Whether the conditions give the same answers each time that they are evaluated.
bool are_repeatable(const sql::Facts& facts, const std::vector<sql::Expr>& conditions, sql::Constraints& relies_on);

// Whether the table is joined to the rest of the spine, on columns with which an index gives the sorted column's order.
bool is_ordered_for_each_row(const sql::Facts& facts, JoinSpine& spine, sql::ColumnId sorted);

// Writes the spine to the block, with the picks from the table, for each row of the other relations, in its place.
void keep_picked_rows(Subject& subject, sql::Query& block, JoinSpine spine, sql::RelationId table,
                      const std::vector<Pick>& picks);

// Parts into which conditions divide a block's rows. Within each, `order` sorts as the block does.
struct Split {
  std::vector<std::vector<sql::Expr>> parts;
  std::vector<sql::SortKey> order;
  sql::Constraints relies_on;
};

// Cuts the core of a top-n block that keeps each row down to the first rows of each part, if an index gives them.
std::optional<Match> match_split(Subject& subject, sql::Query& block, Split split, std::string cause);

// A loose index scan: each distinct value of some columns once, among a table's rows that meet the conditions.
struct DistinctValues {
  sql::Relation table;
  std::vector<sql::Expr> conditions;  // They read no other relation of the block, and have no subquery.
  std::vector<int> columns;           // In the order of an index.
  bool has_null = false;              // Only with a single column.
};

// Nothing without a fitting index, which goes on with `next` if that is given.
std::optional<DistinctValues> plan_distinct_values(Subject& subject, const sql::Relation& table,
                                                   const std::vector<sql::Expr>& conditions,
                                                   const std::set<int>& columns, std::optional<int> next,
                                                   sql::Constraints& relies_on);
sql::Query distinct_values_query(Subject& subject, const DistinctValues& values);

}  // namespace pgwhet::rewrite::ordering
