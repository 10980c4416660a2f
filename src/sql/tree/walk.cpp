#include "sql/tree/walk.hpp"

#include <type_traits>

// Each walk is written once, as a template over a tree that is const or not.
namespace pgwhet::sql {
namespace {

template <typename Like, typename T>
using SameConst = std::conditional_t<std::is_const_v<Like>, const T, T>;

template <typename Range, typename Visit>
void visit_each(Range& expressions, const Visit& visit) {
  for (auto& expr : expressions) {
    visit(expr);
  }
}

template <typename Optional, typename Visit>
void visit_if_present(Optional& expr, const Visit& visit) {
  if (expr) {
    visit(*expr);
  }
}

template <typename Keys, typename Visit>
void visit_sort_keys(Keys& keys, const Visit& visit) {
  for (auto& key : keys) {
    visit(*key.expr);
  }
}

template <typename E, typename Visit>
void children(E& expr, const Visit& visit) {
  visit_each(expr.args, visit);
  if (auto* aggregate = expr.template as<Aggregate>()) {
    visit_sort_keys(aggregate->order_by, visit);
    visit_if_present(aggregate->filter, visit);
  } else if (auto* call = expr.template as<WindowCall>()) {
    visit_if_present(call->filter, visit);
  }
}

template <typename R, typename Visit>
void relation_clauses(R& relation, const Visit& visit) {
  if (auto* table = relation.template as<TableScan>(); table != nullptr && table->sample) {
    visit_each(table->sample->args, visit);
    visit_if_present(table->sample->seed, visit);
  } else if (auto* functions = relation.template as<FunctionScan>()) {
    for (auto& item : functions->items) {
      visit(item.call);
    }
  } else if (auto* opaque = relation.template as<OpaqueScan>()) {
    visit(opaque->syntax);
  } else if (auto* values = relation.template as<Values>()) {
    for (auto& row : values->rows) {
      visit_each(row, visit);
    }
  }
}

template <typename F, typename Visit>
void from_clauses(F& item, const Visit& visit) {
  if (auto* join = item.join()) {
    from_clauses(*join->left, visit);
    from_clauses(*join->right, visit);
    visit_each(join->on, visit);
  } else {
    relation_clauses(*item.relation(), visit);
  }
}

template <typename Q, typename Visit>
void clauses(Q& block, const Visit& visit) {
  for (auto& cte : block.ctes) {
    visit_if_present(cte.search_and_cycle, visit);
  }
  for (auto& item : block.from) {
    from_clauses(item, visit);
  }
  visit_each(block.where, visit);
  for (auto& key : block.group_by) {
    visit(key.expr);
  }
  visit_each(block.having, visit);
  for (auto& window : block.windows) {
    visit_each(window.partition_by, visit);
    visit_sort_keys(window.order_by, visit);
    if (window.frame) {
      visit_if_present(window.frame->start_offset, visit);
      visit_if_present(window.frame->end_offset, visit);
    }
  }
  for (auto& output : block.outputs) {
    visit(output.expr);
  }
  visit_each(block.distinct_on, visit);
  visit_sort_keys(block.order_by, visit);
  visit_if_present(block.offset, visit);
  visit_if_present(block.limit, visit);
}

template <typename F>
void collect_relations(F& item, std::vector<SameConst<F, Relation>*>& found) {
  if (auto* join = item.join()) {
    collect_relations(*join->left, found);
    collect_relations(*join->right, found);
  } else {
    found.push_back(item.relation());
  }
}

template <typename Q>
std::vector<SameConst<Q, Relation>*> relations(Q& block) {
  std::vector<SameConst<Q, Relation>*> found;
  for (auto& item : block.from) {
    collect_relations(item, found);
  }
  return found;
}

// CTEs, derived tables and branches: the child blocks that are not inside an expression.
template <typename Q, typename Visit>
void source_blocks(Q& block, const Visit& visit) {
  for (auto& cte : block.ctes) {
    visit(*cte.query);
  }
  for (auto* relation : relations(block)) {
    if (auto* derived = relation->template as<DerivedTable>()) {
      visit(*derived->query);
    } else if (auto* operation = relation->template as<SetOperation>()) {
      visit_each(operation->branches, visit);
    }
  }
}

template <typename E, typename Visit>
void subquery_blocks(E& expr, const Visit& visit) {
  children(expr, [&](E& child) { subquery_blocks(child, visit); });
  if (auto* subquery = expr.template as<Subquery>()) {
    visit(*subquery->query);
  }
}

template <typename Q, typename Visit>
void child_blocks(Q& block, const Visit& visit) {
  source_blocks(block, visit);
  clauses(block, [&](SameConst<Q, Expr>& expr) { subquery_blocks(expr, visit); });
}

template <typename Q>
void collect_blocks(Q& block, std::vector<Q*>& found) {
  found.push_back(&block);
  child_blocks(block, [&](Q& child) { collect_blocks(child, found); });
}

template <typename Q, typename Visit>
void block_expressions(Q& block, const Visit& visit);

template <typename E, typename Visit>
void expressions(E& expr, const Visit& visit) {
  children(expr, [&](E& child) { expressions(child, visit); });
  if (auto* subquery = expr.template as<Subquery>()) {
    block_expressions(*subquery->query, visit);
  }
  visit(expr);
}

template <typename Q, typename Visit>
void block_expressions(Q& block, const Visit& visit) {
  source_blocks(block, [&](Q& child) { block_expressions(child, visit); });
  clauses(block, [&](SameConst<Q, Expr>& expr) { expressions(expr, visit); });
}

template <typename Tree>
std::set<RelationId> used_relations(const Tree& tree) {
  std::set<RelationId> used;
  for_each_expr(tree, [&](const Expr& expr) {
    if (const auto* column = expr.as<ColumnRef>()) {
      used.insert(column->id.relation);
    }
  });
  return used;
}

void erase_declared(const Query& root, std::set<RelationId>& ids) {
  for (const Query* block : all_blocks(root)) {
    for (const Relation* relation : relations(*block)) {
      ids.erase(relation->id);
    }
  }
}

}  // namespace

void for_each_child(const Expr& expr, const std::function<void(const Expr&)>& visit) { children(expr, visit); }
void for_each_child(Expr& expr, const std::function<void(Expr&)>& visit) { children(expr, visit); }

bool contains(const Expr& expr, const std::function<bool(const Expr&)>& matches) {
  bool found = matches(expr);
  children(expr, [&](const Expr& child) { found = found || contains(child, matches); });
  return found;
}

void for_each_clause(const Query& block, const std::function<void(const Expr&)>& visit) { clauses(block, visit); }
void for_each_clause(Query& block, const std::function<void(Expr&)>& visit) { clauses(block, visit); }

void for_each_clause(const FromItem& item, const std::function<void(const Expr&)>& visit) { from_clauses(item, visit); }

std::vector<const Relation*> relations_of(const Query& block) { return relations(block); }
std::vector<Relation*> relations_of(Query& block) { return relations(block); }

std::vector<const Relation*> relations_of(const FromItem& item) {
  std::vector<const Relation*> found;
  collect_relations(item, found);
  return found;
}

void for_each_child_block(const Query& block, const std::function<void(const Query&)>& visit) {
  child_blocks(block, visit);
}
void for_each_child_block(Query& block, const std::function<void(Query&)>& visit) { child_blocks(block, visit); }

std::vector<const Query*> all_blocks(const Query& root) {
  std::vector<const Query*> found;
  collect_blocks(root, found);
  return found;
}

std::vector<Query*> all_blocks(Query& root) {
  std::vector<Query*> found;
  collect_blocks(root, found);
  return found;
}

void for_each_expr(const Expr& root, const std::function<void(const Expr&)>& visit) { expressions(root, visit); }
void for_each_expr(Expr& root, const std::function<void(Expr&)>& visit) { expressions(root, visit); }
void for_each_expr(const Query& root, const std::function<void(const Expr&)>& visit) { block_expressions(root, visit); }
void for_each_expr(Query& root, const std::function<void(Expr&)>& visit) { block_expressions(root, visit); }

std::set<RelationId> free_relations(const Expr& expr) {
  std::set<RelationId> ids = used_relations(expr);
  subquery_blocks(expr, [&](const Query& block) { erase_declared(block, ids); });
  return ids;
}

std::set<RelationId> free_relations(const Query& query) {
  std::set<RelationId> ids = used_relations(query);
  erase_declared(query, ids);
  return ids;
}

}  // namespace pgwhet::sql
