#pragma once

#include <functional>
#include <string>
#include <vector>

#include "rewrite/rule.hpp"
#include "rewrite/sharing/consumers.hpp"

// The values that a column of a scan must have for its row to find a partner.
namespace pgwhet::rewrite::sharing {

struct Partner {
  int key = 0;      // The scan's column.
  sql::Query keys;  // One output, with at least those values. It has the ids of the relations that it was copied from.
  std::string name;
  sql::Constraints relies_on;
};

struct PartnerLimits {
  std::function<const UsedCte*(sql::RelationId)> readable_cte;  // Null for one that `keys` may not scan.
  bool runs_with_consumer = false;  // `keys` will be computed only when the consumer's block is.
};

// Only those that leave values out. For each column, those that take the fewest joins.
std::vector<Partner> partners_of(const Consumer& consumer, const PartnerLimits& limits, Subject& subject);

// Whether it has GROUP BY, DISTINCT or windows, which the planner takes no join through.
bool folds_rows(const sql::Query& query);

}  // namespace pgwhet::rewrite::sharing
