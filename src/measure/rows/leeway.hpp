#pragma once

#include "measure/rows/digest.hpp"
#include "sql/tree/query.hpp"

namespace pgwhet::measure {

// What a statement leaves open in one of its top block's expressions. It follows the value back through subqueries,
// CTEs and set operations to a float aggregate, or to a place where one of several equal values stands for all.
// Views are not opened, so what comes out of one has no leeway of its own.
Leeway leeway_of(const sql::Query& statement, const sql::Expr& expr);

}  // namespace pgwhet::measure
