#pragma once

#include <string>
#include <vector>

#include "rewrite/rule.hpp"

// Moving work into a CTE of its own.
namespace pgwhet::rewrite::sharing {

// A block inside the statement.
struct Site {
  sql::Query* query = nullptr;
  sql::Relation* derived_table = nullptr;
  const sql::Expr* subquery = nullptr;
  bool is_echo = false;  // In GROUP BY, DISTINCT ON or ORDER BY, where it mostly repeats an output.
};

// Parents first.
std::vector<Site> sites_of(sql::Query& statement);

// Whether it would mean the same in the statement's own WITH: it reads no outer row, and no CTE from outside it that is
// nested or recursive. It also takes no sample.
bool can_move_to_top(const sql::Query& query, const sql::Query& statement);

// False if the statistics say that all of its tables are too small for another scan to matter.
bool may_be_costly(const sql::Query& query);

// At any depth.
bool scans_cte(const sql::Query& query, sql::RelationId cte);

sql::Cte make_cte(sql::Query query, const std::string& wish, Subject& subject);

// Adds it to the statement's own WITH, as late as the scans of it allow.
void declare_at_top(sql::Cte cte, sql::Query& statement);

}  // namespace pgwhet::rewrite::sharing
