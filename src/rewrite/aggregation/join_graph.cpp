#include "rewrite/aggregation/join_graph.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/inspect.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite::aggregation {

using namespace sql;

namespace {

bool stands_alone(const Relation& relation) {
  if (const auto* scan = relation.as<TableScan>()) {
    return !scan->sample;
  }
  if (const auto* scan = relation.as<FunctionScan>()) {
    return std::ranges::all_of(scan->items, [](const auto& item) { return free_relations(item.call).empty(); });
  }
  return !relation.lateral && relation.as<OpaqueScan>() == nullptr;
}

std::set<RelationId> ids_in(const FromItem& item) {
  std::set<RelationId> ids;
  for (const Relation* relation : relations_of(item)) {
    ids.insert(relation->id);
  }
  return ids;
}

bool seems_keyed_by(const Relation& relation, const std::set<ColumnId>& columns, const Facts& facts) {
  if (const auto* scan = relation.as<TableScan>()) {
    const auto is_covered = [&](const std::string& name) {
      const auto index = std::ranges::find(scan->column_names, name) - scan->column_names.begin();
      return columns.contains({.relation = relation.id, .index = static_cast<int>(index)});
    };
    return std::ranges::any_of(scan->table->keys,
                               [&](const db::UniqueKey& key) { return std::ranges::all_of(key.columns, is_covered); });
  }
  const std::vector<Facts::Definition> sources = facts.definitions({.relation = relation.id});
  if (sources.size() != 1) {
    return false;
  }
  // Groups are as a rule joined on their keys.
  const Query& source = *sources.front().block;
  if (source.distinct || !source.group_by.empty() || has_at_most_one_row(source)) {
    return true;
  }
  if (const SetOperation* operation = set_operation_of(source)) {
    return !operation->all;
  }
  std::set<ColumnId> inner;
  for (const ColumnId column : columns) {
    if (column.relation == relation.id && column.index >= 0 && column.index < std::ssize(source.outputs) &&
        source.outputs[column.index].expr.is<ColumnRef>()) {
      inner.insert(source.outputs[column.index].expr.as<ColumnRef>()->id);
    }
  }
  const std::vector<const Relation*> read = relations_of(source);
  return read.size() == 1 && seems_keyed_by(*read.front(), inner, facts);
}

// Chains a list's items with JOIN, each as soon as a condition links it to those before.
class JoinChain {
 public:
  explicit JoinChain(JoinList list) : list_(std::move(list)) {
    for (const JoinList::Item& item : list_.items) {
      pending_.merge(ids_in(item.from));
    }
  }

  void install(Query& block) {
    FromItem chain = take(std::ranges::find(list_.items, false, &JoinList::Item::optional)).from;
    while (!list_.items.empty()) {
      auto next = std::ranges::find_if(list_.items, [this](const JoinList::Item& item) { return is_ready(item); });
      if (next == list_.items.end()) {
        next = std::ranges::find(list_.items, false, &JoinList::Item::optional);
      }
      JoinList::Item item = take(next);
      chain = {Join{.kind = item.optional ? Join::Kind::Left : Join::Kind::Inner,
                    .left = Box(std::move(chain)),
                    .right = Box(std::move(item.from)),
                    .on = std::move(item.on)}};
    }
    block.from.push_back(std::move(chain));
    block.where = std::move(list_.where);
  }

 private:
  [[nodiscard]] bool can_test(const Expr& condition, const std::set<RelationId>& added) const {
    return std::ranges::all_of(free_relations(condition),
                               [&](RelationId id) { return added.contains(id) || !pending_.contains(id); });
  }

  [[nodiscard]] bool links(const Expr& condition, const std::set<RelationId>& added) const {
    return !reads_none(condition, added) && !reads_none(condition, placed_) && can_test(condition, added);
  }

  [[nodiscard]] bool is_ready(const JoinList::Item& item) const {
    const std::set<RelationId> added = ids_in(item.from);
    return item.optional ? std::ranges::all_of(item.on, [&](const Expr& each) { return can_test(each, added); })
                         : std::ranges::any_of(list_.where, [&](const Expr& each) { return links(each, added); });
  }

  JoinList::Item take(std::vector<JoinList::Item>::iterator position) {
    JoinList::Item item = std::move(*position);
    list_.items.erase(position);
    const std::set<RelationId> added = ids_in(item.from);
    for (Expr& condition : std::exchange(list_.where, {})) {
      (!item.optional && links(condition, added) ? item.on : list_.where).push_back(std::move(condition));
    }
    for (const RelationId id : added) {
      pending_.erase(id);
      placed_.insert(id);
    }
    return item;
  }

  JoinList list_;
  std::set<RelationId> pending_;
  std::set<RelationId> placed_;
};

}  // namespace

std::vector<Members> each_of(Members members) {
  std::vector<Members> singles;
  for (; members != 0; members &= members - 1) {
    singles.push_back(members & ~(members - 1));
  }
  return singles;
}

Proof fixes_rows(const Facts& facts, const Query& block, std::vector<const Expr*> given,
                 const std::set<RelationId>& relations) {
  // Two rows of a table with no key can be equal as wholes.
  std::erase_if(given, [](const Expr* each) { return each->is<ColumnRef>() && each->as<ColumnRef>()->id.index < 0; });
  Constraints constraints;
  for (const RelationId id : relations) {
    const Relation& relation = facts.relation(id);
    if (relation.columns.empty()) {
      return std::nullopt;
    }
    Expr row = column_of(relation, 0);
    row.as<ColumnRef>()->id.index = ColumnId::kWholeRow;
    if (!rely_on(facts.determines(block, given, row), constraints)) {
      return std::nullopt;
    }
  }
  return constraints;
}

std::optional<JoinGraph> JoinGraph::of(const Query& block, const Facts& facts) {
  const std::vector<const Relation*> relations = relations_of(block);
  if (relations.size() < 2 || relations.size() >= std::numeric_limits<Members>::digits ||
      !std::ranges::all_of(relations, [](const Relation* each) { return stands_alone(*each); })) {
    return std::nullopt;
  }
  JoinGraph graph(block, facts);
  for (const FromItem& item : block.from) {
    graph.add(item);
  }
  graph.add_conditions(block.where, 0);
  return graph.items_.size() < 2 ? std::nullopt : std::optional(std::move(graph));
}

void JoinGraph::add(const FromItem& item) {
  const Join* join = item.join();
  if (join == nullptr || join->kind == Join::Kind::Full) {
    add_member(item);
  } else if (join->kind == Join::Kind::Inner) {
    add(*join->left);
    add(*join->right);
    add_conditions(join->on, 0);
  } else {
    const bool left = join->kind == Join::Kind::Left;
    add(left ? *join->left : *join->right);
    const Members nullable = add_member(left ? *join->right : *join->left);
    optional_ |= nullable;
    add_conditions(join->on, nullable);
  }
}

Members JoinGraph::add_member(const FromItem& item) {
  const Members member = Members{1} << items_.size();
  items_.push_back(&item);
  for (const Relation* relation : relations_of(item)) {
    member_of_[relation->id] = member;
  }
  return member;
}

void JoinGraph::add_conditions(const std::vector<Expr>& conjuncts, Members owner) {
  for (const Expr& condition : conjuncts) {
    conditions_.push_back({.expr = &condition, .reads = read_by(condition), .owner = owner});
  }
}

const FromItem& JoinGraph::item(Members member) const { return *items_.at(std::countr_zero(member)); }

std::set<RelationId> JoinGraph::ids(Members members) const {
  std::set<RelationId> found;
  for (const auto& [id, member] : member_of_) {
    if (is_subset(member, members)) {
      found.insert(id);
    }
  }
  return found;
}

Members JoinGraph::read_by(const Expr& expr) const {
  Members found = 0;
  for_each_expr(expr, [&](const Expr& part) {
    if (const auto* column = part.as<ColumnRef>()) {
      const auto known = member_of_.find(column->id.relation);
      found |= known == member_of_.end() ? 0 : known->second;
    }
  });
  return found;
}

ExprTest JoinGraph::is_column_of(Members members) const {
  return [this, members](const Expr& part) { return part.is<ColumnRef>() && (read_by(part) & members) != 0; };
}

Members JoinGraph::with_prerequisites(Members members) const {
  // An ON clause reads only earlier members, so one pass from the back is enough.
  for (std::size_t i = conditions_.size(); i > 0; --i) {
    members |= (conditions_[i - 1].owner & members) != 0 ? conditions_[i - 1].reads : 0;
  }
  return members;
}

Members JoinGraph::neighbours(Members members) const {
  Members found = 0;
  for (const Condition& condition : conditions_) {
    const Members linked = condition.reads | condition.owner;
    found |= (linked & members) != 0 ? linked : 0;
  }
  return found & ~members;
}

Members JoinGraph::reach(Members from, Members within) const {
  const Members next = neighbours(from) & within;
  return next == 0 ? from : reach(from | next, within);
}

std::vector<Members> JoinGraph::components(Members within) const {
  std::vector<Members> found;
  for (; within != 0; within &= ~found.back()) {
    found.push_back(reach(each_of(within).front(), within));
  }
  return found;
}

Proof JoinGraph::fixes_rows(const std::vector<const Expr*>& given, Members members) const {
  return aggregation::fixes_rows(*facts_, *block_, given, ids(members));
}

// Takes the equalities of the key out of `unmet`.
Proof JoinGraph::follows_foreign_key(const Relation& child, const Relation& parent,
                                     std::set<const Expr*>& unmet) const {
  for (const Reference& key : Facts::foreign_keys(child, parent)) {
    Constraints constraints{key.constraint};
    std::set<const Expr*> left = unmet;
    bool holds = true;
    for (std::size_t i = 0; i < key.columns.size(); ++i) {
      const auto joins = [&](const Expr* condition) {
        const auto pair = equated_columns(*condition);
        return pair && std::set{pair->first, pair->second} == std::set{key.columns[i], key.parent_columns[i]};
      };
      holds = holds && std::erase_if(left, joins) > 0 &&
              rely_on(facts_->not_null(column_of(child, key.columns[i].index)), constraints);
    }
    if (holds) {
      unmet = std::move(left);
      return constraints;
    }
  }
  return std::nullopt;
}

Proof JoinGraph::keeps_all_rows(Members members) const {
  std::set<const Expr*> unmet;
  for (const Condition& condition : conditions_) {
    if (condition.owner == 0 && (condition.reads == 0 || !is_subset(condition.reads, members))) {
      unmet.insert(condition.expr);
    }
  }
  Constraints constraints;
  for (Members before = 0; std::exchange(before, members) != members;) {
    for (const Members member : each_of(all() & ~optional_ & ~members)) {
      const Relation* parent = item(member).relation();
      const auto refers_to_it = [&](RelationId child) {
        return rely_on(follows_foreign_key(facts_->relation(child), *parent, unmet), constraints);
      };
      members |= parent != nullptr && std::ranges::any_of(ids(members), refers_to_it) ? member : 0;
    }
  }
  return unmet.empty() && (members | optional_) == all() ? Proof(constraints) : std::nullopt;
}

std::set<ColumnId> JoinGraph::columns_equated(Members member, Members known) const {
  std::set<ColumnId> columns;
  for (const Condition& condition : conditions_) {
    if ((condition.reads & ~known) != member || !is_subset(condition.owner, member) || !is_equality(*condition.expr)) {
      continue;
    }
    for (int side = 0; side < 2; ++side) {
      const auto* column = without_implicit_casts(condition.expr->args[side]).as<ColumnRef>();
      if (column != nullptr && is_subset(read_by(condition.expr->args[1 - side]), known)) {
        columns.insert(column->id);
      }
    }
  }
  return columns;
}

Members JoinGraph::with_lookups(Members known) const {
  for (const Members member : each_of(all() & ~known)) {
    if (covers_key(member, columns_equated(member, known))) {
      return with_lookups(known | member);
    }
  }
  return known;
}

Members JoinGraph::filtered() const {
  Members found = 0;
  for (const Condition& condition : conditions_) {
    found |= std::has_single_bit(condition.reads) ? condition.reads : 0;
  }
  return found;
}

Members JoinGraph::picked_by_value() const {
  Members found = 0;
  for (const Members member : each_of(filtered())) {
    const auto is_selective = [this](ColumnId column) {
      return column.index < 0 || facts_->relation(column.relation).columns[column.index].type->oid != type_oid::kBool;
    };
    std::set<ColumnId> columns = columns_equated(member, 0);
    std::erase_if(columns, [this](ColumnId column) { return !member_of_.contains(column.relation); });
    found |= std::ranges::any_of(columns, is_selective) ? member : 0;
  }
  return found;
}

bool JoinGraph::covers_key(Members member, const std::set<ColumnId>& columns) const {
  const Relation* relation = item(member).relation();
  return relation != nullptr && seems_keyed_by(*relation, columns, *facts_);
}

double JoinGraph::rows(Members member) const {
  const Relation* relation = item(member).relation();
  const db::Table* table = relation == nullptr ? nullptr : table_of(*relation);
  return table == nullptr ? 0 : table->estimated_rows;
}

std::string JoinGraph::name(Members member) const {
  const Relation& relation = *relations_of(item(member)).front();
  const db::Table* table = table_of(relation);
  return table == nullptr ? relation.alias : table->name.name;
}

JoinList JoinGraph::copy(Members members) const {
  JoinList list;
  for (const Members member : each_of(members)) {
    list.items.push_back({.from = item(member), .optional = is_subset(member, optional_)});
    for (const Condition& condition : conditions_) {
      if (condition.owner == member) {
        list.items.back().on.push_back(*condition.expr);
      }
    }
  }
  for (const Condition& condition : conditions_) {
    if (condition.owner == 0 && is_subset(condition.reads, members)) {
      list.where.push_back(*condition.expr);
    }
  }
  return list;
}

void JoinGraph::install(JoinList list, Query& block) const {
  block.from.clear();
  if (std::ranges::any_of(block_->from, [](const FromItem& each) { return each.join() != nullptr; })) {
    JoinChain(std::move(list)).install(block);
    return;
  }
  for (JoinList::Item& each : list.items) {
    block.from.push_back(std::move(each.from));
  }
  block.where = std::move(list.where);
}

}  // namespace pgwhet::rewrite::aggregation
