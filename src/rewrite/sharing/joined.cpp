#include "rewrite/sharing/joined.hpp"

#include "rewrite/edit.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite::sharing {

using namespace sql;

namespace {

void add_inner_joined(const FromItem& item, std::vector<const Relation*>& found) {
  if (const Join* join = item.join(); join == nullptr) {
    found.push_back(item.relation());
  } else if (join->kind == Join::Kind::Inner) {
    add_inner_joined(*join->left, found);
    add_inner_joined(*join->right, found);
  }
}

}  // namespace

std::vector<const Relation*> inner_joined(const Query& block) {
  std::vector<const Relation*> found;
  for (const FromItem& item : block.from) {
    add_inner_joined(item, found);
  }
  return found;
}

std::set<ColumnId> columns_read(const Query& block, const std::set<const Expr*>& ignored) {
  std::set<const Expr*> ignored_parts;
  for (const Expr* condition : ignored) {
    for_each_expr(*condition, [&](const Expr& part) { ignored_parts.insert(&part); });
  }
  std::set<ColumnId> read;
  for_each_expr(block, [&](const Expr& part) {
    if (part.is<ColumnRef>() && !ignored_parts.contains(&part)) {
      read.insert(part.as<ColumnRef>()->id);
    }
  });
  return read;
}

void erase_relations(Query& block, const std::set<RelationId>& old) {
  flatten_inner_joins(block);
  std::erase_if(block.where, [](const Expr& each) { return each.is<Constant>() && each.as<Constant>()->value == "t"; });
  std::erase_if(block.from,
                [&](const FromItem& item) { return item.relation() != nullptr && old.contains(item.relation()->id); });
}

void replace_relations(Query& block, const std::set<RelationId>& old, const Relation& replacement,
                       const std::map<ColumnId, int>& positions) {
  erase_relations(block, old);
  // First, where every LATERAL item can see it.
  block.from.insert(block.from.begin(), FromItem{replacement});
  for (const RelationId id : old) {
    replace_columns(block, id, [&](int index) { return column_of(replacement, positions.at({id, index})); });
  }
}

bool scans_stored_table(const Relation& relation) {
  const auto* scan = relation.as<TableScan>();
  return scan != nullptr && !scan->sample && !is_view(relation) && scan->table->kind != db::Table::Kind::Foreign &&
         scan->table->computed_columns.empty();
}

}  // namespace pgwhet::rewrite::sharing
