// SELECT DISTINCT p.* FROM p JOIN c ON c.k = p.id WHERE c.x > 0
//   =>  SELECT p.* FROM p WHERE EXISTS (SELECT 1 FROM c WHERE c.k = p.id AND c.x > 0)
//
// The join repeats each row of p only for DISTINCT to throw the copies away; EXISTS stops at the first partner.
//
// Duplicates do not matter in the block, and only conditions read the tables that move. These give the same rows each
// time that they are scanned. DISTINCT and GROUP BY go only if their keys fix one row of each table that stays:
// `SELECT DISTINCT p.name` keeps it.
//
// NULLs: a LEFT JOIN becomes EXISTS only where a condition rejects its row of NULLs, and goes if nothing reads it.
// `WHERE c.x IS NULL` also holds for a p with no partner, so that join stays. An OR over LEFT JOINs is taken arm by
// arm, since some row meets it exactly if some row meets an arm.
//
// Errors: conditions meet rows that the planner was free to bring them. The arms of an OR keep their order, and one
// that may fail is put under a CASE on the join, so that it meets only rows with a partner. DISTINCT and GROUP BY stay
// in a subquery if something outside may fail.

#include <algorithm>
#include <utility>

#include "rewrite/aggregation/branch.hpp"
#include "rewrite/aggregation/grouping.hpp"
#include "rewrite/aggregation/rules.hpp"
#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace aggregation;

namespace {

// EXISTS for an arm that may fail: `joins AND CASE WHEN joins THEN arm END`.
std::optional<std::vector<Expr>> guarded_test(Subject& subject, Branch branch, const Expr& arm) {
  branch.prune(0);
  if (branch.members() == 0) {
    return std::vector{arm};
  }
  if (!branch.is_required()) {
    return std::nullopt;
  }
  std::vector<const Expr*> conditions = branch.conditions();
  std::erase_if(conditions,
                [&](const Expr* each) { return contains(arm, [&](const Expr& part) { return &part == each; }); });
  std::vector<Expr> joins;
  joins.reserve(conditions.size());
  for (const Expr* condition : conditions) {
    joins.push_back(fresh_copy(*condition, subject.ids));
  }
  const std::optional<Expr> guarded =
      joins.empty() ? std::nullopt
                    : subject.compose("CASE WHEN {0} THEN {1} END", {make_logic(Logic::And, std::move(joins)), arm});
  if (!guarded) {
    return std::nullopt;
  }
  conditions.push_back(&*guarded);
  branch.replace_conditions(std::move(conditions));
  return std::vector{fresh_copy(branch.exists(subject.symbols), subject.ids)};
}

// Conjuncts that hold exactly if the branch has a row that meets its conditions.
std::optional<std::vector<Expr>> test_for(Subject& subject, const JoinGraph& graph, Branch branch) {
  branch.prune(0);
  std::vector<Expr> conjuncts;
  if (branch.is_required()) {
    conjuncts.push_back(fresh_copy(branch.exists(subject.symbols), subject.ids));
    return conjuncts;
  }
  if (branch.members() == 0) {
    for (const Expr* condition : branch.conditions()) {
      conjuncts.push_back(*condition);
    }
    return conjuncts;
  }
  const Expr& choice = *branch.conditions().front();
  if (branch.conditions().size() > 1 || !choice.is(Logic::Or)) {
    return std::nullopt;
  }
  std::vector<Expr> arms;
  for (const Expr& arm : choice.args) {
    const Branch part(graph, branch.members(), arm.is(Logic::And) ? pointers_to(arm.args) : std::vector{&arm});
    std::optional<std::vector<Expr>> test =
        subject.facts.may_fail(arm) ? guarded_test(subject, part, arm) : test_for(subject, graph, part);
    if (!test) {
      return std::nullopt;
    }
    arms.push_back(make_logic(Logic::And, std::move(*test)));
  }
  conjuncts.push_back(make_logic(Logic::Or, std::move(arms)));
  return conjuncts;
}

// Those that the result reads, or else those that tie an EXISTS to its outer row.
Members needed_members(const Query& block, const JoinGraph& graph) {
  Members needed = 0;
  for_each_upper_clause(block, [&](const Expr& clause) { needed |= graph.read_by(clause); });
  if (needed == 0) {
    const std::set<RelationId> own = relation_ids(block);
    for (const JoinGraph::Condition& condition : graph.conditions()) {
      needed |= reads_only(*condition.expr, own) ? 0 : condition.reads;
    }
  }
  return needed;
}

// Removes what only served against the duplicates that are now gone.
void drop_deduplication(const Subject& subject, const Query& block, const JoinGraph& graph, Members kept, Query& result,
                        Constraints& constraints) {
  if (!block.grouping_sets.empty() || has_set_returning_output(block)) {
    return;
  }
  const auto is_unique = [&](const std::vector<const Expr*>& given) {
    return rely_on(graph.fixes_rows(given, kept), constraints);
  };
  if (!is_aggregated(block)) {
    std::vector<const Expr*> outputs;
    outputs.reserve(block.outputs.size());
    for (const Output& output : block.outputs) {
      outputs.push_back(&output.expr);
    }
    result.distinct = block.distinct && !(may_merge(block, subject) && is_unique(outputs));
  } else if (aggregates_of(block).empty() && block.having.empty() && may_ungroup(block, subject) &&
             is_unique(group_keys(block))) {
    result.group_by.clear();
  }
  for_each_clause(result, [&](Expr& clause) {
    descend(clause, [&](Expr& part) {
      if (auto* call = part.as<Aggregate>();
          call != nullptr && call->distinct && is_builtin_aggregate(part, {"count"})) {
        std::vector<const Expr*> given = group_keys(block);
        given.push_back(&part.args.front());
        call->distinct = !is_unique(given);
      }
      return true;
    });
  });
}

std::optional<Match> match_in(Subject& subject, Query& block, const JoinGraph& graph) {
  const Members needed = needed_members(block, graph);
  if (needed == 0) {
    return std::nullopt;
  }
  Members kept = graph.with_prerequisites(graph.with_lookups(graph.with_prerequisites(needed)));
  Constraints constraints;
  std::vector<Expr> tests;
  for (const Members members : graph.components(graph.all() & ~kept)) {
    const Branch branch(graph, members);
    std::optional<std::vector<Expr>> test = test_for(subject, graph, branch);
    if (test && rely_on(branch.is_repeatable(subject.facts), constraints)) {
      std::ranges::move(*test, std::back_inserter(tests));
    } else {
      kept |= members;
    }
  }
  // Without the tables that linked them, those that stay would make a product.
  const bool falls_apart = graph.components(kept).size() > graph.components(graph.all()).size();
  if (kept == graph.all() || is_subset(kept, graph.optional()) || falls_apart) {
    return std::nullopt;
  }
  Query result = upper_clauses(block);
  drop_deduplication(subject, block, graph, kept, result, constraints);
  graph.install(graph.copy(kept), result);
  std::ranges::move(tests, std::back_inserter(result.where));
  return replacing(block, std::move(result),
                   "A join repeated rows whose duplicates do not count; EXISTS now stops at the first partner.",
                   std::move(constraints));
}

}  // namespace

std::vector<Match> distinct_join_to_exists(Subject& subject) {
  std::vector<Match> matches;
  for (Query* block : blocks_ignoring_duplicates(subject.statement)) {
    const std::optional<JoinGraph> graph = JoinGraph::of(*block, subject.facts);
    if (std::optional<Match> match = graph ? match_in(subject, *block, *graph) : std::nullopt) {
      matches.push_back(std::move(*match));
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
