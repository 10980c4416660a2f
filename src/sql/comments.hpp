#pragma once

#include <optional>

#include "sql/binder.hpp"

namespace pgwhet::sql {

// A tree has no comments, but those that open a statement often speak to a machine: a planner hint, or an
// application's tag. This gives `statement` under the ones that open `source`; nothing if there are none, or if it
// has its own. Throws StatementError.
std::optional<Statement> with_opening_comments(Binder& binder, const Statement& source, const Statement& statement);

}  // namespace pgwhet::sql
