#include "verify/search/script.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "db/quote.hpp"
#include "sql/parse/lexer.hpp"
#include "verify/search/setup.hpp"

namespace pgwhet::verify::search {
namespace {

std::string quoted(const Value& value) { return value ? db::quote_literal(*value) : "NULL"; }

std::string literal(const Shape& shape, const Value& value) {
  const bool is_exact = shape.kind == Kind::Integer || shape.kind == Kind::Decimal;
  const bool is_bare =
      value && is_exact && value->find_first_not_of("-.0123456789") == std::string::npos && position_of(shape, *value);
  return is_bare ? *value : quoted(value);
}

bool is_generated(const Column& column) { return !column.stored.generation.empty(); }

// Those that stay NULL by themselves are left out, unless that leaves none.
Columns columns_to_insert(const Table& table, const std::vector<const Row*>& rows, bool all) {
  Columns columns;
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const bool has_value = std::ranges::any_of(rows, [&](const Row* row) { return row->values[i].has_value(); });
    if (!is_generated(table.columns[i]) && (all || has_value || table.columns[i].stored.has_default)) {
      columns.push_back(i);
    }
  }
  return columns.empty() && !all ? columns_to_insert(table, rows, true) : columns;
}

std::string values_list(const Table& table, const std::vector<const Row*>& rows, const Columns& columns, bool typed) {
  std::string text = "VALUES";
  for (const Row* row : rows) {
    text += rows.size() == 1 ? " (" : "\n  (";
    for (const std::size_t i : columns) {
      const Column& column = table.columns[i];
      text += typed ? quoted(row->values[i]) + "::" + column.stored.type_sql : literal(column.shape, row->values[i]);
      text += i == columns.back() ? ")," : ", ";
    }
  }
  text.pop_back();
  return text;
}

// Those that change what a statement means, where they are not as on a new server.
std::string settings_script(const db::ServerInfo& server, const Database& database) {
  static const std::map<std::string, std::string> kDefaults = {{"array_nulls", "on"},
                                                               {"DateStyle", "ISO, MDY"},
                                                               {"IntervalStyle", "postgres"},
                                                               {"standard_conforming_strings", "on"},
                                                               {"transform_null_equals", "off"}};
  std::string script;
  if (server.search_path != std::vector<std::string>{"pg_catalog", "public"}) {
    script += fmt::format("SET LOCAL search_path = {};\n", search_path_of(server));
  }
  for (const auto& [name, value] : server.parser_settings) {
    if (const auto usual = kDefaults.find(name); usual != kDefaults.end() && usual->second != value) {
      script += fmt::format("SET LOCAL {} = {};\n", name, db::quote_literal(value));
    }
  }
  if (!database.time_zone.empty()) {
    script += fmt::format("SET LOCAL TimeZone = {};\n", db::quote_literal(database.time_zone));
  }
  return script;
}

// Rows that break a NOT VALID constraint are older than it is. A table with deferred checks pending cannot be altered,
// so then the constraints come back only with the ROLLBACK.
std::string data_script(const Schema& schema, const Database& database) {
  std::string drop;
  std::string add;
  bool defers = false;
  for (std::size_t place = 0; place < schema.tables.size(); ++place) {
    if (std::ranges::count(database.rows, place, &Row::table) == 0) {
      continue;
    }
    const Table& table = schema.tables[place];
    for (const db::StoredConstraint& constraint : table.stored.constraints) {
      defers = defers || constraint.deferrable;
      if (constraint.unvalidated) {
        drop += drop_constraint(table, constraint) + ";\n";
        add += fmt::format("ALTER TABLE {} ADD CONSTRAINT {} {};\n", table.sql_name,
                           db::quote_identifier(constraint.name), constraint.definition);
      }
    }
  }
  const std::string inserts = insert_statements(schema, database, Destination::Original);
  return defers ? drop + "SET CONSTRAINTS ALL DEFERRED;\n" + inserts : drop + inserts + add;
}

}  // namespace

std::string insert_statement(const Table& table, const std::vector<const Row*>& rows, Destination destination) {
  const bool computes = destination == Destination::Copy && std::ranges::any_of(table.columns, is_generated);
  const Columns columns = columns_to_insert(table, rows, computes);
  if (columns.empty()) {
    return fmt::format("INSERT INTO {} SELECT FROM generate_series(1, {})", table.sql_name, rows.size());
  }
  std::string names;
  bool overrides = false;
  for (const std::size_t i : columns) {
    names += (names.empty() ? "" : ", ") + table.columns[i].sql_name;
    overrides = overrides || table.columns[i].stored.always_identity;
  }
  const std::string values = values_list(table, rows, columns, computes);
  if (!computes) {
    return fmt::format("INSERT INTO {} ({}) {}{}", table.sql_name, names, overrides ? "OVERRIDING SYSTEM VALUE " : "",
                       values);
  }
  std::vector<std::string> outputs;
  outputs.reserve(table.columns.size());
  for (const Column& column : table.columns) {
    outputs.push_back(is_generated(column) ? column.stored.generation : column.sql_name);
  }
  return fmt::format("INSERT INTO {} SELECT {} FROM ({}) AS v({})", table.sql_name, fmt::join(outputs, ", "), values,
                     names);
}

std::string insert_statements(const Schema& schema, const Database& database, Destination destination) {
  std::map<std::size_t, std::vector<const Row*>> by_table;
  for (const Row& row : database.rows) {
    by_table[row.table].push_back(&row);
  }
  // Foreign keys are checked at the end of a statement, so tables that refer to each other share one.
  std::string script;
  std::size_t number = 0;
  for (const auto& [place, rows] : by_table) {
    const std::string insert = insert_statement(schema.tables[place], rows, destination);
    if (++number < by_table.size() && schema.has_cycle) {
      script += fmt::format("{} step_{} AS ({})\n", number == 1 ? "WITH" : ",", number, insert);
    } else {
      script += insert + ";\n";
    }
  }
  return script;
}

Runnable::Runnable(const std::string& sql, const std::vector<const sql::Type*>& types) {
  std::size_t start = sql.size();
  std::size_t end = 0;
  for (sql::Token token = sql::significant_token_at(sql, 0); token.kind != sql::Token::Kind::End;) {
    const auto offset = static_cast<std::size_t>(token.text.data() - sql.data());
    if (token.text != ";") {
      start = std::min(start, offset);
      end = offset + token.text.size();
    }
    token = sql::significant_token_at(sql, offset + token.text.size());
  }
  text = sql.substr(start, end - start);
  for (const sql::Type* type : types) {
    parameter_types.push_back(type != nullptr ? db::quote_name({type->schema, type->name}) : "text");
    if (type != nullptr && type->is_builtin() && type->name != "bpchar" && type->name != "bit") {
      parameter_types.back() = type->sql;
    }
  }
}

std::string Runnable::prepare(const std::string& name) const {
  const std::string types = parameter_types.empty() ? "" : fmt::format(" ({})", fmt::join(parameter_types, ", "));
  return fmt::format("PREPARE {}{} AS\n{}", name, types, text);
}

std::string Runnable::execute(const std::string& name, const db::Parameters& values) const {
  std::string arguments;
  for (std::size_t i = 0; i < parameter_types.size(); ++i) {
    arguments += (i == 0 ? " (" : ", ") + quoted(values.at(i));
  }
  return "EXECUTE " + name + arguments + (arguments.empty() ? "" : ")");
}

Runnable Runnable::column_types(std::size_t width) const {
  std::vector<std::string> names;
  std::vector<std::string> outputs;
  for (std::size_t i = 1; i <= width; ++i) {
    names.push_back(fmt::format("column_{}", i));
    outputs.push_back(fmt::format("pg_typeof({0}) AS {0}", names.back()));
  }
  Runnable types = *this;
  types.text = fmt::format("SELECT {} FROM (SELECT) AS one LEFT JOIN (\n{}\n) AS result ({}) ON false",
                           fmt::join(outputs, ", "), text, fmt::join(names, ", "));
  return types;
}

std::string search_path_of(const db::ServerInfo& server) {
  std::vector<std::string> schemas(server.search_path.size());
  std::ranges::transform(server.search_path, schemas.begin(), db::quote_identifier);
  return fmt::to_string(fmt::join(schemas, ", "));
}

std::string witness_script(const Schema& schema, const Database& database, const db::ServerInfo& server,
                           const std::vector<Exhibit>& exhibits) {
  std::string script = "BEGIN;\n" + settings_script(server, database) + data_script(schema, database);
  if (database.restricted) {
    script += fmt::format("SET LOCAL ROLE {};\n", kRestrictedRole);
  }
  std::string cleanup;  // Prepared statements outlive a transaction.
  for (const auto& [name, statement] : exhibits) {
    script += fmt::format("-- {}\n", name);
    if (statement.parameter_types.empty()) {
      script += statement.text + ";\n";
    } else {
      script += fmt::format("{};\n{};\n", statement.prepare(name), statement.execute(name, database.parameters));
      cleanup += fmt::format("DEALLOCATE {};\n", name);
    }
  }
  return script + "ROLLBACK;\n" + cleanup;
}

}  // namespace pgwhet::verify::search
