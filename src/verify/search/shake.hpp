#pragma once

#include <optional>
#include <string>

#include "sql/bind/symbols.hpp"
#include "sql/tree/query.hpp"

namespace pgwhet::verify::search {

// A statement with chance deciding all that it leaves to the server: ties under ORDER BY, LIMIT and DISTINCT ON, and
// the order in which windows and aggregates meet their rows. If that always gives one answer, so must the statement.
struct Shaken {
  std::optional<std::string> sql;  // Nothing if it leaves no such choice.
  bool is_complete = true;         // False if there is a choice that chance cannot be made to decide.
  bool settles_order = false;      // The outermost ORDER BY is among what is shaken.
  bool is_only_order = false;      // Nothing else is, so the bag of rows is not open.
};

Shaken shake(sql::Query statement, sql::Symbols& symbols);

}  // namespace pgwhet::verify::search
