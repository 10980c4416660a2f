// WITH c AS (...) SELECT ... FROM c a, c b  =>  WITH c AS NOT MATERIALIZED (...) SELECT ... FROM c a, c b
//
// A CTE that is used twice, or marked MATERIALIZED, is computed in full and then scanned with no index or statistics.
// Inlined, each use gets its own filters pushed in.
//
// NULLs play no part. But each use now computes its own rows, so a CTE with several must be repeatable: two copies of
// `SELECT ... LIMIT 5` need not agree.
//
// Errors: materialising is also a fence. In
//   WITH n AS MATERIALIZED (SELECT x FROM t WHERE x ~ '^[0-9]+$') SELECT * FROM n WHERE x::int > 5
// the cast sees only digits. So no condition or LATERAL item outside may compute anything fallible from rows that the
// CTE filters.

#include <algorithm>
#include <map>

#include "rewrite/clauses.hpp"
#include "rewrite/sharing/rules.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;

namespace {

// Follows the columns of conditions back through their definitions, as the planner would when it merges blocks.
class Fence {
 public:
  Fence(const Facts& facts, const Cte& cte) : facts_(&facts) {
    const std::vector<const Query*> blocks = all_blocks(*cte.query);
    inside_.insert(blocks.begin(), blocks.end());
    add_last_steps(*cte.query);
  }

  bool guards_a_condition(Query& statement) {
    return std::ranges::any_of(all_blocks(statement),
                               [this](Query* block) { return !inside_.contains(block) && has_exposed_part(*block); });
  }

 private:
  struct Flow {
    bool unfiltered = false;  // It could be computed on rows that the CTE drops.
    bool exposed = false;     // Something fallible could be.

    void add(Flow other) {
      *this = {.unfiltered = unfiltered || other.unfiltered, .exposed = exposed || other.exposed};
    }
  };

  // Like a condition, a function in FROM or a LATERAL item can be computed before the CTE's own joins.
  bool has_exposed_part(Query& block) {
    bool found = false;
    const auto note = [&](const Expr& expr) { found = found || follow(expr, block).exposed; };
    std::ranges::for_each(block.where, note);
    std::ranges::for_each(block.having, note);
    for (const FromItem& item : block.from) {
      for_each_clause(item, note);
    }
    for (const Relation* relation : relations_of(block)) {
      if (const auto* derived = relation->as<DerivedTable>(); derived != nullptr && relation->lateral) {
        for_each_expr(*derived->query, note);
      }
    }
    return found;
  }

  // The blocks whose every group is a row of the CTE. A condition on their aggregates sees no other rows.
  void add_last_steps(const Query& block) {
    if (const SetOperation* operation = set_operation_of(block)) {
      if (operation->kind == SetOperation::Kind::Union) {
        std::ranges::for_each(operation->branches, [this](const Query& branch) { add_last_steps(branch); });
      }
    } else if (block.having.empty()) {
      last_steps_.insert(&block);
    }
  }

  Flow follow(const Expr& expr, const Query& block) {
    if (expr.is<Aggregate>() || expr.is<WindowCall>()) {
      return {.unfiltered = inside_.contains(&block) && !last_steps_.contains(&block)};
    }
    if (const auto* column = expr.as<ColumnRef>()) {
      return follow_column(expr, column->id);
    }
    Flow flow;
    for_each_child(expr, [&](const Expr& child) { flow.add(follow(child, block)); });
    if (const auto* subquery = expr.as<Subquery>()) {
      for_each_expr(*subquery->query, [&](const Expr& part) {
        if (const auto* column = part.as<ColumnRef>()) {
          flow.add(follow_column(part, column->id));
        }
      });
      // Its conditions are looked at with their own block. Its outputs may join the comparison with it.
      for (const Output& output : subquery->query->outputs) {
        flow.add(follow(output.expr, *subquery->query));
      }
    }
    flow.exposed = flow.exposed || (flow.unfiltered && is_fallible(expr));
    return flow;
  }

  Flow follow_column(const Expr& reference, ColumnId id) {
    if (const auto known = flows_.find(id); known != flows_.end()) {
      return known->second;
    }
    const std::vector<Facts::Definition> sources = facts_->definitions(id);
    const Query& owner = facts_->block_of(id.relation);
    const bool filtered_here = inside_.contains(&owner) && set_operation_of(owner) == nullptr;
    Flow flow{.unfiltered = filtered_here || id.index == ColumnId::kWholeRow};
    flow.exposed = flow.unfiltered && facts_->may_fail(reference);
    for (const Facts::Definition& source : sources) {
      flow.add(follow(source.expr(), *source.block));
    }
    return flows_[id] = flow;
  }

  const Facts* facts_;
  std::set<const Query*> inside_;
  std::set<const Query*> last_steps_;
  std::map<ColumnId, Flow> flows_;
};

}  // namespace

std::vector<Match> inline_cte(Subject& subject) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    for (Cte& cte : block->ctes) {
      const int scans = subject.facts.scans_of(cte);
      Constraints constraints;
      if (scans == 0 || cte.recursive || !is_materialized(cte, scans) ||
          !rely_on(subject.facts.is_repeatable(*cte.query), constraints) ||
          Fence(subject.facts, cte).guards_a_condition(subject.statement)) {
        continue;
      }
      matches.push_back({.cause = "The CTE " + cte.name +
                                  " was computed in full and scanned without statistics; "
                                  "inlined, it is planned together with each use.",
                         .relies_on = std::move(constraints),
                         .apply = [&cte] { cte.materialization = Cte::Materialization::Never; }});
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
