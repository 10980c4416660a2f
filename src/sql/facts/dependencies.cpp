// Functional dependencies and keys.

#include <algorithm>
#include <utility>

#include "sql/facts/expressions.hpp"
#include "sql/facts/facts.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::sql {

// All that some expressions determine in one block. A column is determined up to its type's equality, which does not
// tell 1.0 from 1.00. So a function of it is determined only once its relation's whole row is.
class Facts::Closure {
 public:
  Closure(const Facts& facts, const Query& block, const std::vector<const Expr*>& given)
      : facts_(&facts), block_(&block), given_(given), conditions_(row_conditions(block)) {
    for (const Expr* expr : given) {
      if (const auto* column = expr->as<ColumnRef>()) {
        columns_.insert(column->id);
      }
    }
    for (std::size_t known = std::string::npos; known != columns_.size() + rows_.size();) {
      known = columns_.size() + rows_.size();
      add_equal_columns(conditions_, columns_);
      for (const FromItem& item : block.from) {
        add_rows(item);
      }
    }
  }

  [[nodiscard]] bool has(const Expr& expr) const {
    if (const auto* column = expr.as<ColumnRef>(); column != nullptr && columns_.contains(column->id)) {
      return true;
    }
    return std::ranges::any_of(given_, [&](const Expr* each) { return same(*each, expr); }) || has_rows_of(expr);
  }

  [[nodiscard]] bool has_every_row() const { return rows_.size() == relations_of(*block_).size(); }
  [[nodiscard]] Proof prove(bool holds) const { return holds ? Proof(constraints_) : std::nullopt; }

 private:
  [[nodiscard]] bool has_row(RelationId id) const { return rows_.contains(id) || &facts_->block_of(id) != block_; }

  [[nodiscard]] bool has_rows_of(const Expr& expr) const {
    const auto varies = [](const Expr& part) {
      return part.is<Aggregate>() || part.is<WindowCall>() || part.is<Grouping>() || part.is<Subquery>();
    };
    return !returns_set(expr) && !contains(expr, varies) &&
           std::ranges::all_of(free_relations(expr), [this](RelationId id) { return has_row(id); });
  }

  void add_equal_columns(const std::vector<const Expr*>& conditions, std::set<ColumnId>& columns) const {
    for (const Expr* condition : conditions) {
      for (int side = 0; side < 2 && is_equality(*condition); ++side) {
        const Expr* operand = groupable_operand(*condition, side);
        const Expr* other = groupable_operand(*condition, 1 - side);
        if (operand != nullptr && operand->is<ColumnRef>() &&
            (has_rows_of(condition->args[1 - side]) || (other != nullptr && has(*other)))) {
          columns.insert(operand->as<ColumnRef>()->id);
        }
      }
    }
  }

  void add_rows(const FromItem& item) {
    const Join* join = item.join();
    if (join == nullptr) {
      const Relation& relation = *item.relation();
      add_row_by_key(relation, columns_, conditions_, facts_->places_.at(relation.id).null_extended);
      return;
    }
    add_rows(*join->left);
    add_rows(*join->right);
    if (join->kind == Join::Kind::Left && join->right->relation() != nullptr) {
      add_match(*join->left, *join->right->relation(), join->on);
    } else if (join->kind == Join::Kind::Right && join->left->relation() != nullptr) {
      add_match(*join->right, *join->left->relation(), join->on);
    }
  }

  // An outer join on a key of its nullable side adds the same row, or none, to the same preserved rows.
  void add_match(const FromItem& preserved, const Relation& nullable, const std::vector<Expr>& on) {
    std::vector<const Expr*> conditions;
    for (const Expr& condition : on) {
      conditions.push_back(&condition);
      if (!std::ranges::all_of(free_relations(condition),
                               [&](RelationId id) { return id == nullable.id || has_row(id); })) {
        return;
      }
    }
    // An outer join further up could blank out the match but not the rows that it was determined by.
    const bool blanked_later = std::ranges::any_of(relations_of(preserved), [this](const Relation* each) {
      return facts_->places_.at(each->id).null_extended && !rows_.contains(each->id);
    });
    std::set<ColumnId> matched;
    add_equal_columns(conditions, matched);
    if (!blanked_later) {
      add_row_by_key(nullable, matched, conditions, false);
    }
  }

  void add_row_by_key(const Relation& relation, const std::set<ColumnId>& columns,
                      const std::vector<const Expr*>& conditions, bool null_extended) {
    if (rows_.contains(relation.id)) {
      return;
    }
    // A row of NULLs from an outer join must not pass for a real row.
    std::set<int> usable;
    for (int index = 0; std::cmp_less(index, relation.columns.size()); ++index) {
      if (columns.contains({.relation = relation.id, .index = index}) &&
          (!null_extended || never_null(relation, index, conditions))) {
        usable.insert(index);
      }
    }
    if (null_extended && usable.empty()) {
      return;
    }
    const bool is_table = relation.as<TableScan>() != nullptr;
    if (rely_on(is_table ? table_key(relation, usable, conditions) : query_key(relation, usable), constraints_)) {
      rows_.insert(relation.id);
      for (std::size_t index = 0; index < relation.columns.size(); ++index) {
        columns_.insert({.relation = relation.id, .index = static_cast<int>(index)});
      }
    }
  }

  bool never_null(const Relation& relation, int index, const std::vector<const Expr*>& conditions) {
    return rely_on(facts_->not_null(column_of(relation, index), conditions), constraints_) ||
           rely_on(facts_->stored_not_null({.relation = relation.id, .index = index}), constraints_);
  }

  Proof table_key(const Relation& relation, const std::set<int>& usable, const std::vector<const Expr*>& conditions) {
    const TableScan& scan = *relation.as<TableScan>();
    if (scan.table->has_children && !scan.only) {
      return std::nullopt;
    }
    for (const db::UniqueKey& key : scan.table->keys) {
      const auto covered = [&](const std::string& name) {
        const auto index = static_cast<int>(std::ranges::find(scan.column_names, name) - scan.column_names.begin());
        return usable.contains(index) &&
               (key.primary || !key.nulls_distinct || never_null(relation, index, conditions));
      };
      if (std::ranges::all_of(key.columns, covered)) {
        return Constraints{describe(*scan.table, key)};
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] Proof query_key(const Relation& relation, const std::set<int>& usable) const {
    if (const auto* operation = relation.as<SetOperation>()) {
      return !operation->all && usable.size() == relation.columns.size() ? Proof(Constraints{}) : std::nullopt;
    }
    const Query* source = facts_->source_of(relation);
    if (source == nullptr ||
        !std::ranges::all_of(free_relations(*source), [this](RelationId id) { return has_row(id); })) {
      return std::nullopt;
    }
    const auto cache_key = std::pair(source, usable);
    if (const auto known = facts_->key_cache_.find(cache_key); known != facts_->key_cache_.end()) {
      return known->second;
    }
    std::vector<const Expr*> outputs;
    outputs.reserve(usable.size());
    for (const int index : usable) {
      outputs.push_back(&source->outputs.at(index).expr);
    }
    return facts_->key_cache_[cache_key] = facts_->is_key(*source, outputs);
  }

  const Facts* facts_;
  const Query* block_;
  std::vector<const Expr*> given_;
  std::vector<const Expr*> conditions_;
  std::set<ColumnId> columns_;
  std::set<RelationId> rows_;
  Constraints constraints_;
};

Proof Facts::determines(const Query& block, const std::vector<const Expr*>& given, const Expr& target) const {
  const Closure closure(*this, block, given);
  return closure.prove(closure.has(target));
}

Proof Facts::identifies_row(const Query& block, const std::vector<const Expr*>& given) const {
  const Closure closure(*this, block, given);
  return closure.prove(closure.has_every_row());
}

Proof Facts::is_key(const Query& block, const std::vector<const Expr*>& given) const {
  return has_at_most_one_row(block) ? Constraints{} : is_key_before_limit(block, given);
}

Proof Facts::is_key_before_limit(const Query& block, const std::vector<const Expr*>& given) const {
  if (!block.grouping_sets.empty() || has_set_returning_output(block)) {
    return std::nullopt;
  }
  const Closure closure(*this, block, given);
  const auto has = [&](const Expr& expr) { return closure.has(expr); };
  return closure.prove((block.distinct && std::ranges::all_of(block.outputs, has, &Output::expr)) ||
                       (!block.distinct_on.empty() && std::ranges::all_of(block.distinct_on, has)) ||
                       (!block.group_by.empty() && std::ranges::all_of(block.group_by, has, &GroupKey::expr)) ||
                       (block.group_by.empty() && is_aggregated(block)) || closure.has_every_row());
}

}  // namespace pgwhet::sql
