#pragma once

#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "rewrite/rule.hpp"

// Takes a subquery apart into rows that it can read once, and the comparisons that tie them to an outer row.
namespace pgwhet::rewrite::subqueries {

using RelationIds = std::set<sql::RelationId>;

// A comparison of a subquery's rows with outer values.
struct Link {
  sql::Expr condition;
  int inner_side = 0;

  [[nodiscard]] const sql::Expr& inner() const { return condition.args[inner_side]; }
  [[nodiscard]] const sql::Expr& outer() const { return condition.args[1 - inner_side]; }

  // As if the inner operand were on the left.
  [[nodiscard]] sql::Comparison comparison() const;

  // What to group or sort the rows by. Null if that would not agree with the comparison.
  [[nodiscard]] const sql::Expr* key() const;

  // The comparison with another value of the same type in place of the key.
  [[nodiscard]] sql::Expr with_key(const sql::Expr& value) const;
};

// Nothing unless one operand reads `inner` relations and no `outer` ones, and the other reads no `inner` ones.
std::optional<Link> as_link(const sql::Expr& condition, const RelationIds& inner, const RelationIds& outer);

struct Correlation {
  sql::Query rows;                // WITH, FROM and the conditions that read no outer relation.
  std::vector<Link> keys;         // Equalities that agree with GROUP BY.
  std::vector<sql::Expr> others;  // The remaining conditions that read one.
};

// Nothing if the subquery's WHERE and inner joins read no outer relation, or if the rest of its FROM does.
std::optional<Correlation> correlate(const sql::Query& subquery, const RelationIds& outer);

// Its WITH, FROM and WHERE.
sql::Query rows_of(const sql::Query& query);

// Whether LIMIT and OFFSET leave a first row, if there is one.
bool keeps_a_first_row(const sql::Query& query);

// Whether EXISTS over it asks just whether FROM and WHERE give a row.
bool only_asks_for_a_row(const sql::Query& query);

// Its conditions count too: a correlation keeps them from most rows, and after a rewrite nothing may.
bool anything_may_fail(const sql::Query& query, const sql::Facts& facts);
bool an_operand_may_fail(const std::vector<Link>& links, const sql::Facts& facts);

// Whether something fallible is computed from a column of a derived table or CTE, where the planner can move it down to
// rows that nothing asks for.
bool derived_column_feeds_a_failure(const Subject& subject);

// Makes the keys GROUP BY keys and outputs of `grouped`.
void group_by_keys(sql::Query& grouped, const std::vector<Link>& keys, const sql::Facts& facts);

// The links, between the outer row and a relation that reads `grouped`.
std::vector<sql::Expr> join_conditions(const std::vector<Link>& keys, const sql::Query& grouped,
                                       const sql::Relation& groups);

// Adds a LEFT JOIN, or an inner one where WHERE rejects a missing group anyway.
void join_groups(sql::Query& block, sql::Relation groups, std::vector<sql::Expr> on);

// min or max of the inner operand, if that can take the operand's place and orders values as the comparison does.
std::optional<sql::Expr> extreme_of(const Link& link, std::string_view aggregate, Composer& compose);

// The one of the two that decides whether any value meets the comparison. Empty for = and <>.
std::string_view deciding_extreme(sql::Comparison comparison);

}  // namespace pgwhet::rewrite::subqueries
