#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "sql/binder.hpp"
#include "verify/translate/value.hpp"

namespace pgwhet::verify {

// What the translations of two statements have in common: tables with their laws, views and constants.
class World {
 public:
  World(Algebra& algebra, sql::Binder& binder) : algebra_(&algebra), binder_(&binder) {}

  [[nodiscard]] Algebra& algebra() const { return *algebra_; }
  [[nodiscard]] sql::Symbols& symbols() const { return binder_->symbols(); }

  // A table as a set of identities: its key's values, or a hidden number. Its other columns are functions of those.
  struct Table {
    std::string name;
    sql::Relation relation;
    std::vector<int> identity;  // Columns; empty for a hidden number.
    std::set<int> not_null;
  };
  const Table& table(const sql::Relation& relation);

  // Adds one row of the table to `row`, with the columns that `wanted` lists.
  void scan(const Table& table, sql::RelationId id, const std::set<sql::ColumnId>& wanted, Row& row);

  // Call once every table has been met.
  void add_foreign_keys();

  // The query of a view that reads the same for every role, or null.
  const sql::Query* view(const db::Table& table);

  // constants.cpp
  Value constant(const sql::Expr& expr);
  std::optional<Value> evaluate(const sql::Expr& expr);  // If it is a constant expression that is cheap and immutable.

 private:
  Value column(const Table& table, int index, const Terms& identity);
  void add_keys(const Table& table, TableLaws& laws);
  void add_checks(const Table& table, TableLaws& laws);
  Term reference_law(const Table& child, const Table& parent, const std::vector<sql::ColumnId>& columns,
                     const std::vector<sql::ColumnId>& parent_columns);
  const sql::Query* bind(const std::string& text);

  Algebra* algebra_;
  sql::Binder* binder_;
  std::map<std::string, Table> tables_;
  std::map<std::string, std::optional<sql::Query>> bound_;
  std::map<std::string, std::optional<Value>> evaluated_;
};

}  // namespace pgwhet::verify
