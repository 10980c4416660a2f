#pragma once

#include <functional>
#include <vector>

#include "rewrite/rule.hpp"

// The places where a test on a subquery can stand, and what the planner may do with it there.
namespace pgwhet::rewrite::subqueries {

struct Site {
  sql::Query* block = nullptr;
  std::vector<sql::Expr>* list = nullptr;  // WHERE, ON or HAVING; null in the select list.
  sql::Expr* clause = nullptr;             // The conjunct or output that holds it.
  sql::Expr* expr = nullptr;
  bool null_acts_as_false = false;
  bool negated = false;  // Directly under NOT.

  // Whether the planner can make a semi or anti join of a subquery here.
  [[nodiscard]] bool is_conjunct() const;

  // A row that another conjunct of the same list rejects is lost anyway, so only rows that meet those matter.
  [[nodiscard]] std::vector<const sql::Expr*> other_conditions() const;

  // Copies of an output in GROUP BY, DISTINCT ON and ORDER BY change with it.
  void replace(sql::Expr replacement, sql::IdSource& ids) const;
};

// Each part of the conditions and outputs that have a subquery. None is above grouping sets: inside a subquery, a key
// would be computed anew from columns that the set blanks out.
void for_each_site(sql::Query& statement, const std::function<void(const Site&)>& visit);

// The subquery's block if the expression is one of this kind, else null.
const sql::Query* subquery_of(const sql::Expr& expr, sql::Subquery::Kind kind);

// The different scalar subqueries of one block.
std::vector<const sql::Expr*> scalar_subqueries(const sql::Query& block);

// The clauses that see all of the block's relations: those outside FROM.
void for_each_clause_after_from(sql::Query& block, const std::function<void(sql::Expr&)>& visit);

}  // namespace pgwhet::rewrite::subqueries
