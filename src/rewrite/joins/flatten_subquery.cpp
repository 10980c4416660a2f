// SELECT s.day, sum(s.rating) FROM (SELECT day, rating FROM post WHERE rating > 5) s GROUP BY s.day
//   =>  SELECT day, sum(rating) FROM post WHERE rating > 5 GROUP BY day
//
// Merges a derived table, or a CTE that is used once and not materialised, into its parent, so that other rules see
// one block. Either it only filters and projects, or its parent only picks columns, sorts and limits.
//
// NULLs: an outer join blanks computed columns too, so on its nullable side only plain columns are merged, and the
// filters join ON. In `blog LEFT JOIN (SELECT 1 AS one FROM post) s`, `one` may be NULL. Errors: the planner merges
// the same blocks by itself.

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/joins/from_list.hpp"
#include "rewrite/joins/nesting.hpp"
#include "rewrite/joins/rules.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;

namespace {

// The list that takes the relation's filters, if there is one.
std::vector<Expr>* home_for_filters(Query& parent, const Relation& relation) {
  if (std::ranges::count(inner_relations(parent), &relation) > 0) {
    return &parent.where;
  }
  for (const OuterJoin& join : outer_joins(parent)) {
    if (join.nullable->relation() == &relation) {
      return join.on;
    }
  }
  return nullptr;
}

// Whether the used outputs are different columns of the query's own relations.
bool passes_columns_on(const Query& query, const std::set<int>& used) {
  const std::set<RelationId> own = relation_ids(query);
  std::set<ColumnId> seen;
  return std::ranges::all_of(used, [&](int index) {
    const auto* column = query.outputs[index].expr.as<ColumnRef>();
    return column != nullptr && own.contains(column->id.relation) && seen.insert(column->id).second;
  });
}

bool can_merge(const Query& query, Query& parent, const Relation& relation, const std::set<int>& used) {
  if (query.from.empty() || !query.ctes.empty() || !query.order_by.empty() || !only_filters_and_projects(query)) {
    return false;
  }
  const std::vector<Expr>* home = home_for_filters(parent, relation);
  return home != nullptr && ((home == &parent.where && parent.grouping_sets.empty()) || passes_columns_on(query, used));
}

bool is_wrapper(const Query& parent, const Relation& relation) {
  const auto is_column = [&](const Expr& expr) {
    return expr.is<ColumnRef>() && expr.as<ColumnRef>()->id.relation == relation.id;
  };
  return parent.from.size() == 1 && parent.from.front().relation() != nullptr && parent.where.empty() &&
         !parent.distinct && parent.distinct_on.empty() && parent.windows.empty() &&
         std::ranges::all_of(parent.outputs, is_column, &Output::expr) &&
         std::ranges::all_of(parent.order_by, [&](const SortKey& key) { return is_column(*key.expr); }) &&
         !is_aggregated(parent);
}

bool can_unwrap(const Query& query, const Query& parent, const Relation& relation) {
  if (!is_wrapper(parent, relation) || !query.ctes.empty() || has_set_returning_output(query) ||
      std::ranges::any_of(relations_of(query), [](const Relation* each) {
        return each->as<SetOperation>() != nullptr || each->as<Values>() != nullptr;
      })) {
    return false;
  }
  std::set<int> shown;
  for (const Output& output : parent.outputs) {
    shown.insert(output.expr.as<ColumnRef>()->id.index);
  }
  const bool needs_every_output = query.distinct || (query.group_by.empty() && is_aggregated(query));
  const bool parent_cuts = parent.limit || parent.offset || !parent.order_by.empty();
  return (!needs_every_output || shown.size() == query.outputs.size()) &&
         (!parent_cuts || (!query.limit && !query.offset)) &&
         (parent.order_by.empty() || (query.order_by.empty() && query.distinct_on.empty()));
}

// Takes the query out, and puts its outputs where its columns were used.
Query dissolve(const NestedTable& table, IdSource& ids) {
  Query query = std::exchange(*table.query, {});
  if (table.cte != nullptr) {
    std::erase_if(table.owner->ctes, [id = table.cte->id](const Cte& cte) { return cte.id == id; });
    table.owner->with_recursive = table.owner->with_recursive && !table.owner->ctes.empty();
  }
  const auto [parent, relation] = table.scans.front();
  replace_columns(*parent, relation->id, [&](int index) { return fresh_copy(query.outputs[index].expr, ids); });
  return query;
}

void merge(const NestedTable& table, IdSource& ids) {
  Query query = dissolve(table, ids);
  const auto [parent, relation] = table.scans.front();
  std::vector<Expr>& home = *home_for_filters(*parent, *relation);
  home.insert(&home == &parent->where ? home.begin() : home.end(), query.where.begin(), query.where.end());
  const std::vector<FromItem*> items = from_items(*parent);
  FromItem& item = **std::ranges::find_if(items, [&](const FromItem* each) { return each->relation() == relation; });
  item = take_joined_from(query);
  tidy_block(*parent);
}

void unwrap(const NestedTable& table, IdSource& ids) {
  Query query = dissolve(table, ids);
  Query& parent = *table.scans.front().block;
  query.ctes = std::move(parent.ctes);
  query.with_recursive = parent.with_recursive;
  query.outputs = std::move(parent.outputs);
  if (!parent.order_by.empty()) {
    query.order_by = std::move(parent.order_by);
  }
  if (parent.limit || parent.offset) {
    query.limit = std::move(parent.limit);
    query.offset = std::move(parent.offset);
    query.with_ties = parent.with_ties;
  }
  parent = std::move(query);
  tidy_block(parent);
}

}  // namespace

std::vector<Match> flatten_subquery(Subject& subject) {
  std::vector<Match> matches;
  for (const NestedTable& table : nested_tables(subject.statement)) {
    const auto [parent, relation] = table.scans.front();
    if (table.scans.size() > 1 || relation->lateral || (table.cte != nullptr && is_materialized(*table.cte, 1))) {
      continue;
    }
    const std::set<int> used = used_columns(*parent, relation->id);
    if (!used.empty() && *used.begin() < 0) {
      continue;
    }
    const bool merges = can_merge(*table.query, *parent, *relation, used);
    if (merges || can_unwrap(*table.query, *parent, *relation)) {
      matches.push_back({.cause = "The subquery " + table.name() + " is merged into the block that reads it.",
                         .apply = [&subject, table, edit = merges ? merge : unwrap] { edit(table, subject.ids); }});
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
