#pragma once

#include <limits>
#include <map>
#include <vector>

#include "rewrite/sharing/conditions.hpp"
#include "sql/tree/query.hpp"

// Who reads a relation, and which of its rows they have a use for.
namespace pgwhet::rewrite::sharing {

// Stands for the relation in question, so that the filters of several scans can be compared.
constexpr sql::RelationId kScanned{std::numeric_limits<std::uint32_t>::max()};

struct Consumer {
  sql::Query* block = nullptr;
  sql::Relation* scan = nullptr;
};

// A CTE that is not recursive, with the block whose WITH declares it.
struct UsedCte {
  sql::Query* owner = nullptr;
  sql::Cte* cte = nullptr;
  std::vector<Consumer> consumers;

  [[nodiscard]] bool is_materialized() const;
};

// Those that have a consumer. Of two in one WITH the later comes first, since what is pushed into it may go further.
std::vector<UsedCte> used_ctes(sql::Query& statement);

// Conditions such that a row of the scan that meets them with no rows of the other relations can be left out.
std::vector<const sql::Expr*> conditions_on(const Consumer& consumer);

class EqualColumns {
 public:
  explicit EqualColumns(const std::vector<const sql::Expr*>& conditions);
  [[nodiscard]] bool are_equal(sql::ColumnId a, sql::ColumnId b) const { return leader(a) == leader(b); }

 private:
  [[nodiscard]] sql::ColumnId leader(sql::ColumnId column) const;

  std::map<sql::ColumnId, sql::ColumnId> parents_;
};

// A harmless condition on one relation alone.
struct Filter {
  sql::Expr test;                     // Over kScanned.
  const sql::Expr* source = nullptr;  // Null if it is only implied.
};

// Those among the conditions, and those that follow from filters on columns equal to the relation's.
std::vector<Filter> filters_on(const sql::Relation& relation, const std::vector<const sql::Expr*>& conditions);
std::vector<Filter> filters_on(const Consumer& consumer);

// Over kScanned, or over another relation.
Conjunction tests_of(const std::vector<Filter>& filters, sql::RelationId relation = kScanned);

}  // namespace pgwhet::rewrite::sharing
