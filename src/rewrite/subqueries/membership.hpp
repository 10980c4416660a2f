#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rewrite/subqueries/sites.hpp"

// Tests of the form `x op ANY (subquery)` and `x op ALL (subquery)`, and copies of the subquery that answer them.
namespace pgwhet::rewrite::subqueries {

struct Field {
  sql::Expr comparison;  // x op SubqueryOutput
  bool outer_nullable = false;
  bool inner_nullable = false;
};

struct Membership {
  const sql::Query* source = nullptr;
  std::vector<Field> fields;
  sql::Constraints repeatable;
  sql::Constraints not_null;  // Behind the sides that are not nullable.
};

// Nothing unless the subquery is repeatable, nothing in the test can fail, and its operands can move into a subquery.
std::optional<Membership> as_membership(Subject& subject, const sql::Expr& test, const Site& site);

// An operand that stands alone gets no implicit cast, so one that could make it NULL is spelled out.
sql::Expr as_written(sql::Expr operand);

// One copy of the subquery, to which conditions on its outputs can be added.
class Probe {
 public:
  Probe(Subject& subject, const Membership& plan, const std::string& alias = "excluded");

  Probe& where_matching();
  Probe& where_not_unequal();
  Probe& where_some_output_is_null();

  // Of one field, with the subquery's output put in.
  [[nodiscard]] sql::Expr comparison(const Field& field) const;

  sql::Expr exists();
  sql::Expr scalar(sql::Expr value, std::string name);

 private:
  [[nodiscard]] sql::Expr all_comparisons() const;

  sql::Symbols* symbols_;
  const Membership* plan_;
  sql::Query block_;
};

// EXISTS (SELECT 1 ...) over a query with no outputs that matter.
sql::Expr exists_row(sql::Query rows, sql::Symbols& symbols);

}  // namespace pgwhet::rewrite::subqueries
