#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sql/tree/query.hpp"

namespace pgwhet::sql {

// A fact is shown with the constraints that it relies on, in words, or it is not known.
using Constraints = std::set<std::string>;
using Proof = std::optional<Constraints>;

// The words for each kind of constraint.
std::string describe_not_null(const db::Table& table, const std::string& column);
std::string describe(const db::Table& table, const db::UniqueKey& key);
std::string describe(const db::Table& table, const db::ForeignKey& key);

// Adds a proof's constraints to `constraints`, and says whether there was a proof.
bool rely_on(const Proof& proof, Constraints& constraints);

// Each row of the child whose columns are all not NULL matches exactly one row of the parent.
struct Reference {
  std::vector<ColumnId> columns;
  std::vector<ColumnId> parent_columns;
  std::string constraint;
};

// What follows from the enforced constraints and from a statement's own clauses, for every database. It points into
// the statement, so it is stale after any edit.
class Facts {
 public:
  explicit Facts(const Query& statement);

  [[nodiscard]] const Relation& relation(RelationId id) const { return *places_.at(id).relation; }
  [[nodiscard]] const Query& block_of(RelationId id) const { return *places_.at(id).block; }
  [[nodiscard]] int scans_of(const Cte& cte) const;

  // The outputs that a column of a derived table, CTE or set operation stands for. Empty for any other column.
  struct Definition {
    const Query* block;
    int output;
    [[nodiscard]] const Expr& expr() const { return block->outputs.at(output).expr; }
  };
  [[nodiscard]] std::vector<Definition> definitions(ColumnId column) const;

  // Nullability. `holding` are conditions that are true of the rows in question, such as the block's WHERE.
  [[nodiscard]] Proof not_null(const Expr& expr, const std::vector<const Expr*>& holding = {}) const;
  [[nodiscard]] Proof output_not_null(const Query& block, int output) const;

  // Functional dependencies, among the rows that pass a block's FROM and WHERE. NULL counts as a value.
  [[nodiscard]] Proof determines(const Query& block, const std::vector<const Expr*>& given, const Expr& target) const;
  [[nodiscard]] Proof identifies_row(const Query& block, const std::vector<const Expr*>& given) const;

  // Keys: whether no two rows of a block's result agree on these expressions.
  [[nodiscard]] Proof is_key(const Query& block, const std::vector<const Expr*>& given) const;

  [[nodiscard]] static std::vector<Reference> foreign_keys(const Relation& child, const Relation& parent);

  // Whether evaluating it for more rows could raise a new error. This looks into subqueries and into the definitions
  // of columns; what a view computes is unknown, and so may fail.
  [[nodiscard]] bool may_fail(const Expr& expr) const;

  // Whether two evaluations give the same rows: no LIMIT cuts through ties, and no result depends on row order.
  [[nodiscard]] Proof is_repeatable(const Query& query) const;

 private:
  struct Place {
    const Relation* relation = nullptr;
    const Query* block = nullptr;
    bool null_extended = false;  // On the nullable side of an outer join.
  };
  class Closure;

  void add_places(const Query& block, const FromItem& item, bool null_extended);
  [[nodiscard]] const Query* source_of(const Relation& relation) const;
  [[nodiscard]] Proof is_key_before_limit(const Query& block, const std::vector<const Expr*>& given) const;
  [[nodiscard]] Proof keeps_definite_rows(const Query& block) const;
  [[nodiscard]] Proof stored_not_null(ColumnId column) const;
  [[nodiscard]] Proof computed_not_null(const Expr& expr, const std::vector<const Expr*>& holding) const;
  [[nodiscard]] bool column_may_fail(ColumnId column) const;

  std::map<RelationId, Place> places_;
  std::map<RelationId, const Cte*> ctes_;
  // Chains of CTEs that each use the last one twice would otherwise take exponential time.
  mutable std::map<ColumnId, Proof> not_null_cache_;
  mutable std::map<ColumnId, bool> may_fail_cache_;
  mutable std::map<std::pair<const Query*, std::set<int>>, Proof> key_cache_;
};

// The conditions that every row of a block's FROM and WHERE meets.
std::vector<const Expr*> row_conditions(const Query& block);

bool is_view(const Relation& relation);

}  // namespace pgwhet::sql
