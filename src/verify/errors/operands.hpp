#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "sql/tree/query.hpp"

namespace pgwhet::verify::errors {

// Where a statement's top block computes a value: for each row that it groups, or for each row of its result.
enum class Stage : std::uint8_t { Rows, Result };

// Two queries for the operands of fallible expressions that are written alike in two statements. If those give the same
// rows, the expressions meet the same values, however differently the statements come by them.
struct OperandQueries {
  sql::Query original;
  sql::Query candidate;
  std::set<const sql::Expr*> settled;  // The candidate's nodes that this is about.
};

std::optional<OperandQueries> operand_queries(const sql::Query& original, const sql::Query& candidate, Stage stage);

}  // namespace pgwhet::verify::errors
