// WITH c AS (...) SELECT ... FROM c  =>  WITH c AS MATERIALIZED (...) SELECT ... FROM c
//
// An inlined CTE can be computed again for each row of a nested loop, or be joined in a bad order. Materialised, it
// is computed once, by itself.
//
// NULLs play no part, and one evaluation is always among the answers that several allow.
//
// Errors: every column is now computed for every row, and not just for those that the outer query keeps. In
//   WITH c AS (SELECT k, a / b AS ratio FROM t) SELECT ratio FROM c WHERE k = 1
// only one row was divided. So no value that the CTE computes may fail, nor one of a CTE that is merged into it.

#include "rewrite/clauses.hpp"
#include "rewrite/cte_fences.hpp"
#include "rewrite/sharing/rules.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;

std::vector<Match> materialize_cte(Subject& subject) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    for (Cte& cte : block->ctes) {
      const int scans = subject.facts.scans_of(cte);
      if (scans == 0 || cte.recursive || is_materialized(cte, scans) || may_fail_in_full(*cte.query, subject)) {
        continue;
      }
      matches.push_back({.cause = "The CTE " + cte.name +
                                  " was merged into a poor plan; materialised, it is "
                                  "computed once, by itself.",
                         .apply = [&cte] { cte.materialization = Cte::Materialization::Always; }});
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
