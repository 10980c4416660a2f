#pragma once

#include <cstdint>
#include <optional>

#include "rewrite/rule.hpp"

namespace pgwhet::rewrite::ordering {

// The only reader of a block wants no more than the first rows of each partition of its one window.
struct RankFilter {
  sql::Expr limit;
  bool with_ties = false;
};

// The block has no grouping, DISTINCT or LIMIT, and its window functions look at no later row.
std::optional<RankFilter> rank_filter(Subject& subject, const sql::Query& block);

// TopRowsPerGroup at one block.
std::optional<Match> match_top_rows(Subject& subject, sql::Query& block);

}  // namespace pgwhet::rewrite::ordering
