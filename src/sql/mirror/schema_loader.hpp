#pragma once

#include <optional>
#include <string_view>

#include "db/session.hpp"
#include "sql/mirror/mirror_database.hpp"
#include "sql/parse/node_tree.hpp"

namespace pgwhet::sql {

// A database made from a schema file, to be a target like any other. The file's own text runs only as a role that
// owns this database and can reach nothing outside it.
class SchemaLoader {
 public:
  SchemaLoader();

  // `statement` is the raw tree of `text`. Throws db::ServerError and StatementError.
  void load(std::string_view text, Node statement);

  // Has the search path that the file left in force, followed by `public`.
  db::Session& session();

  // May write. It is no superuser's, since what it runs can call the file's functions.
  db::Connection& owner() { return owner_; }

 private:
  void run(std::string_view text);
  void set(std::string_view text, Node statement);
  void create_schema(std::string_view text, Node statement);
  void create_extension(std::string_view text, Node statement);
  void create_server(Node statement);

  MirrorDatabase database_;
  db::ConnectionOptions as_owner_;
  db::Connection owner_;
  std::optional<db::Session> session_;
};

}  // namespace pgwhet::sql
