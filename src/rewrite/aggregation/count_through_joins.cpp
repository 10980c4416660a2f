// SELECT count(*) FROM a, b, c WHERE a.k = b.k AND a.v = c.v
//   =>  SELECT coalesce(sum(gb.n::numeric * gc.n), 0)::bigint
//       FROM a, (SELECT k, count(*) AS n FROM b GROUP BY k) gb, (SELECT v, count(*) AS n FROM c GROUP BY v) gc WHERE
//       ...
//
// A many-to-many join can have far more rows than its tables. Each branch that fans out from a root table is grouped
// by its join keys, and so on down the branch, so that no step of an acyclic join has more rows than a table. Products
// are numeric: a count that no row joins must not overflow.
//
// Each step meets the conditions of two_stages.hpp, with its arguments on NULLs and errors. Just outside them,
// `sum(b.x * c.y)` needs the pairs themselves.

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

#include "rewrite/aggregation/grouping.hpp"
#include "rewrite/aggregation/rules.hpp"
#include "rewrite/aggregation/two_stages.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace aggregation;

namespace {

bool is_many_to_many(const JoinGraph& graph) {
  return std::ranges::none_of(each_of(graph.all()), [&](Members member) {
    return graph.with_lookups(graph.with_prerequisites(member)) == graph.all();
  });
}

// The member that the groups come from, or else the one in the middle.
Members root_of(const Query& block, const JoinGraph& graph) {
  Members grouped = 0;
  for (const GroupKey& key : block.group_by) {
    grouped |= graph.read_by(key.expr);
  }
  return std::ranges::max(each_of(graph.all() & ~graph.optional()), {}, [&](Members member) {
    const Relation* relation = graph.item(member).relation();
    return std::tuple(relation == nullptr || !is_lower_stage(*relation), is_subset(member, grouped),
                      std::popcount(graph.neighbours(member)));
  });
}

// Groups the first branch that can be.
std::optional<Stages> group_a_branch(Subject& subject, const Query& block, const JoinGraph& graph) {
  const Members trunk = graph.with_lookups(root_of(block, graph));
  std::vector<Members> branches = graph.components(graph.all() & ~trunk & ~graph.optional());
  std::ranges::copy(each_of(graph.optional() & ~trunk), std::back_inserter(branches));
  for (const Members branch : branches) {
    const Members linked = branch & graph.neighbours(graph.all() & ~branch);
    if (linked == 0) {
      continue;
    }
    const Members head = each_of(linked).front();
    std::optional<Stages> stages =
        stage_members(subject, block, graph, branch, graph.name(head), {.wide_partials = branch != head});
    if (stages && !groups_nothing(*stages, graph, head)) {
      return stages;
    }
  }
  return std::nullopt;
}

// Each step leaves one member fewer to group, since a lower stage counts as a lookup.
void group_branches(Query& statement, Composer& composer, Query& block) {
  for (;;) {
    Subject subject(statement, composer);
    const std::optional<JoinGraph> graph = JoinGraph::of(block, subject.facts);
    std::optional<Stages> stages = graph ? group_a_branch(subject, block, *graph) : std::nullopt;
    if (!stages) {
      return;
    }
    replacing(block, std::move(stages->block), "").apply();
    for (Relation* relation : relations_of(block)) {
      if (relation->id == stages->lower) {
        group_branches(statement, composer, *relation->as<DerivedTable>()->query);
      }
    }
  }
}

}  // namespace

std::vector<Match> count_through_joins(Subject& subject) {
  std::vector<Match> matches;
  for (Query* block : without_stages(all_blocks(subject.statement), subject.statement)) {
    if (std::ranges::all_of(aggregates_of(*block), [](const Expr* call) { return ignores_duplicates(*call); })) {
      continue;
    }
    const std::optional<JoinGraph> graph = JoinGraph::of(*block, subject.facts);
    if (graph && is_many_to_many(*graph) && group_a_branch(subject, *block, *graph)) {
      matches.push_back({.cause = "A many-to-many join was built only to be counted; each side is now counted by its "
                                  "join keys and the counts are multiplied.",
                         .apply = [&subject, block] { group_branches(subject.statement, subject.compose, *block); }});
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
