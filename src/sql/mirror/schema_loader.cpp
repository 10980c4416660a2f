#include "sql/mirror/schema_loader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <string>

#include "db/error.hpp"
#include "db/quote.hpp"
#include "sql/statement_error.hpp"

namespace pgwhet::sql {
namespace {

constexpr const char* kOwner = "pgwhet_schema_owner";

// Foreign tables belong to a wrapper with no handler, so that none can reach another server. The owner may become
// pg_read_all_data, to see its tables as row security shows them.
db::ConnectionOptions hand_over(MirrorDatabase& database) {
  db::Connection& admin = database.connection();
  ensure_role(admin, kOwner);
  admin.execute(fmt::format(R"(
    SET search_path = pg_catalog;
    ALTER ROLE {0} LOGIN;
    ALTER ROLE {0} RESET ALL;
    SET client_min_messages = error;
    GRANT pg_read_all_data TO {0} WITH INHERIT FALSE;
    ALTER DATABASE {1} OWNER TO {0};
    CREATE FOREIGN DATA WRAPPER pgwhet_nowhere)",
                            kOwner, admin.query("SELECT current_database()").text(0, 0)));
  db::ConnectionOptions options = database.options();
  options.user = kOwner;
  return options;
}

// Owners, privileges and whatever else has no bearing on what a SELECT means.
bool is_passed_over(Node statement) {
  static const std::set<std::string_view> kTags = {"ALTERDATABASESETSTMT",
                                                   "ALTERDATABASESTMT",
                                                   "ALTERDEFAULTPRIVILEGESSTMT",
                                                   "ALTEREVENTTRIGSTMT",
                                                   "ALTEROWNERSTMT",
                                                   "ALTERPUBLICATIONSTMT",
                                                   "ALTERROLESETSTMT",
                                                   "ALTERROLESTMT",
                                                   "ALTERSUBSCRIPTIONSTMT",
                                                   "COMMENTSTMT",
                                                   "CREATEDBSTMT",
                                                   "CREATEEVENTTRIGSTMT",
                                                   "CREATEFDWSTMT",
                                                   "CREATEPUBLICATIONSTMT",
                                                   "CREATEROLESTMT",
                                                   "CREATESUBSCRIPTIONSTMT",
                                                   "CREATEUSERMAPPINGSTMT",
                                                   "DROPDBSTMT",
                                                   "DROPROLESTMT",
                                                   "GRANTROLESTMT",
                                                   "GRANTSTMT",
                                                   "REASSIGNOWNEDSTMT",
                                                   "SECLABELSTMT",
                                                   "TRANSACTIONSTMT"};
  const auto changes_owner = [](Node command) { return static_cast<bool>(command["newowner"]); };
  return kTags.contains(statement.tag()) ||
         (statement.is("ALTERTABLESTMT") && std::ranges::all_of(statement["cmds"], changes_owner));
}

}  // namespace

SchemaLoader::SchemaLoader() : as_owner_(hand_over(database_)), owner_(as_owner_) {}

void SchemaLoader::load(std::string_view text, Node statement) {
  if (is_passed_over(statement)) {
    return;
  }
  if (statement.is("COPYSTMT")) {
    throw StatementError(StatementError::Kind::Unsupported, "a schema file cannot copy data");
  }
  if (statement.is("VARIABLESETSTMT")) {
    set(text, statement);
  } else if (statement.is("CREATESCHEMASTMT")) {
    create_schema(text, statement);
  } else if (statement.is("CREATEEXTENSIONSTMT")) {
    create_extension(text, statement);
  } else if (statement.is("CREATEFOREIGNSERVERSTMT")) {
    create_server(statement);
  } else {
    // Policies name roles.
    statement.for_each_struct([this](Node node) {
      if (node.is("ROLESPEC") && node["rolename"]) {
        ensure_role(database_.connection(), node["rolename"].string());
      }
    });
    run(text);
  }
}

// The limit is set anew each time, as a statement can lift it for those that follow.
void SchemaLoader::run(std::string_view text) {
  owner_.execute("SET statement_timeout = '30s'");
  owner_.query(text);
}

// The others are about the server that the file came from, which may know settings that ours does not.
void SchemaLoader::set(std::string_view text, Node statement) {
  static const std::set<std::string, std::less<>> kKept = {"search_path", "check_function_bodies", "datestyle",
                                                           "intervalstyle", "xmloption"};
  if (kKept.contains(statement["name"].string())) {
    run(text);
  }
}

void SchemaLoader::create_schema(std::string_view text, Node statement) {
  const Node name = statement["schemaname"] ? statement["schemaname"] : statement["authrole"]["rolename"];
  if (statement["schemaElts"] || !name) {
    run(text);
  } else {
    run("CREATE SCHEMA IF NOT EXISTS " + db::quote_identifier(name.string()));
  }
}

// Some bundled extensions need a superuser, who runs only a statement that we have written.
void SchemaLoader::create_extension(std::string_view text, Node statement) {
  try {
    run(text);
    return;
  } catch (const db::ServerError& error) {
    if (error.sqlstate != "42501") {
      throw;
    }
  }
  std::string schema = owner_.query("SELECT coalesce(pg_catalog.current_schema(), 'public')").string(0, 0);
  for (const Node option : statement["options"]) {
    if (option["defname"].string() == "schema") {
      schema = option["arg"].string();
    }
  }
  database_.connection().query(fmt::format("CREATE EXTENSION {} SCHEMA {} CASCADE",
                                           db::quote_identifier(statement["extname"].string()),
                                           db::quote_identifier(schema)));
}

void SchemaLoader::create_server(Node statement) {
  database_.connection().execute(
      fmt::format("CREATE SERVER IF NOT EXISTS {0} FOREIGN DATA WRAPPER pgwhet_nowhere; "
                  "GRANT USAGE ON FOREIGN SERVER {0} TO {1}",
                  db::quote_identifier(statement["servername"].string()), kOwner));
}

db::Session& SchemaLoader::session() {
  if (!session_) {
    std::string path;
    for (const std::string& schema : owner_.query("SELECT pg_catalog.current_schemas(false)").array(0, 0)) {
      path += db::quote_identifier(schema) + ", ";
    }
    session_.emplace(as_owner_, db::SessionOptions{.settings = {{"search_path", path + "public"}}});
  }
  return *session_;
}

}  // namespace pgwhet::sql
