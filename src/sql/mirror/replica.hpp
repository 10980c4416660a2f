#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "db/catalog.hpp"
#include "sql/mirror/closure.hpp"

namespace pgwhet::sql {

// Where the mirror keeps its helpers, and the built-ins that the target lacks. Statements cannot use them.
constexpr std::string_view kPrivateSchema = R"("pgwhet mirror")";

// What a stand-in raises when it is run.
constexpr std::string_view kStandInState = "PW001";

// A mirror's database, and which of its objects is which of the target's.
class Replica {
 public:
  explicit Replica(db::Connection& connection);

  db::Connection& connection() { return *connection_; }
  [[nodiscard]] db::Catalog catalog() const { return db::Catalog(*connection_); }

  // Gives a new connection the settings that copying needs.
  void set_up_connection();

  void ensure_schema(const std::string& name);

  void link(db::ObjectKind kind, db::Oid target, db::Oid mirror);

  // What depends on `target` is made with `mirror` in its place, but no statement may use it.
  void link_placeholder(db::ObjectKind kind, db::Oid target, db::Oid mirror);

  // Built-ins that are not linked have the same OID on both sides, and so has 0.
  [[nodiscard]] std::optional<db::Oid> to_mirror(db::ObjectKind kind, db::Oid target) const;
  [[nodiscard]] std::optional<db::Oid> to_target(db::ObjectKind kind, db::Oid mirror) const;
  [[nodiscard]] bool is_linked(db::ObjectKind kind, db::Oid mirror) const;

  [[nodiscard]] bool has_types(const db::Oids& target_types) const;
  [[nodiscard]] db::Oid type(db::Oid target) const { return to_mirror(db::ObjectKind::Type, target).value_or(0); }

  // The target's relations that have been copied.
  [[nodiscard]] db::Oids relations() const;

  std::string view_search_path = "pg_catalog";

  // For each system catalog that has other columns on the target, the name of its copy in the same schema.
  std::map<db::QualifiedName, std::string> catalog_stand_ins;

  // By their names, which is how the server's messages mention them.
  std::set<std::string> stand_in_types;

 private:
  db::Connection* connection_;
  std::set<std::string> schemas_ = {"pg_catalog", "information_schema", "public", "pg_toast"};
  std::map<Object, db::Oid> to_mirror_;
  std::map<Object, db::Oid> to_target_;
};

}  // namespace pgwhet::sql
