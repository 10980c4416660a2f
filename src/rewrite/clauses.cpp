#include "rewrite/clauses.hpp"

#include <algorithm>
#include <utility>

#include "sql/tree/build.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;

namespace {

void add_join_lists(FromItem& item, std::vector<std::vector<Expr>*>& lists) {
  if (Join* join = item.join()) {
    add_join_lists(*join->left, lists);
    add_join_lists(*join->right, lists);
    lists.push_back(&join->on);
  }
}

bool aggregates_may_fail(const Expr& condition, const Facts& facts) {
  return contains(condition, [&](const Expr& part) { return part.is<Aggregate>() && facts.may_fail(part); });
}

}  // namespace

std::vector<std::vector<Expr>*> condition_lists(Query& block) {
  std::vector<std::vector<Expr>*> lists{&block.where};
  for (FromItem& item : block.from) {
    add_join_lists(item, lists);
  }
  lists.push_back(&block.having);
  return lists;
}

bool values_may_fail(Query& block, const Facts& facts) {
  std::set<const Expr*> conditions;
  for (const std::vector<Expr>* list : condition_lists(block)) {
    for (const Expr& condition : *list) {
      conditions.insert(&condition);
    }
  }
  bool found = false;
  for_each_clause(block, [&](const Expr& clause) {
    found = found || (conditions.contains(&clause) ? aggregates_may_fail(clause, facts) : facts.may_fail(clause));
  });
  return found;
}

void descend(Expr& expr, const std::function<bool(Expr&)>& visit) {
  if (visit(expr)) {
    for_each_child(expr, [&](Expr& child) { descend(child, visit); });
  }
}

void flatten_logic(Query& block) {
  for_each_clause(block, [](Expr& clause) {
    for_each_expr(clause, [](Expr& part) {
      if (part.is(Logic::And)) {
        part = make_logic(Logic::And, std::move(part.args));
      }
    });
  });
  for (std::vector<Expr>* list : condition_lists(block)) {
    for (Expr& condition : std::exchange(*list, {})) {
      add_conjunct(*list, std::move(condition));
    }
  }
}

void qualify_columns(Expr& expr) {
  for_each_expr(expr, [](Expr& part) {
    if (auto* column = part.as<ColumnRef>()) {
      column->qualified = true;
    }
  });
}

bool is_materialized(const Cte& cte, int scans) {
  return cte.materialization == Cte::Materialization::Default ? scans > 1
                                                              : cte.materialization == Cte::Materialization::Always;
}

bool intersects(const std::set<RelationId>& a, const std::set<RelationId>& b) {
  return std::ranges::any_of(a, [&](RelationId id) { return b.contains(id); });
}

std::set<RelationId> relation_ids(const Query& block) {
  std::set<RelationId> ids;
  for (const Relation* relation : relations_of(block)) {
    ids.insert(relation->id);
  }
  return ids;
}

std::string unused_name(const Query& statement, const std::string& wish) {
  std::set<std::string> taken;
  for (const Query* block : all_blocks(statement)) {
    for (const Cte& cte : block->ctes) {
      taken.insert(cte.name);
    }
    for (const Relation* relation : relations_of(*block)) {
      taken.insert(relation->alias);
    }
  }
  return claim_name(wish, taken);
}

}  // namespace pgwhet::rewrite
