#include "rewrite/subqueries/placement.hpp"

#include <algorithm>
#include <utility>

#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite::subqueries {

using namespace sql;

namespace {

void visit_inputs(const Placement& place, const std::function<void(const Placement&)>& visit) {
  if (Join* join = place.item->join()) {
    visit_inputs({.block = place.block, .item = &*join->left, .parent = place.item}, visit);
    visit_inputs({.block = place.block, .item = &*join->right, .parent = place.item}, visit);
  } else {
    visit(place);
  }
}

bool preserves(const FromItem& item, const FromItem* wanted) {
  const Join* join = item.join();
  if (&item == wanted || join == nullptr) {
    return &item == wanted;
  }
  const bool inner = join->kind == Join::Kind::Inner;
  return ((inner || join->kind == Join::Kind::Left) && preserves(*join->left, wanted)) ||
         ((inner || join->kind == Join::Kind::Right) && preserves(*join->right, wanted));
}

}  // namespace

RelationIds Placement::partners() const {
  RelationIds ids;
  for (const Relation* each : parent != nullptr ? relations_of(*parent) : relations_of(std::as_const(*block))) {
    ids.insert(each->id);
  }
  ids.erase(relation().id);
  return ids;
}

bool Placement::follows_preserved_rows() const {
  return parent == nullptr ||
         (is_right_input() && (join()->kind == Join::Kind::Inner || join()->kind == Join::Kind::Left) &&
          std::ranges::any_of(block->from, [this](const FromItem& each) { return preserves(each, parent); }));
}

bool has_lateral_item(const Query& block) {
  return std::ranges::any_of(relations_of(block), [](const Relation* each) {
    return each->lateral || each->as<FunctionScan>() != nullptr || each->as<OpaqueScan>() != nullptr;
  });
}

void for_each_placement(Query& statement, const std::function<void(const Placement&)>& visit) {
  for (Query* block : all_blocks(statement)) {
    for (FromItem& item : block->from) {
      visit_inputs({.block = block, .item = &item}, visit);
    }
  }
}

}  // namespace pgwhet::rewrite::subqueries
