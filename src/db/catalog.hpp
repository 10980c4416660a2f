#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "db/connection.hpp"
#include "db/table.hpp"

// What it takes to bind a statement, as the catalogs of PostgreSQL 15 to 18 hold it.
namespace pgwhet::db {

class Session;

// Objects below this have OIDs that PostgreSQL's source assigns, the same on every server that has them.
constexpr Oid kFirstVariableOid = 10000;
// Objects below this come from initdb.
constexpr Oid kFirstUserOid = 16384;

using Oids = std::vector<Oid>;

std::string oid_array_parameter(const Oids& oids);
std::string quote_name(const QualifiedName& name);

// The values are those that the catalog query takes.
enum class ObjectKind : char {
  Relation = 'r',
  Type = 't',
  Function = 'f',
  Operator = 'o',
  Collation = 'c',
  SearchConfiguration = 'g',
  SearchDictionary = 'd',
  Schema = 's',
  Role = 'u',
};

struct ObjectName {
  ObjectKind kind = ObjectKind::Relation;
  QualifiedName name;  // Schemas and roles have no schema.
  auto operator<=>(const ObjectName&) const = default;
};

// Types and collations in `_sql` fields are spelt for a search path of pg_catalog alone.
struct ColumnDefinition {
  std::string name;
  Oid type = 0;
  std::string type_sql;
  Oid collation = 0;
  std::string collation_sql;
  bool not_null = false;
};

// Also the fields of a composite type.
struct RelationDefinition {
  Oid oid = 0;
  QualifiedName name;
  char kind = 'r';  // pg_class.relkind
  Oid row_type = 0;
  Oid row_array_type = 0;
  Oid of_type = 0;
  Oids parents;
  std::vector<ColumnDefinition> columns;
  std::vector<std::string> primary_key;  // Unless it is deferrable.
  std::string view_sql;                  // Not read by Catalog::relations.
};

struct TypeDefinition {
  Oid oid = 0;
  QualifiedName name;
  char kind = 'b';  // pg_type.typtype
  char category = 'U';
  bool preferred = false;
  bool takes_modifier = false;
  Oid array = 0;
  Oid relation = 0;
  Oid owner_type = 0;  // The element of an array or the range of a multirange, with which it is created.
  Oid base = 0;        // What a domain or a range is over.
  std::string base_sql;
  Oid collation = 0;
  std::string collation_sql;
  std::string multirange_sql;
  std::vector<std::string> labels;
};

struct FunctionDefinition {
  Oid oid = 0;
  QualifiedName name;
  char kind = 'f';  // pg_proc.prokind
  char volatility = 'v';
  bool strict = false;
  bool leakproof = false;
  bool returns_set = false;
  Oid result = 0;
  Oid variadic = 0;
  Oids arguments;
  Oids all_arguments;  // With those that are OUT; empty if there are none.
  std::vector<std::string> modes;
  std::vector<std::string> argument_names;
  int default_count = 0;
  std::string defaults;  // A node tree.
  char aggregate_kind = 'n';
  int direct_arguments = 0;
};

struct OperatorDefinition {
  Oid oid = 0;
  QualifiedName name;
  Oid left = 0;
  Oid right = 0;
  Oid result = 0;
  Oid function = 0;  // 0 for one that is only declared, as another's commutator or negator.
  bool merges = false;
  bool hashes = false;
};

struct CastDefinition {
  Oid source = 0;
  Oid target = 0;
  Oid function = 0;
  char context = 'e';
  char method = 'f';
  auto operator<=>(const CastDefinition&) const = default;
};

// A class, operator or support function of a B-tree or hash operator family.
struct FamilyMember {
  enum class Kind : char { Class = 'c', Operator = 'o', Function = 'f' };

  Kind kind = Kind::Class;
  QualifiedName family;
  Oid method = 0;
  Oid left = 0;
  Oid right = 0;
  int number = 0;  // Its strategy or support number.
  Oid object = 0;  // The operator or function.
  QualifiedName class_name;
};

struct CollationDefinition {
  Oid oid = 0;
  QualifiedName name;
  bool deterministic = true;
  std::string icu_locale;  // Empty for other providers.
  bool by_bytes = false;   // It sorts as "C" does.
};

struct ExtensionDefinition {
  QualifiedName name;
  std::string version;
};

// Each call is at most one query, whose cost does not grow with the number of relations. The connection must have only
// pg_catalog on its search path, as a Session's has for this.
class Catalog {
 public:
  explicit Catalog(Session& session);
  explicit Catalog(Connection& connection);

  // For each name, the objects that have it.
  [[nodiscard]] std::vector<Oids> find(const std::vector<ObjectName>& names) const;

  [[nodiscard]] std::vector<RelationDefinition> relations(const Oids& oids) const;
  [[nodiscard]] std::vector<TypeDefinition> types(const Oids& oids) const;
  [[nodiscard]] std::vector<FunctionDefinition> functions(const Oids& oids) const;
  [[nodiscard]] std::vector<OperatorDefinition> operators(const Oids& oids) const;
  [[nodiscard]] std::vector<CollationDefinition> collations(const Oids& oids) const;

  // Waits for the locks of the views' tables.
  [[nodiscard]] std::vector<std::pair<Oid, std::string>> view_queries(const Oids& views) const;

  // Those from or to any of `types`; with `builtin`, also those between two built-in types.
  [[nodiscard]] std::vector<CastDefinition> casts(const Oids& types, bool builtin) const;

  // Those that users have made for `types`; with `builtin`, also for built-in types. Of classes, only the defaults.
  [[nodiscard]] std::vector<FamilyMember> family_members(const Oids& types, bool builtin) const;

  // Those that own any of these objects, each after the ones that it requires.
  [[nodiscard]] std::vector<ExtensionDefinition> extensions(const Oids& objects) const;

 private:
  template <typename Read>
  auto read_each(const char* sql, const Oids& oids, Read read) const;

  std::function<Rows(const char*, const Parameters&)> query_;
};

// Relations that no longer exist are left out.
std::map<Oid, Table> read_tables(Session& session, const Oids& relations);

// Waits for the locks of the table, or of the view's tables.
TableSql read_table_sql(Session& session, Oid relation);

}  // namespace pgwhet::db
