#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "db/catalog.hpp"
#include "db/connection.hpp"
#include "db/session.hpp"
#include "db/table.hpp"
#include "sql/parse/node_tree.hpp"

namespace pgwhet::sql {

// PostgreSQL's own trees for one SELECT. Their OIDs are the mirror's.
struct ServerTrees {
  NodeTree raw;       // A list of one RAWSTMT.
  NodeTree analysed;  // A list of the QUERY, with views unopened, and of its parameters' types.
};

// A private database with empty copies of just the objects that statements name, on which they bind as they do on
// the target. All mirrors of a process share one embedded server.
class Mirror {
 public:
  explicit Mirror(db::Session& target);

  // With no target: the schema is whatever load_schema() makes it.
  Mirror();

  ~Mirror();
  Mirror(const Mirror&) = delete;
  Mirror& operator=(const Mirror&) = delete;

  // Runs one statement of a schema file, as an ordinary role, before anything is analysed. Those about owners and
  // privileges are passed over. Throws StatementError.
  void load_schema(std::string_view statement);

  // Copies what these statements need in one go, which is quicker than one by one. Faulty ones are passed over.
  void prepare(const std::vector<std::string_view>& statements);

  // Parses, copies what is missing, and analyses. Throws StatementError, for anything but one plain SELECT too.
  ServerTrees analyse(std::string_view statement);

  // What the target says of a table or view in an analysed tree. It lives as long as the mirror.
  const db::Table& table(db::Oid mirror_oid);

  // Of a table that table() gave. It is read when first asked for, since that may wait for a lock.
  const db::TableSql& sql_of(const db::Table& table);

  // Changes what is known of a table that table() gave, for all trees that point to it. See sql/assumption.hpp.
  void redefine(const db::Table& table, db::Table definition);

  // The target's OID for a relation, type, function or operator in an analysed tree; nothing if it has none.
  [[nodiscard]] std::optional<db::Oid> target_oid(db::ObjectKind kind, db::Oid mirror_oid) const;

  // Has the target's search path and parser settings. In its catalog, functions have the target's volatility and
  // strictness.
  db::Connection& connection();

  // Where the real objects are: the user's database, or the loaded schema.
  db::Session& target();

  // The owner's connection to the loaded schema, for rows that are rolled back. Null if the target is a user's.
  db::Connection* schema_owner();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pgwhet::sql
