#include "sql/print/names.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "sql/tree/build.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::sql::printing {

Names::Names(const Query& statement, bool as_written) : as_written_(as_written) {
  for (const Query* block : all_blocks(statement)) {
    for (const Cte& each : block->ctes) {
      ctes_[each.id] = &each;
      cte_names_.insert(each.name);
    }
  }
}

void Names::enter(const Query& block) {
  // An alias must not hide an outer relation that the block refers to.
  std::set<std::string> taken;
  if (!scopes_.empty()) {
    for (const RelationId outer : free_relations(block)) {
      taken.insert(alias(outer));
    }
  }
  for (const Relation* relation : relations_of(block)) {
    Named named{.alias = claim_name(relation->alias, taken)};
    std::set<std::string> column_names;
    for (const Column& each : relation->columns) {
      named.columns.push_back(as_written_ ? each.name : claim_name(each.name, column_names));
    }
    relations_[relation->id] = std::move(named);
  }

  // The result of a set operation is not visible from its branches.
  Scope scope;
  if (set_operation_of(block) == nullptr) {
    for (const FromItem& item : block.from) {
      std::ranges::move(visible_columns(item), std::back_inserter(scope.columns));
    }
  }
  for (const VisibleColumn& each : scope.columns) {
    if (!scope.by_name.emplace(each.name, each.id).second) {
      scope.by_name[each.name].reset();
    }
  }
  scopes_.push_back(std::move(scope));
}

void Names::leave() { scopes_.pop_back(); }

std::vector<VisibleColumn> Names::star(RelationId id) const {
  std::vector<VisibleColumn> result;
  int index = 0;
  for (const std::string& name : columns(id)) {
    result.push_back({.name = name, .id = ColumnId{.relation = id, .index = index++}});
  }
  return result;
}

std::vector<VisibleColumn> Names::visible_columns(const FromItem& item) const {
  if (const Relation* relation = item.relation()) {
    return star(relation->id);
  }
  const Join& join = *item.join();
  std::vector<VisibleColumn> left = visible_columns(*join.left);
  std::vector<VisibleColumn> right = visible_columns(*join.right);
  const auto take = [](std::vector<VisibleColumn>& side, const std::string& name) {
    const auto found = std::ranges::find(side, name, &VisibleColumn::name);
    const std::optional<ColumnId> id = found == side.end() ? std::nullopt : found->id;
    std::erase_if(side, [&](const VisibleColumn& each) { return each.name == name; });
    return id;
  };
  std::vector<VisibleColumn> result;
  for (const std::string& name : as_written_ ? join.using_columns : std::vector<std::string>()) {
    const std::optional<ColumnId> from_left = take(left, name);
    const std::optional<ColumnId> from_right = take(right, name);
    result.push_back({.name = name});
    if (join.kind != Join::Kind::Full) {
      result.back().id = join.kind == Join::Kind::Right ? from_right : from_left;
    }
  }
  std::ranges::move(left, std::back_inserter(result));
  std::ranges::move(right, std::back_inserter(result));
  return result;
}

std::string Names::column(ColumnId id) const {
  constexpr std::array kSystemColumns{"ctid", "xmin", "cmin", "xmax", "cmax", "tableoid"};
  return id.index >= 0 ? columns(id.relation).at(id.index) : kSystemColumns.at(-id.index - 1);
}

bool Names::resolves_unqualified(ColumnId id) const {
  const std::string name = column(id);
  for (const Scope& scope : std::views::reverse(scopes_)) {
    if (const auto found = scope.by_name.find(name); found != scope.by_name.end()) {
      return found->second == id;
    }
  }
  return false;
}

bool Names::is_column_name(const std::string& name) const {
  return std::ranges::any_of(scopes_, [&](const Scope& scope) { return scope.by_name.contains(name); });
}

}  // namespace pgwhet::sql::printing
