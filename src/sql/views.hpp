#pragma once

#include <optional>

#include "sql/binder.hpp"

namespace pgwhet::sql {

// A view's query. Nothing if it cannot be read or bound, or our tree cannot hold it.
std::optional<Query> open_view(Binder& binder, const db::Table& view);

}  // namespace pgwhet::sql
