#pragma once

#include <string_view>

#include "db/connection.hpp"
#include "db/error.hpp"
#include "sql/parse/node_tree.hpp"
#include "sql/statement_error.hpp"

// PostgreSQL's own parser, through the functions that our extension gives a mirror database.
namespace pgwhet::sql {

void install_parser(db::Connection& mirror);
[[nodiscard]] bool is_parser_function(std::string_view name);

// A list of RAWSTMT. Throws StatementError.
NodeTree parse_statements(db::Connection& mirror, std::string_view text);

// Throws db::ServerError, so that the caller can tell whose fault it is.
NodeTree analyse_select(db::Connection& mirror, std::string_view text);

// The server's complaint about `text`, with its hint and its place in bytes.
StatementError statement_error(StatementError::Kind kind, const db::ServerError& error, std::string_view text);

}  // namespace pgwhet::sql
