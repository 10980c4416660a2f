#include "workload/psql.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "sql/parse/lexer.hpp"
#include "workload/text.hpp"

namespace pgwhet::workload {
namespace {

using Kind = MetaCommand::Kind;

constexpr std::string_view kNameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_!?";
constexpr auto kSending =
    std::to_array<std::string_view>({"g", "gx", "gset", "gexec", "gdesc", "watch", "crosstabview"});
constexpr auto kIncluding = std::to_array<std::string_view>({"i", "ir", "include", "include_relative"});

bool reads_stdin(std::string_view arguments) {
  sql::Token previous;
  for (std::size_t offset = 0; offset < arguments.size();) {
    const sql::Token token = sql::token_at(arguments, offset);
    if (sql::is_word(previous, "from") && sql::is_word(token, "stdin")) {
      return true;
    }
    previous = token.kind == sql::Token::Kind::Space ? previous : token;
    offset += token.text.size();
  }
  return false;
}

// Arguments run to the end of the line or to an unquoted backslash: one starts another command, and after two SQL
// goes on.
std::size_t arguments_end(std::string_view text, std::size_t offset) {
  bool quoted = false;
  for (; offset < text.size() && text[offset] != '\n' && text[offset] != '\r'; ++offset) {
    quoted = quoted != (text[offset] == '\'');
    if (!quoted && text[offset] == '\\') {
      const std::string_view rest = text.substr(offset + 1);
      if (rest.starts_with('\\')) {
        return offset + 2;
      }
      if (text[offset - 1] == ' ') {  // Not in the middle of a Windows path.
        break;
      }
    }
  }
  return offset;
}

}  // namespace

MetaCommand meta_command_at(std::string_view text, std::size_t offset) {
  const std::string_view rest = text.substr(offset + 1);
  if (rest.starts_with(';')) {
    return {Kind::Send, offset + 2};
  }
  const std::string_view name = rest.substr(0, rest.find_first_not_of(kNameCharacters));
  const std::size_t name_end = offset + 1 + name.size();
  if (name.empty()) {
    return {};
  }
  if (name.starts_with('!') || ascii_lower(name) == "copy") {  // These take the whole line.
    const std::size_t end = line_end(text, name_end);
    const bool has_data = !name.starts_with('!') && reads_stdin(text.substr(name_end, end - name_end));
    return {has_data ? Kind::CopyIn : Kind::Other, end};
  }
  const std::size_t end = arguments_end(text, name_end);
  if (std::ranges::count(kSending, name) != 0) {
    return {Kind::Send, end};
  }
  if (std::ranges::count(kIncluding, name) != 0) {
    return {Kind::Include, end};
  }
  return {name == "r" || name == "reset" ? Kind::Reset : Kind::Other, end};
}

std::size_t copy_data_end(std::string_view text, std::size_t offset) {
  for (offset = line_end(text, offset); offset < text.size();) {
    const std::size_t start = offset + 1;
    offset = line_end(text, start);
    if (text.substr(start, offset - start) == "\\.") {
      break;
    }
  }
  return offset;
}

}  // namespace pgwhet::workload
