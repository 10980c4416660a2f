#include "sql/mirror/server_parser.hpp"

#include <optional>
#include <string>

#include "sql/parse/lexer.hpp"

namespace pgwhet::sql {
namespace {

std::optional<std::size_t> byte_offset(std::string_view text, int character) {
  constexpr unsigned kTopTwoBits = 0xC0;
  constexpr unsigned kContinuation = 0x80;
  if (character <= 0) {
    return std::nullopt;
  }
  for (std::size_t offset = 0; offset < text.size(); ++offset) {
    if ((static_cast<unsigned char>(text[offset]) & kTopTwoBits) != kContinuation && --character == 0) {
      return offset;
    }
  }
  return text.size();
}

// The grammar runs out of its own stack as a syntax error.
bool is_too_deep(const db::ServerError& error) {
  return error.sqlstate == "54001" || std::string_view(error.what()).starts_with("memory exhausted");
}

}  // namespace

void install_parser(db::Connection& mirror) {
  mirror.execute(R"(
    CREATE FUNCTION pg_catalog.pgwhet_parse(text) RETURNS text LANGUAGE C STRICT AS 'pgwhet';
    CREATE FUNCTION pg_catalog.pgwhet_analyze(text) RETURNS text LANGUAGE C STRICT AS 'pgwhet')");
}

bool is_parser_function(std::string_view name) { return name == "pgwhet_parse" || name == "pgwhet_analyze"; }

NodeTree parse_statements(db::Connection& mirror, std::string_view text) {
  check_limits(text);
  try {
    return NodeTree(mirror.query("SELECT pg_catalog.pgwhet_parse($1)", {std::string(text)}).string(0, 0));
  } catch (const db::ServerError& error) {
    throw statement_error(StatementError::Kind::Invalid, error, text);
  }
}

NodeTree analyse_select(db::Connection& mirror, std::string_view text) {
  return NodeTree(mirror.query("SELECT pg_catalog.pgwhet_analyze($1)", {std::string(text)}).string(0, 0));
}

StatementError statement_error(StatementError::Kind kind, const db::ServerError& error, std::string_view text) {
  if (is_too_deep(error)) {
    return {StatementError::Kind::Invalid, "the statement is nested too deeply"};
  }
  return {kind, error.hint.empty() ? error.what() : std::string(error.what()) + ". " + error.hint,
          byte_offset(text, error.position)};
}

}  // namespace pgwhet::sql
