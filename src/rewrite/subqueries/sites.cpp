#include "rewrite/subqueries/sites.hpp"

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite::subqueries {

using namespace sql;

namespace {

void visit_parts(const Site& site, const std::function<void(const Site&)>& visit) {
  visit(site);
  Expr& expr = *site.expr;
  const bool passes_on = site.null_acts_as_false && (expr.is(Logic::And) || expr.is(Logic::Or));
  const bool has_conditions = expr.is<Case>() && !expr.as<Case>()->has_operand;
  std::size_t position = 0;
  for_each_child(expr, [&](Expr& child) {
    Site part = site;
    part.expr = &child;
    part.null_acts_as_false = passes_on || (has_conditions && position % 2 == 0 && position + 1 < expr.args.size());
    part.negated = expr.is(Logic::Not);
    ++position;
    visit_parts(part, visit);
  });
}

void add_scalar_subqueries(const Expr& expr, std::vector<const Expr*>& found) {
  if (subquery_of(expr, Subquery::Kind::Scalar) != nullptr &&
      std::ranges::none_of(found, [&](const Expr* known) { return same(*known, expr); })) {
    found.push_back(&expr);
  }
  for_each_child(expr, [&](const Expr& child) { add_scalar_subqueries(child, found); });
}

}  // namespace

bool Site::is_conjunct() const {
  return list != nullptr && list != &block->having && (expr == clause || (negated && expr == &clause->args.front()));
}

std::vector<const Expr*> Site::other_conditions() const {
  std::vector<const Expr*> others;
  for (std::size_t i = 0; list != nullptr && i < list->size(); ++i) {
    if (&(*list)[i] != clause) {
      others.push_back(&(*list)[i]);
    }
  }
  return others;
}

void Site::replace(Expr replacement, IdSource& ids) const {
  const Expr old = *clause;
  *expr = std::move(replacement);
  descend(*clause, [](Expr& part) {
    if (part.is(Logic::Or)) {
      part = make_logic(Logic::Or, std::move(part.args));
    }
    return true;
  });
  if (list == nullptr) {
    for_each_clause_after_from(*block, [&](Expr& other) {
      if (same(other, old)) {
        other = fresh_copy(*clause, ids);
      }
    });
  }
  flatten_logic(*block);
}

void for_each_site(Query& statement, const std::function<void(const Site&)>& visit) {
  for (Query* block : all_blocks(statement)) {
    const auto enter = [&](std::vector<Expr>* list, Expr& clause) {
      const bool above_grouping = list == nullptr || list == &block->having;
      if ((!above_grouping || block->grouping_sets.empty()) && has_subquery(clause)) {
        visit_parts(
            {.block = block, .list = list, .clause = &clause, .expr = &clause, .null_acts_as_false = list != nullptr},
            visit);
      }
    };
    for (std::vector<Expr>* list : condition_lists(*block)) {
      for (Expr& condition : *list) {
        enter(list, condition);
      }
    }
    for (Output& output : block->outputs) {
      enter(nullptr, output.expr);
    }
  }
}

const Query* subquery_of(const Expr& expr, Subquery::Kind kind) {
  const auto* subquery = expr.as<Subquery>();
  return subquery != nullptr && subquery->kind == kind ? &*subquery->query : nullptr;
}

std::vector<const Expr*> scalar_subqueries(const Query& block) {
  std::vector<const Expr*> found;
  for_each_clause(block, [&](const Expr& clause) { add_scalar_subqueries(clause, found); });
  return found;
}

void for_each_clause_after_from(Query& block, const std::function<void(Expr&)>& visit) {
  std::vector<FromItem> from = std::exchange(block.from, {});
  for_each_clause(block, visit);
  block.from = std::move(from);
}

}  // namespace pgwhet::rewrite::subqueries
