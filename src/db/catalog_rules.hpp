#pragma once

#include <string>
#include <vector>

#include "db/catalog.hpp"

// All that decides which rows a table accepts, and which of them a reader sees. SQL is spelt for a search path of
// pg_catalog alone.
namespace pgwhet::db {

struct StoredColumn {
  std::string name;
  std::string type_sql;
  std::string base_type;  // The name of the type under all domains.
  char category = 'U';
  int typmod = -1;
  std::string element_type;         // Of an array or a range.
  std::vector<std::string> labels;  // Of an enum, or of an array's.
  std::vector<std::string> domains;
  bool not_null = false;
  bool has_default = false;
  bool always_identity = false;
  std::string generation;  // The expression of a generated column.
};

struct StoredConstraint {
  enum class Kind : char {
    Check = 'c',
    ForeignKey = 'f',
    NotNull = 'n',  // Only those that are not validated.
    Exclusion = 'x',
    UniqueIndex = 'i',
    PrimaryKey = 'p',
    Policy = 'r',  // One that applies to every role's SELECT.
  };

  Kind kind = Kind::Check;
  std::string name;
  std::string definition;  // What follows the constraint's name, or the table's name for an index or a policy.
  std::string condition;   // Of a check or a policy.
  std::vector<std::string> columns;  // Empty for an index that is partial or has expressions.
  Oid parent = 0;
  std::vector<std::string> parent_columns;
  bool deferrable = false;
  bool unvalidated = false;  // Rows may break it, and it can be dropped without touching another table's.
};

struct StoredTable {
  Oid oid = 0;
  QualifiedName name;
  char kind = 'r';  // pg_class.relkind
  bool row_security = false;
  Oids children;       // By inheritance.
  Oids partition_of;   // At any level.
  std::string bounds;  // Rows that meet this condition have a partition to go to, with no further constraints.
  std::vector<StoredColumn> columns;
  std::vector<StoredConstraint> constraints;
};

struct DomainCheck {
  std::string domain_sql;
  std::string base_sql;
  std::string condition;  // On VALUE.
};

// The tables named, with their children and the tables that they refer to. Waits for the tables' locks.
std::vector<StoredTable> read_stored_tables(Session& session, const std::vector<QualifiedName>& names);

// Of the domains that the tables' columns have, also inside arrays, ranges and composite types.
std::vector<DomainCheck> read_domain_checks(Session& session, const Oids& tables);

// Whether the database's default collation orders text as "C" does.
bool sorts_by_bytes(Session& session);

}  // namespace pgwhet::db
