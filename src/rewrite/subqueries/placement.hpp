#pragma once

#include <functional>

#include "rewrite/subqueries/correlation.hpp"

namespace pgwhet::rewrite::subqueries {

// Where a relation stands in its block's FROM.
struct Placement {
  sql::Query* block = nullptr;
  sql::FromItem* item = nullptr;
  sql::FromItem* parent = nullptr;  // The join that has it as an input; null for an item of the FROM list.

  [[nodiscard]] sql::Relation& relation() const { return *item->relation(); }
  [[nodiscard]] sql::Join* join() const { return parent != nullptr ? parent->join() : nullptr; }
  [[nodiscard]] bool is_right_input() const { return parent != nullptr && item == &*join()->right; }

  // The relations of the join's other input, or all others of the block.
  [[nodiscard]] RelationIds partners() const;

  // Whether no other outer join than its own can put NULLs in its place. Its own must be an inner or LEFT JOIN that has
  // it on the right, if it has one.
  [[nodiscard]] bool follows_preserved_rows() const;
};

// Whether an item of FROM may read those before it.
bool has_lateral_item(const sql::Query& block);

void for_each_placement(sql::Query& statement, const std::function<void(const Placement&)>& visit);

}  // namespace pgwhet::rewrite::subqueries
