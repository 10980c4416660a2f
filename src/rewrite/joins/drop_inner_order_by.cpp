// SELECT count(*) FROM (SELECT * FROM post ORDER BY day) s  =>  SELECT count(*) FROM (SELECT * FROM post) s
//
// The server sorts a subquery even where nothing can see the order: inside IN or EXISTS, in a branch of a set operation
// that removes duplicates, and under a block that aggregates or sorts again. The subquery has no LIMIT, OFFSET or
// DISTINCT ON. SQL does not promise to keep its order elsewhere either, but users rely on that, as in
// `SELECT array_agg(title) FROM (... ORDER BY day) s`.
//
// NULLs play no part. Errors: the planner may now merge the block into its parent, so no condition outside may fail.

#include <algorithm>

#include "rewrite/joins/nesting.hpp"
#include "rewrite/joins/rules.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;

namespace {

bool ignores_input_order(const Facts& facts, const Query& reader) {
  if (!reader.windows.empty() || !reader.distinct_on.empty()) {
    return false;
  }
  const bool cuts = reader.limit || reader.offset;
  if (is_aggregated(reader)) {
    return all_aggregates(reader, [](const Expr& aggregate) { return !depends_on_row_order(aggregate); }) &&
           (!cuts || !reader.order_by.empty() || reader.group_by.empty());
  }
  // Under a LIMIT, the inner order may be what breaks ties.
  std::vector<const Expr*> keys;
  keys.reserve(reader.order_by.size());
  for (const SortKey& key : reader.order_by) {
    keys.push_back(&*key.expr);
  }
  return !keys.empty() && (!cuts || facts.identifies_row(reader, keys));
}

std::vector<Query*> unobserved_orders(Subject& subject) {
  std::vector<Query*> queries;
  for (const NestedTable& table : nested_tables(subject.statement)) {
    const auto ignores_it = [&](const NestedTable::Scan& scan) {
      return ignores_input_order(subject.facts, *scan.block);
    };
    if (!table.query->order_by.empty() && std::ranges::all_of(table.scans, ignores_it)) {
      queries.push_back(table.query);
    }
  }
  for (Expr* test : membership_tests(subject.statement)) {
    queries.push_back(&*test->as<Subquery>()->query);
  }
  for (Query* block : all_blocks(subject.statement)) {
    if (const SetOperation* operation = set_operation_of(*block); operation != nullptr && !operation->all) {
      for (Query& branch : block->from.front().relation()->as<SetOperation>()->branches) {
        queries.push_back(&branch);
      }
    }
  }
  return queries;
}

}  // namespace

std::vector<Match> drop_inner_order_by(Subject& subject) {
  const auto only_sorts = [&](const Query* block) {
    return block != &subject.statement && !block->order_by.empty() && !block->limit && !block->offset &&
           block->distinct_on.empty() && !has_set_returning_output(*block) &&
           (!block->group_by.empty() || !is_aggregated(*block));
  };
  std::vector<Match> matches;
  if (std::ranges::none_of(all_blocks(subject.statement), only_sorts)) {
    return matches;
  }
  for (Query* query : unobserved_orders(subject)) {
    if (only_sorts(query) && !may_guard_a_condition(subject, *query)) {
      matches.push_back({.cause = "A subquery was sorted, though nothing can see its order.",
                         .apply = [query] { query->order_by.clear(); }});
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
