#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "db/session.hpp"
#include "verify/search/schema.hpp"

// Databases and witnesses as SQL.
namespace pgwhet::verify::search {

// A predefined role that may read every table, and that row security applies to.
constexpr const char* kRestrictedRole = "pg_read_all_data";

// The mirror's copy of a generated column is a plain one, which has to be given its value.
enum class Destination : std::uint8_t { Original, Copy };

std::string insert_statement(const Table& table, const std::vector<const Row*>& rows, Destination destination);

// Statements that end in semicolons. They insert each table's rows in their order.
std::string insert_statements(const Schema& schema, const Database& database, Destination destination);

// A statement's text, ready for PREPARE and EXECUTE.
struct Runnable {
  std::string text;  // Ends with its last token.
  std::vector<std::string> parameter_types;

  Runnable(const std::string& sql, const std::vector<const sql::Type*>& types);

  [[nodiscard]] std::string prepare(const std::string& name) const;
  [[nodiscard]] std::string execute(const std::string& name, const db::Parameters& values) const;

  // A query for the types of its columns.
  [[nodiscard]] Runnable column_types(std::size_t width) const;
};

std::string search_path_of(const db::ServerInfo& server);

struct Exhibit {
  std::string name;
  Runnable statement;
};

// For psql: fills an empty copy of the schema, runs the exhibits in their order, and rolls back.
std::string witness_script(const Schema& schema, const Database& database, const db::ServerInfo& server,
                           const std::vector<Exhibit>& exhibits);

}  // namespace pgwhet::verify::search
