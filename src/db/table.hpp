#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

namespace pgwhet::db {

struct QualifiedName {
  std::string schema;
  std::string name;
  auto operator<=>(const QualifiedName&) const = default;
};

// A primary key, unique constraint or unique index on plain columns, under each column's own equality and collation.
struct UniqueKey {
  std::string name;
  std::vector<std::string> columns;
  bool primary = false;
  bool nulls_distinct = true;
};

struct ForeignKey {
  std::string name;
  std::vector<std::string> columns;
  QualifiedName parent;
  std::vector<std::string> parent_columns;
};

struct Index {
  std::string name;
  std::string method;
  std::vector<std::string> columns;  // Key columns; an expression has an empty name.
  bool partial = false;
};

// What the target's catalog says about a table or view. It lists only constraints that hold at every moment: those
// that are validated, enforced, not deferrable and not partial. They describe the table's own rows, or all of its
// partitions; sql/facts.hpp works out what is left of them under inheritance and row security.
struct Table {
  enum class Kind : std::uint8_t { Plain, Partitioned, View, MaterializedView, Foreign, Sequence };

  QualifiedName name;
  Kind kind = Kind::Plain;
  bool has_children = false;  // By inheritance, not partitions.
  bool row_security = false;
  double estimated_rows = 0;  // With its partitions and children.
  std::vector<std::string> not_null;
  std::vector<std::string> not_null_with_children;
  std::vector<std::string> computed_columns;  // Virtual generated ones, which are computed as they are read.
  bool may_leave_choices = false;  // A view whose rows can differ between two scans, as with a LIMIT through ties.
  std::vector<UniqueKey> keys;
  std::vector<ForeignKey> foreign_keys;
  std::vector<Index> indexes;  // Valid ones.
};

// The SQL in a table's definition, with all that is not built in named by its schema.
struct TableSql {
  std::vector<std::string> checks;  // The conditions that are validated and enforced for the table's own rows.
  std::string view_query;
};

}  // namespace pgwhet::db
