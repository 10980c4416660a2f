#include "workload/directive.hpp"

#include <algorithm>

#include "sql/parse/lexer.hpp"
#include "workload/text.hpp"

namespace pgwhet::workload {
namespace {

using Kind = sql::Token::Kind;

// The escapes of E'' strings that we read and write, and what they stand for.
constexpr std::string_view kEscapeLetters = "\\bfnrt";
constexpr std::string_view kEscapedBytes = "\\\b\f\n\r\t";

std::optional<std::string_view> directive(std::string_view comment, std::string_view key) {
  const std::string_view body = trim(comment.substr(2));
  const std::size_t colon = body.find(':');
  if (colon == std::string_view::npos || ascii_lower(trim(body.substr(0, colon))) != key) {
    return std::nullopt;
  }
  return trim(body.substr(colon + 1));
}

std::optional<std::string> string_value(std::string_view literal) {
  if (literal.front() == '$') {
    const std::size_t delimiter = literal.find('$', 1) + 1;
    return std::string(literal.substr(delimiter, literal.size() - (2 * delimiter)));
  }
  const std::string prefix = ascii_lower(literal.substr(0, literal.find('\'')));
  if (!prefix.empty() && prefix != "e") {
    return std::nullopt;
  }
  std::string value;
  for (std::size_t i = prefix.size() + 1; i + 1 < literal.size(); ++i) {
    if (literal[i] == '\\' && prefix == "e") {
      const char letter = literal[++i];
      const std::size_t known = kEscapeLetters.find(letter);
      if (known == std::string_view::npos && letter != '\'') {
        return std::nullopt;
      }
      value += letter == '\'' ? letter : kEscapedBytes[known];
    } else {
      value += literal[i];
      i += static_cast<std::size_t>(literal[i] == '\'');
    }
  }
  return value;
}

class ValueReader {
 public:
  explicit ValueReader(std::string_view list) : list_(list) {}

  std::optional<db::Parameters> read() {
    while (read_value()) {
      const sql::Token separator = next();
      if (separator.text != ",") {
        const bool ends = (separator.text == ";" ? next() : separator).kind == Kind::End;
        return ends ? std::optional(values_) : std::nullopt;
      }
    }
    return std::nullopt;
  }

 private:
  sql::Token next() {
    const sql::Token token = sql::significant_token_at(list_, offset_);
    offset_ = static_cast<std::size_t>(token.text.data() - list_.data()) + token.text.size();
    return token;
  }

  bool read_value() {
    const sql::Token token = next();
    std::optional<std::string> value;
    if (sql::is_word(token, "null")) {
      values_.emplace_back();
      return true;
    }
    if (token.text == "-" || token.text == "+") {
      if (const sql::Token number = next(); number.kind == Kind::Number) {
        value = std::string(token.text).append(number.text);
      }
    } else if (token.kind == Kind::Number || sql::is_word(token, "true") || sql::is_word(token, "false")) {
      value = ascii_lower(token.text);
    } else if (token.kind == Kind::String && !token.unterminated) {
      value = string_value(token.text);
    }
    values_.push_back(value);
    return value && valid_utf8(*value) == *value;
  }

  std::string_view list_;
  std::size_t offset_ = 0;
  db::Parameters values_;
};

std::string literal_on_one_line(std::string_view value) {
  std::string literal = value.find_first_of(kEscapedBytes) == std::string_view::npos ? "'" : "E'";
  for (const char c : value) {
    if (const std::size_t escape = kEscapedBytes.find(c); escape != std::string_view::npos) {
      literal += {'\\', kEscapeLetters[escape]};
    } else {
      literal.append(c == '\'' ? 2 : 1, c);
    }
  }
  return literal + "'";
}

}  // namespace

std::optional<std::string_view> name_directive(std::string_view comment) {
  const std::optional<std::string_view> name = directive(comment, "name");
  // pg_dump heads each object with "-- Name: orders; Type: TABLE; …".
  if (!name || name->find("; Type: ") != std::string_view::npos) {
    return std::nullopt;
  }
  // Code generators add what a query returns: "-- name: GetAuthor :one".
  return trim(name->substr(0, name->find(" :")));
}

std::optional<std::string_view> params_directive(std::string_view comment) { return directive(comment, "params"); }

std::optional<db::Parameters> parse_values(std::string_view list) { return ValueReader(list).read(); }

std::string format_values(const db::Parameters& values) {
  std::string list;
  for (const std::optional<std::string>& value : values) {
    list += list.empty() ? "" : ", ";
    list += value ? literal_on_one_line(*value) : "NULL";
  }
  return list;
}

}  // namespace pgwhet::workload
