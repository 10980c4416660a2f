#pragma once

#include <utility>
#include <vector>

#include "rewrite/aggregation/join_graph.hpp"
#include "sql/bind/symbols.hpp"

namespace pgwhet::rewrite::aggregation {

// Some members of a join and the WHERE conditions on them, on their way into a subquery that refers to the others.
class Branch {
 public:
  // With the block's own conditions on them, or with these.
  Branch(const JoinGraph& graph, Members members);
  Branch(const JoinGraph& graph, Members members, std::vector<const sql::Expr*> conditions);

  [[nodiscard]] Members members() const { return members_; }
  [[nodiscard]] const std::vector<const sql::Expr*>& conditions() const { return conditions_; }

  // Whether the other members' rows need a partner here. If not, its LEFT JOINs give each of them at least one row.
  [[nodiscard]] bool is_required() const { return !is_subset(members_, optional_); }

  // Turns a member's LEFT JOIN into an inner one.
  void require(Members member);

  // The conditions must outlive the branch.
  void replace_conditions(std::vector<const sql::Expr*> conditions) { conditions_ = std::move(conditions); }

  // Leaves out the LEFT JOINs that nothing reads, which only repeat rows.
  void prune(Members needed);

  // FROM and WHERE, for a branch that is required.
  [[nodiscard]] sql::Query rows() const;
  [[nodiscard]] sql::Expr exists(sql::Symbols& symbols) const;

  // Whether it gives the same rows each time that it is scanned, and in each copy.
  [[nodiscard]] sql::Proof is_repeatable(const sql::Facts& facts) const;

 private:
  // Where a condition rejects a row of NULLs, the join is an inner one anyway.
  void require_rejected();

  const JoinGraph* graph_;
  Members members_;
  Members optional_;
  std::vector<const sql::Expr*> conditions_;
};

}  // namespace pgwhet::rewrite::aggregation
