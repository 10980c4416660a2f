#pragma once

#include <optional>
#include <string>

#include "sql/tree/query.hpp"

// Whether two blocks read the same FROM, whatever its aliases, its order and its way of writing inner joins.
namespace pgwhet::rewrite::sharing {

// Quick to make, and equal for blocks that can be aligned.
std::string from_signature(const sql::Query& block);

// A copy with its inner joins as a FROM list and conditions in WHERE.
sql::Query flattened(sql::Query block);

// `block`, flattened, with the model's FROM in place of its own. The model must be flattened. Several scans of one
// table are paired in the order in which they are written.
std::optional<sql::Query> aligned_with(const sql::Query& model, const sql::Query& block);

}  // namespace pgwhet::rewrite::sharing
