#pragma once

#include <optional>

#include "rewrite/ordering/join_spine.hpp"

namespace pgwhet::rewrite::ordering {

// Turns one IN, = ANY or EXISTS on a column of the sorted table into a join to its distinct values, if an index then
// gives the order. The column must be `key`, if that is given.
bool join_listed_values(Subject& subject, const sql::Query& block, JoinSpine& spine, sql::ColumnId sorted,
                        std::optional<int> key = std::nullopt);

}  // namespace pgwhet::rewrite::ordering
