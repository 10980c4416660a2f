// ... FROM (SELECT ... WHERE ...) s JOIN ...  =>  ... FROM (SELECT ... WHERE ... OFFSET 0) s JOIN ...
//
// The planner merges a simple derived table into its parent, and may then find a worse order of joins than the one that
// was written. OFFSET 0 has it planned alone.
//
// It skips no row, so NULLs play no part. Errors: its outputs are now computed before the parent's conditions, so none
// may fail. In `(SELECT 1 / x AS y, x FROM t WHERE ...) s WHERE x <> 0`, one would.

#include <algorithm>

#include "rewrite/inspect.hpp"
#include "rewrite/joins/star.hpp"
#include "rewrite/steering/rules.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;

namespace {

constexpr double kLeastRows = 10'000;

bool may_pay(const Query& query, const Query& parent) {
  const std::vector<const Relation*> relations = relations_of(query);
  const bool parent_has_choices = relations_of(parent).size() > 1 || (parent.limit && !parent.order_by.empty());
  return parent_has_choices && (!query.where.empty() || relations.size() > 1) && query.order_by.empty() &&
         std::ranges::any_of(relations, [](const Relation* each) { return may_have_rows(*each, kLeastRows); }) &&
         only_filters_and_projects(query);
}

}  // namespace

std::vector<Match> fence_subquery(Subject& subject) {
  std::vector<Match> matches;
  const auto may_fail = [&](const Output& output) { return subject.facts.may_fail(output.expr); };
  for (Query* block : all_blocks(subject.statement)) {
    for (Relation* relation : relations_of(*block)) {
      auto* derived = relation->as<DerivedTable>();
      if (derived != nullptr && may_pay(*derived->query, *block) &&
          std::ranges::none_of(derived->query->outputs, may_fail)) {
        matches.push_back({.cause = "The subquery " + relation->alias + " is now planned by itself.",
                           .apply = [&subject, derived] { derived->query->offset = make_bigint(subject.symbols, 0); }});
      }
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
