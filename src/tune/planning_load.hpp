#pragma once

#include "sql/binder.hpp"

namespace pgwhet::tune {

// Whether merely planning a rewrite could exhaust the server's memory, which no setting limits. The planner copies an
// inlined CTE for each use, so a chain of them that each use the last one twice doubles with every link.
bool overloads_planner(const sql::Statement& rewrite, const sql::Statement& original);

}  // namespace pgwhet::tune
