#include "verify/errors/operands.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "measure/rows/probe.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"
#include "verify/errors/expansion.hpp"

namespace pgwhet::verify::errors {

using namespace sql;

namespace {

bool has_aggregate(const Expr& expr) {
  return contains(expr, [](const Expr& part) { return part.is<Aggregate>(); });
}

// A block's fallible expressions at one stage, with holes for their operands.
class Skeleton {
 public:
  Skeleton(const Query& block, Stage stage) : block_(&block), stage_(stage) {
    if (stage == Stage::Result) {
      std::ranges::for_each(block.outputs, [this](const Output& output) { add_root(output.expr); });
      std::ranges::for_each(block.order_by, [this](const SortKey& key) { add_root(*key.expr); });
      return;
    }
    std::ranges::for_each(block.group_by, [this](const GroupKey& key) { add_root(key.expr); });
    for_each_clause(block, [this](const Expr& clause) { add_aggregates(clause); });
  }

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const std::set<const Expr*>& nodes() const { return nodes_; }

  [[nodiscard]] Query operands() const {
    Query query;
    if (stage_ == Stage::Result) {
      query = *block_;  // Its outputs stay, since they may be what makes it one group.
      query.distinct = query.with_ties = false;
      query.distinct_on.clear();
      query.order_by.clear();
      query.limit = query.offset = std::nullopt;
    } else {
      query.ctes = block_->ctes;
      query.with_recursive = block_->with_recursive;
      query.from = block_->from;
      query.where = block_->where;
    }
    for (const Expr* hole : holes_) {
      query.outputs.push_back({.expr = *hole, .name = "operand"});
    }
    return query;
  }

 private:
  void add_aggregates(const Expr& expr) {
    if (expr.is<Aggregate>()) {
      add_root(expr);
    } else {
      for_each_child(expr, [this](const Expr& child) { add_aggregates(child); });
    }
  }

  void add_root(const Expr& expr) {
    if (contains(expr, is_fallible)) {
      add(expr);
    }
  }

  void add(const Expr& expr) {
    const bool at_result = stage_ == Stage::Result;
    const bool is_key =
        at_result && std::ranges::any_of(block_->group_by, [&](const GroupKey& key) { return same(key.expr, expr); });
    if (is_key) {
      // It is not computed again.
      for_each_expr(expr, [this](const Expr& part) { nodes_.insert(&part); });
    }
    if (is_key || expr.is<ColumnRef>() || expr.is<Subquery>() || expr.is<WindowCall>() || expr.is<Grouping>() ||
        (at_result && expr.is<Aggregate>())) {
      holes_.push_back(&expr);
      text_ += '?';
      return;
    }
    if (!expr.is<Aggregate>()) {
      nodes_.insert(&expr);
    }
    text_ += label_of(expr) + '(';
    for_each_child(expr, [this](const Expr& child) { add(child); });
    text_ += ')';
  }

  const Query* block_;
  Stage stage_;
  std::string text_;
  std::vector<const Expr*> holes_;
  std::set<const Expr*> nodes_;
};

}  // namespace

std::optional<OperandQueries> operand_queries(const Query& original, const Query& candidate, Stage stage) {
  // A HAVING condition without an aggregate is moved before the grouping.
  const bool filters_early = stage == Stage::Rows && !std::ranges::all_of(original.having, has_aggregate);
  if (filters_early || !measure::same_limits(original, candidate) || has_set_returning_output(original) ||
      has_set_returning_output(candidate)) {
    return std::nullopt;
  }
  const Skeleton known(original, stage);
  const Skeleton other(candidate, stage);
  if (known.text().empty() || known.text() != other.text()) {
    return std::nullopt;
  }
  return OperandQueries{.original = known.operands(), .candidate = other.operands(), .settled = other.nodes()};
}

}  // namespace pgwhet::verify::errors
