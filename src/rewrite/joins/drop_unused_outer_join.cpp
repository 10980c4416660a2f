// SELECT DISTINCT b.url FROM blog b LEFT JOIN post p ON p.blog_id = b.id  =>  SELECT DISTINCT b.url FROM blog b
//
// An outer join of which no column is used can only repeat rows. It goes if the block ignores repeats, or if it joins
// a derived table or CTE on a key. The planner itself sees only the keys of tables and of simple subqueries.
//
// NULLs play no part: each preserved row is there whatever ON says. Errors: the same values are computed from the same
// rows. With `count(*)` in the block, the repeats would show.

#include <algorithm>

#include "rewrite/inspect.hpp"
#include "rewrite/joins/from_list.hpp"
#include "rewrite/joins/nesting.hpp"
#include "rewrite/joins/rules.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;

namespace {

bool aggregate_ignores_repeats(const Expr& aggregate) {
  return aggregate.as<Aggregate>()->distinct ||
         is_builtin_call(aggregate, {"bit_and", "bit_or", "bool_and", "bool_or", "every", "max", "min"});
}

bool ignores_repeats(Query& statement, const Query& block) {
  if (is_aggregated(block)) {
    return all_aggregates(block, aggregate_ignores_repeats);
  }
  const auto tests_block = [&](const Expr* test) { return &*test->as<Subquery>()->query == &block; };
  return block.windows.empty() && !has_set_returning_output(block) &&
         (block.distinct || !block.distinct_on.empty() ||
          std::ranges::any_of(membership_tests(statement), tests_block));
}

Proof matches_at_most_once(const Facts& facts, const OuterJoin& join) {
  const Relation* relation = join.nullable->relation();
  if (relation == nullptr || relation->columns.empty()) {
    return std::nullopt;
  }
  const std::vector<Facts::Definition> sources = facts.definitions({.relation = relation->id, .index = 0});
  if (sources.size() != 1) {
    return std::nullopt;
  }
  const Query& source = *sources.front().block;
  std::vector<const Expr*> fixed;
  for (const Expr& condition : *join.on) {
    for (int side = 0; side < 2 && is_equality(condition); ++side) {
      const Expr* operand = groupable_operand(condition, side);
      const ColumnRef* column = operand != nullptr ? operand->as<ColumnRef>() : nullptr;
      if (column != nullptr && column->id.relation == relation->id && column->id.index >= 0 &&
          reads_none(condition.args[1 - side], {relation->id})) {
        fixed.push_back(&source.outputs[column->id.index].expr);
      }
    }
  }
  return facts.is_key(source, fixed);
}

}  // namespace

std::vector<Match> drop_unused_outer_join(Subject& subject) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    for (const OuterJoin& join : outer_joins(*block)) {
      Constraints constraints;
      if (uses_above(*block, join) == 0 && (ignores_repeats(subject.statement, *block) ||
                                            rely_on(matches_at_most_once(subject.facts, join), constraints))) {
        matches.push_back({.cause = "The outer join to " + relations_of(*join.nullable).front()->alias +
                                    " could not change the result, so it is dropped.",
                           .relies_on = std::move(constraints),
                           .apply = [block, join] {
                             drop_nullable_side(join);
                             tidy_block(*block);
                           }});
      }
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
