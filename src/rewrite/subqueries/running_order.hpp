#pragma once

#include <optional>
#include <vector>

#include "rewrite/subqueries/same_rows.hpp"

namespace pgwhet::rewrite::subqueries {

// An order in which the rows that a subquery selects are those ahead of the outer row.
struct RunningOrder {
  struct Key {
    sql::Expr value;  // Of the outer row.
    bool descending = false;
  };
  std::vector<Key> keys;
  bool with_peers = false;
};

// Reads `s.d <= t.d`, `(s.d, s.id) < (t.d, t.id)` and `s.d < t.d OR s.d = t.d AND s.id <= t.id`, in any direction.
std::optional<RunningOrder> as_running_order(const sql::Expr& condition, const Pairing& pairing);

}  // namespace pgwhet::rewrite::subqueries
