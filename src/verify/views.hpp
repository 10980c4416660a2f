#pragma once

#include <optional>

#include "sql/binder.hpp"

namespace pgwhet::verify {

// A view's query. Nothing if it cannot be read or bound, or our tree cannot hold it.
std::optional<sql::Query> open_view(sql::Binder& binder, const db::Table& view);

}  // namespace pgwhet::verify
