#pragma once

#include <optional>

#include "sql/tree/query.hpp"

namespace pgwhet::verify {

// The statement without each inner LIMIT that drops only rows which an outer LIMIT is free to drop too; nothing if it
// has none. The result allows every answer of the statement, and perhaps more, so it can stand in for a candidate.
std::optional<sql::Query> without_inner_limits(sql::Query statement);

}  // namespace pgwhet::verify
