#pragma once

#include <optional>
#include <vector>

#include "rewrite/ordering/join_spine.hpp"

namespace pgwhet::rewrite::ordering {

// How a block with ORDER BY and LIMIT can cut its core relations down first. Each row of their join gives at least one
// row of the result, and shares none with another.
struct Page {
  JoinSpine spine;
  std::vector<sql::SortKey> order;  // The leading keys, which read only the core.
  sql::Expr rows_needed;
  bool with_ties = false;       // Later keys, or the block's own WITH TIES, may want any row that ties with the last.
  bool takes_offset = false;    // Each row gives exactly one, so the block's own LIMIT and OFFSET move.
  std::vector<sql::Expr> keys;  // Of all core relations; empty if one has none.
  sql::Constraints key_constraints;
  sql::Constraints relies_on;
};

std::optional<Page> plan_page(Subject& subject, const sql::Query& block);

// Replaces the core by a derived table that holds the page, with all the columns that the block uses.
void select_page(Subject& subject, sql::Query& block, const Page& page);

// Selects only the page's keys, and joins the core's tables to them.
void join_to_page(Subject& subject, sql::Query& block, Page page);

}  // namespace pgwhet::rewrite::ordering
