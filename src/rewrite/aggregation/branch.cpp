#include "rewrite/aggregation/branch.hpp"

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite::aggregation {

using namespace sql;

namespace {

std::vector<const Expr*> conditions_on(const JoinGraph& graph, Members members) {
  std::vector<const Expr*> found;
  for (const JoinGraph::Condition& condition : graph.conditions()) {
    if (condition.owner == 0 && (condition.reads & members) != 0) {
      found.push_back(condition.expr);
    }
  }
  return found;
}

}  // namespace

Branch::Branch(const JoinGraph& graph, Members members) : Branch(graph, members, conditions_on(graph, members)) {}

Branch::Branch(const JoinGraph& graph, Members members, std::vector<const Expr*> conditions)
    : graph_(&graph), members_(members), optional_(members & graph.optional()), conditions_(std::move(conditions)) {
  require_rejected();
}

void Branch::require_rejected() {
  for (const Members member : each_of(optional_)) {
    const ExprTest is_null = graph_->is_column_of(member);
    if (std::ranges::any_of(conditions_, [&](const Expr* each) { return rejects_null(*each, is_null); })) {
      require(member);
      return;
    }
  }
}

void Branch::require(Members member) {
  optional_ &= ~member;
  std::vector<const Expr*> on;
  for (const JoinGraph::Condition& condition : graph_->conditions()) {
    if (condition.owner == member) {
      on.push_back(condition.expr);
    }
  }
  conditions_.insert(conditions_.begin(), on.begin(), on.end());
  require_rejected();
}

void Branch::prune(Members needed) {
  for (const Expr* condition : conditions_) {
    needed |= graph_->read_by(*condition);
  }
  members_ &= graph_->with_prerequisites(needed & members_) | ~optional_;
  optional_ &= members_;
}

Query Branch::rows() const {
  JoinList list = graph_->copy(members_);
  const std::vector<Members> members = each_of(members_);
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (!is_subset(members[i], optional_)) {
      list.items[i].optional = false;
      list.items[i].on.clear();
    }
  }
  list.where.clear();
  for (const Expr* condition : conditions_) {
    list.where.push_back(*condition);
    if (!is_subset(graph_->read_by(*condition), members_)) {
      qualify_columns(list.where.back());
    }
  }
  Query query;
  graph_->install(std::move(list), query);
  return query;
}

Expr Branch::exists(Symbols& symbols) const {
  Query query = rows();
  query.outputs.push_back({.expr = make_integer(symbols, 1), .name = "?column?"});
  return make_exists(std::move(query), symbols);
}

Proof Branch::is_repeatable(const Facts& facts) const {
  Constraints constraints;
  for (const RelationId id : graph_->ids(members_)) {
    const Relation& relation = facts.relation(id);
    if (is_view(relation) && relation.as<TableScan>()->table->may_leave_choices) {
      return std::nullopt;
    }
    const std::vector<Facts::Definition> sources = facts.definitions({.relation = id});
    if (!sources.empty() && !rely_on(facts.is_repeatable(*sources.front().block), constraints)) {
      return std::nullopt;
    }
  }
  const auto may_vary = [&](const Expr& part) {
    const auto* subquery = part.as<Subquery>();
    return subquery != nullptr && !rely_on(facts.is_repeatable(*subquery->query), constraints);
  };
  bool varies = false;
  const auto note = [&](const Expr& condition) { varies = varies || contains(condition, may_vary); };
  for (const JoinGraph::Condition& condition : graph_->conditions()) {
    if (((condition.reads | condition.owner) & members_) != 0) {
      note(*condition.expr);
    }
  }
  for (const Members member : each_of(members_)) {
    for_each_clause(graph_->item(member), note);
  }
  return varies ? std::nullopt : Proof(constraints);
}

}  // namespace pgwhet::rewrite::aggregation
