// SELECT k, count(DISTINCT x) FROM t GROUP BY k  =>  SELECT k, count(x) FROM (SELECT DISTINCT k, x FROM t) d GROUP BY k
//
// A DISTINCT aggregate always sorts, in one process. A DISTINCT subquery can hash, and in parallel.
//
// All DISTINCT aggregates are counts of one value, and there are no grouping sets. Other aggregates are computed in two
// stages, as two_stages.hpp describes. With `count(DISTINCT x), count(DISTINCT y)`, an x would come once for each y.
//
// NULLs: a NULL x makes a row, which keeps its group alive and which count(x) skips.
//
// Errors: the lower stage sees just the rows that the block did. A FILTER no longer guards the value, which then must
// be unable to fail.

#include <algorithm>
#include <utility>

#include "rewrite/aggregation/grouping.hpp"
#include "rewrite/aggregation/rules.hpp"
#include "rewrite/aggregation/two_stages.hpp"
#include "rewrite/clauses.hpp"
#include "rewrite/inspect.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace aggregation;

namespace {

// The one value that the block's DISTINCT aggregates count, or null.
const Expr* counted_value(const Query& block, const Facts& facts) {
  const Expr* value = nullptr;
  for (const Expr* call : aggregates_of(block)) {
    const auto& aggregate = *call->as<Aggregate>();
    if (!aggregate.distinct) {
      // One that stayed above would add keys of its own.
      if (!aggregate.order_by.empty() || !is_plain_aggregate(*call)) {
        return nullptr;
      }
      continue;
    }
    if (!is_builtin_aggregate(*call, {"count"}) || !aggregate.order_by.empty() ||
        (value != nullptr && !same(*value, call->args.front())) ||
        (aggregate.filter && facts.may_fail(call->args.front()))) {
      return nullptr;
    }
    value = &call->args.front();
  }
  return value;
}

}  // namespace

std::vector<Match> count_distinct_to_groups(Subject& subject) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    const Expr* value = counted_value(*block, subject.facts);
    if (value == nullptr || reads_none(*value, relation_ids(*block)) || !block->grouping_sets.empty() ||
        has_set_returning_output(*block) || !free_relations(*block).empty()) {
      continue;
    }
    if (std::optional<Stages> stages = stage_input(subject, *block, {.groups_distinct = true})) {
      matches.push_back(replacing(*block, std::move(stages->block),
                                  "count(DISTINCT) had to sort its input; it now counts groups, which can be hashed."));
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
