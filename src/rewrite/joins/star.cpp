#include "rewrite/joins/star.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "rewrite/inspect.hpp"
#include "rewrite/joins/from_list.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;

namespace {

constexpr double kFarSmaller = 10;

bool is_stored(const Relation& relation) {
  const auto* scan = relation.as<TableScan>();
  return scan != nullptr && !scan->sample && !is_view(relation) && scan->table->kind != db::Table::Kind::Foreign;
}

bool is_lookup(const Relation& relation, int column, const Relation& hub) {
  const double rows = estimated_rows(relation);
  return is_unique_column(relation, column) || (rows > 0 && rows * kFarSmaller <= estimated_rows(hub));
}

void add_stars(Query& block, double least_rows, std::vector<Star>& stars) {
  std::vector<Relation*> tables = inner_relations(block);
  std::erase_if(tables, [](const Relation* each) { return !is_stored(*each); });
  if (tables.size() < 2) {
    return;
  }
  std::map<RelationId, std::vector<const Expr*>> filters;
  std::vector<std::pair<ColumnId, ColumnId>> links;
  for (const Expr* condition : row_conditions(block)) {
    if (const auto columns = equated_columns(*condition);
        columns && columns->first.relation != columns->second.relation) {
      links.push_back(*columns);
      links.emplace_back(columns->second, columns->first);
    } else if (const std::optional<RelationId> id = filtered_relation(*condition)) {
      filters[*id].push_back(condition);
    }
  }
  for (Relation* hub : tables) {
    Star star{.block = &block, .hub = hub};
    for (const auto& [from, to] : links) {
      const auto other = std::ranges::find(tables, to.relation, &Relation::id);
      if (from.relation == hub->id && from.index >= 0 && to.index >= 0 && other != tables.end() &&
          is_lookup(**other, to.index, *hub) && std::ranges::count(star.lookups, *other, &Lookup::relation) == 0) {
        star.lookups.push_back(
            {.relation = *other, .column = to.index, .hub_column = from.index, .filters = filters[to.relation]});
      }
    }
    if (!star.lookups.empty() && may_have_rows(*hub, least_rows)) {
      stars.push_back(std::move(star));
    }
  }
}

}  // namespace

std::vector<Star> stars_of(Query& statement, double least_rows) {
  std::vector<Star> stars;
  for (Query* block : all_blocks(statement)) {
    add_stars(*block, least_rows, stars);
  }
  std::ranges::stable_sort(stars, std::greater(), [](const Star& star) { return estimated_rows(*star.hub); });
  return stars;
}

double estimated_rows(const Relation& relation) {
  const db::Table* table = table_of(relation);
  return table == nullptr ? 0 : std::max(table->estimated_rows, 0.0);
}

bool may_have_rows(const Relation& relation, double rows) {
  return estimated_rows(relation) == 0 || estimated_rows(relation) >= rows;
}

std::optional<RelationId> filtered_relation(const Expr& condition) {
  const std::set<RelationId> used = free_relations(condition);
  return used.size() == 1 ? std::optional(*used.begin()) : std::nullopt;
}

bool is_unique_column(const Relation& relation, int column) {
  const auto* scan = relation.as<TableScan>();
  return scan != nullptr && column >= 0 && std::ranges::any_of(scan->table->keys, [&](const db::UniqueKey& key) {
           return key.columns.size() == 1 && key.columns.front() == scan->column_names[column];
         });
}

bool picks_one_row(const Relation& relation, const std::vector<const Expr*>& filters) {
  return std::ranges::any_of(filters, [&](const Expr* filter) {
    return is_equality(*filter) && std::ranges::any_of(filter->args, [&](const Expr& side) {
             const auto* column = without_implicit_casts(side).as<ColumnRef>();
             return column != nullptr && is_unique_column(relation, column->id.index);
           });
  });
}

}  // namespace pgwhet::rewrite
