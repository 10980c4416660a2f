#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "db/catalog_rules.hpp"
#include "sql/binder.hpp"
#include "verify/search/limits.hpp"
#include "verify/search/shape.hpp"

// The tables that a search fills, and the databases that it fills them with.
namespace pgwhet::verify::search {

using Columns = std::vector<std::size_t>;

struct Column {
  db::StoredColumn stored;
  std::string sql_name;
  Shape shape;
  bool nullable = true;
  bool is_read = false;  // By a statement or a constraint's condition. Others hold NULL if they can.
  bool is_key = false;
};

struct Reference {
  Columns columns;
  std::size_t parent = 0;
  Columns parent_columns;
  bool enforced = true;
};

struct Table {
  db::StoredTable stored;  // Without its columns.
  std::string sql_name;
  std::vector<Column> columns;
  std::vector<Columns> keys;  // The enforced ones on plain columns. The server sees to the others.
  std::vector<Reference> references;
  std::vector<std::size_t> children;
  std::vector<sql::Query> rules;     // Each reads the table, with a WHERE that no row may make false.
  std::vector<sql::Query> policies;  // Likewise, for the rows that row security shows.

  [[nodiscard]] std::optional<std::size_t> column(const std::string& name) const;
};

struct Schema {
  std::vector<Table> tables;       // Those referred to come first, as far as cycles allow.
  bool has_cycle = false;          // Of enforced foreign keys, through several tables.
  bool is_copy = false;            // The tables are the mirror's copies of a user's.
  bool has_row_security = false;   // And it can be reproduced.
  bool sorts_as_target = true;     // Under the default collation.
  std::vector<std::string> setup;  // Gives the tables exactly the enforced constraints.

  [[nodiscard]] std::optional<std::size_t> find(const db::QualifiedName& name) const;
};

struct Row {
  std::size_t table = 0;
  std::vector<Value> values;
};

// With all else that a result can depend on.
struct Database {
  std::vector<Row> rows;
  db::Parameters parameters;
  std::string time_zone;    // Empty for the session's own.
  bool restricted = false;  // Read by a role that row security applies to.
};

// A statement's tree with each view's query in the view's place. Throws CannotRun.
sql::Query open_views(sql::Binder& binder, const sql::Statement& statement, const Deadline& deadline);

// For statements as they were bound, and their trees with views opened. Throws CannotRun and OutOfTime.
Schema read_schema(sql::Binder& binder, const std::vector<const sql::Query*>& trees, const Deadline& deadline);

}  // namespace pgwhet::verify::search
