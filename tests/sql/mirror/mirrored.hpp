#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <string>
#include <string_view>

#include "db/session.hpp"
#include "sql/mirror/mirror.hpp"
#include "sql/statement_error.hpp"
#include "support/database.hpp"

namespace pgwhet::test {

// A target with its mirror.
struct Mirrored {
  explicit Mirrored(std::string_view setup_sql = "", const db::SessionOptions& options = {}, bool as_superuser = false)
      : database(setup_sql),
        session(as_superuser ? database.as_superuser() : database.as_reader(), options),
        mirror(session) {}

  [[nodiscard]] bool is_at_least(int major) const { return session.server().version_number / 10000 >= major; }

  // When the target last began a statement for anyone but the admin connection.
  std::string last_activity() {
    return database.admin()
        .query(
            "SELECT max(query_start) FROM pg_stat_activity WHERE datname = current_database() "
            "AND pid <> pg_backend_pid()")
        .string(0, 0);
  }

  Database database;
  db::Session session;
  sql::Mirror mirror;
};

// "Invalid: the message", or "accepted".
inline std::string verdict(const std::function<void()>& action) {
  using Kind = sql::StatementError::Kind;
  try {
    action();
    return "accepted";
  } catch (const sql::StatementError& error) {
    const char* kind = error.kind == Kind::Unsafe ? "Unsafe: " : "Unsupported: ";
    return std::string(error.kind == Kind::Invalid ? "Invalid: " : kind) + error.what();
  }
}

inline db::Table table_named(sql::Mirror& mirror, const std::string& name) {
  const sql::ServerTrees trees = mirror.analyse("SELECT FROM " + name);
  return mirror.table(trees.analysed.root().at(0)["rtable"].at(0)["relid"].oid());
}

}  // namespace pgwhet::test
