#pragma once

#include <cstdint>
#include <string>

#include "sql/bind/symbols.hpp"
#include "sql/tree/query.hpp"

namespace pgwhet::sql {

// From the style that a person would rather read to the one that leaves the least to the server's inference.
enum class Style : std::uint8_t {
  AsWritten,  // Follows the user's spelling: *, USING, unqualified columns.
  Plain,      // Lists and qualifies every column.
  Typed,      // Also gives each literal and parameter its type, and each of the user's functions its schema.
};

// SQL for a tree, with no final semicolon. To run it, go through Binder::render, which checks the printing.
std::string print(const Query& query, const Symbols& symbols, Style style = Style::AsWritten);

}  // namespace pgwhet::sql
