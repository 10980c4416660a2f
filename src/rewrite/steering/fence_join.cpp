// SELECT ... FROM sale, day, refund WHERE sale.day_id = day.id AND day.year = 2024 AND ...
//   =>  WITH filtered_sale AS MATERIALIZED (SELECT ... FROM sale, day WHERE sale.day_id = day.id AND day.year = 2024)
//       SELECT ... FROM filtered_sale, refund WHERE ...
//
// Has a big table joined to its filtered lookup tables once, before anything else is joined to it.
//
// Inner joins can be taken in any order, NULLs or not; a table on the nullable side of an outer join could not move, as
// its filters would then drop no row. Errors: the planner was free to choose this order, and the CTE holds only stored
// columns. Those that a grouped primary key stood for join GROUP BY, and must split no group.

#include <algorithm>
#include <map>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/joins/from_list.hpp"
#include "rewrite/joins/star.hpp"
#include "rewrite/steering/rules.hpp"
#include "rewrite/ungrouped.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;

namespace {

constexpr double kLeastRows = 100'000;

// The hub comes first.
std::vector<RelationId> members_of(const Star& star) {
  std::vector<RelationId> members{star.hub->id};
  for (const Lookup& lookup : star.lookups) {
    if (!lookup.filters.empty() && can_stand_in(*star.block, lookup.relation->id, star.hub->id)) {
      members.push_back(lookup.relation->id);
    }
  }
  return members;
}

// Among lookups alone, the order of joins hardly matters.
bool joins_more_than_lookups(const Star& star) {
  return std::ranges::any_of(inner_relations(*star.block), [&](const Relation* each) {
    return each != star.hub && std::ranges::count(star.lookups, each, &Lookup::relation) == 0 &&
           may_have_rows(*each, kLeastRows);
  });
}

bool uses_only_stored_columns(const Facts& facts, const Query& block, RelationId id) {
  return std::ranges::all_of(used_columns(block, id), [&](int index) {
    return index >= 0 && !facts.may_fail(column_of(facts.relation(id), index));
  });
}

Query take_members(Query& block, const std::vector<RelationId>& members, const Relation& hub) {
  const std::set<RelationId> ids(members.begin(), members.end());
  const RelationId hub_id = hub.id;
  Query fenced;
  fenced.from.push_back({hub});
  fenced.where = take_conditions(block, [&](const Expr& condition) { return reads_only(condition, ids); });
  for (const RelationId id : members) {
    if (id != hub_id) {
      fenced.from.push_back({take_relation(block, id, hub_id)});
    }
  }
  return fenced;
}

void fence(Subject& subject, Query& block, const std::vector<RelationId>& members) {
  add_group_keys(block, ungrouped_columns(block, {members.begin(), members.end()}));
  const Relation hub = subject.facts.relation(members.front());
  Cte cte{.id = subject.ids.next(),
          .name = unused_name(subject.statement, "filtered_" + table_of(hub)->name.name),
          .query = Box(take_members(block, members, hub)),
          .materialization = Cte::Materialization::Always};
  std::map<ColumnId, int> positions;
  for (const Relation* member : relations_of(*cte.query)) {
    for (const int index : used_columns(block, member->id)) {
      positions[{.relation = member->id, .index = index}] =
          expose(*cte.query, column_of(*member, index), member->columns[index].name);
    }
  }
  const Relation scan = scan_of(cte, cte.name, subject.ids.next());
  for_each_expr(block, [&](Expr& part) {
    if (auto* column = part.as<ColumnRef>(); column != nullptr && positions.contains(column->id)) {
      column->id = {.relation = scan.id, .index = positions.at(column->id)};
    }
  });
  const std::vector<Relation*> relations = relations_of(block);
  **std::ranges::find(relations, hub.id, &Relation::id) = scan;
  tidy_block(block);
  block.ctes.push_back(std::move(cte));
}

}  // namespace

std::vector<Match> fence_join(Subject& subject) {
  std::vector<Match> matches;
  for (const Star& star : stars_of(subject.statement, kLeastRows)) {
    if (!joins_more_than_lookups(star)) {
      continue;
    }
    const std::vector<RelationId> members = members_of(star);
    const auto can_move = [&](RelationId id) { return uses_only_stored_columns(subject.facts, *star.block, id); };
    // A correlated block would lose the indexes that its outer references use.
    if (members.size() < 2 || !free_relations(*star.block).empty() || !std::ranges::all_of(members, can_move)) {
      continue;
    }
    const std::vector<Expr> ungrouped = ungrouped_columns(*star.block, {members.begin(), members.end()});
    if (Proof proof = groups_determine(*star.block, ungrouped, subject.facts)) {
      matches.push_back({.cause = "The table " + table_of(*star.hub)->name.name +
                                  " is now joined to the small tables that filter it before any other.",
                         .relies_on = std::move(*proof),
                         .apply = [&subject, block = star.block, members] { fence(subject, *block, members); }});
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
