#include "sql/parse/lexer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "sql/statement_error.hpp"

namespace pgwhet::sql {
namespace {

using Kind = Token::Kind;
constexpr std::size_t kNowhere = std::string_view::npos;

bool is_newline(char c) { return c == '\n' || c == '\r'; }
bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool is_binary_digit(char c) { return c == '0' || c == '1'; }
bool is_octal_digit(char c) { return c >= '0' && c <= '7'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
bool is_hex_digit(char c) { return is_digit(c) || (lower(c) >= 'a' && lower(c) <= 'f'); }
bool starts_name(char c) {
  return (lower(c) >= 'a' && lower(c) <= 'z') || c == '_' || static_cast<unsigned char>(c) >= 0x80;
}
bool continues_tag(char c) { return starts_name(c) || is_digit(c); }
bool continues_name(char c) { return continues_tag(c) || c == '$'; }

enum class Escapes : std::uint8_t { None, Doubling, DoublingAndBackslash };

// Each `*_end` takes a position inside a token and gives the one just past it, or kNowhere if it never closes.
class Scanner {
 public:
  Scanner(std::string_view text, std::size_t start) : text_(text), start_(start) {}

  [[nodiscard]] Token token() const {
    const char first = at(start_);
    const char second = at(start_ + 1);
    if (is_space(first)) {
      return make(Kind::Space, skip(start_, is_space));
    }
    if (first == '-' && second == '-') {
      return make(Kind::LineComment, line_end(start_));
    }
    if (first == '/' && second == '*') {
      return make(Kind::BlockComment, block_comment_end(start_ + 2));
    }
    if (const std::optional<Token> found = quoted()) {
      return *found;
    }
    if (starts_name(first)) {
      return make(Kind::Word, skip(start_, continues_name));
    }
    if (is_digit(first) || (first == '.' && is_digit(second))) {
      return make(Kind::Number, number_end(start_));
    }
    return first == '$' ? after_dollar() : make(Kind::Symbol, start_ + 1);
  }

 private:
  [[nodiscard]] char at(std::size_t i) const { return i < text_.size() ? text_[i] : '\0'; }

  [[nodiscard]] Token make(Kind kind, std::size_t end) const {
    return {kind, text_.substr(start_, end - start_), end == kNowhere};
  }

  [[nodiscard]] std::size_t skip(std::size_t i, bool (*matches)(char)) const {
    while (matches(at(i))) {
      ++i;
    }
    return i;
  }

  [[nodiscard]] std::size_t line_end(std::size_t i) const {
    while (i < text_.size() && !is_newline(text_[i])) {
      ++i;
    }
    return i;
  }

  [[nodiscard]] std::size_t block_comment_end(std::size_t i) const {
    std::size_t depth = 1;
    while (depth > 0 && i < text_.size()) {
      if (at(i) == '/' && at(i + 1) == '*') {
        ++depth;
        i += 2;
      } else if (at(i) == '*' && at(i + 1) == '/') {
        --depth;
        i += 2;
      } else {
        ++i;
      }
    }
    return depth == 0 ? i : kNowhere;
  }

  [[nodiscard]] std::optional<Token> quoted() const {
    const char prefix = lower(at(start_));
    std::size_t quote = start_;
    Escapes escapes = Escapes::Doubling;
    if (prefix == 'u' && at(start_ + 1) == '&') {
      quote += 2;
    } else if (at(start_ + 1) == '\'' && (prefix == 'e' || prefix == 'b' || prefix == 'x' || prefix == 'n')) {
      ++quote;
      if (prefix != 'n') {
        escapes = prefix == 'e' ? Escapes::DoublingAndBackslash : Escapes::None;
      }
    }
    if (at(quote) == '"') {
      return make(Kind::QuotedName, quote_end(quote, escapes));
    }
    if (at(quote) == '\'') {
      return make(Kind::String, string_end(quote, escapes));
    }
    return std::nullopt;
  }

  [[nodiscard]] std::size_t quote_end(std::size_t opening, Escapes escapes) const {
    const char quote = text_[opening];
    for (std::size_t i = opening + 1; i < text_.size(); ++i) {
      const bool escaped = text_[i] == quote ? escapes != Escapes::None && at(i + 1) == quote
                                             : escapes == Escapes::DoublingAndBackslash && text_[i] == '\\';
      if (escaped) {
        ++i;
      } else if (text_[i] == quote) {
        return i + 1;
      }
    }
    return kNowhere;
  }

  // A string goes on if only space and line comments, with a line break among them, precede another quote.
  [[nodiscard]] std::size_t string_end(std::size_t opening, Escapes escapes) const {
    while (true) {
      const std::size_t end = quote_end(opening, escapes);
      if (end == kNowhere) {
        return end;
      }
      bool line_break = false;
      for (opening = end; is_space(at(opening)) || (at(opening) == '-' && at(opening + 1) == '-');) {
        line_break = line_break || is_newline(at(opening));
        opening = at(opening) == '-' ? line_end(opening) : opening + 1;
      }
      if (!line_break || at(opening) != '\'') {
        return end;
      }
    }
  }

  // Digits, each of which may follow one underscore.
  [[nodiscard]] std::size_t digits_end(std::size_t i, bool (*matches)(char)) const {
    while (matches(at(i)) || (at(i) == '_' && matches(at(i + 1)))) {
      ++i;
    }
    return i;
  }

  [[nodiscard]] std::size_t decimal_end(std::size_t i) const { return is_digit(at(i)) ? digits_end(i, is_digit) : i; }

  [[nodiscard]] std::size_t number_end(std::size_t i) const {
    const char base = lower(at(i + 1));
    if (at(i) == '0' && (base == 'x' || base == 'o' || base == 'b')) {
      const auto lesser_base = base == 'o' ? is_octal_digit : is_binary_digit;
      const std::size_t end = digits_end(i + 2, base == 'x' ? is_hex_digit : lesser_base);
      if (end > i + 2) {
        return end;
      }
    }
    i = decimal_end(i);
    if (at(i) == '.' && at(i + 1) != '.') {
      i = decimal_end(i + 1);
    }
    const std::size_t exponent = i + (at(i + 1) == '+' || at(i + 1) == '-' ? 2 : 1);
    return lower(at(i)) == 'e' && is_digit(at(exponent)) ? decimal_end(exponent) : i;
  }

  [[nodiscard]] Token after_dollar() const {
    if (is_digit(at(start_ + 1))) {
      return make(Kind::Parameter, skip(start_ + 1, is_digit));
    }
    const std::size_t tag_end = skip(start_ + 1, continues_tag);
    if (at(tag_end) != '$') {
      return make(Kind::Symbol, start_ + 1);
    }
    const std::string_view delimiter = text_.substr(start_, tag_end + 1 - start_);
    const std::size_t closing = text_.find(delimiter, tag_end + 1);
    return make(Kind::String, closing == kNowhere ? kNowhere : closing + delimiter.size());
  }

  std::string_view text_;
  std::size_t start_;
};

[[noreturn]] void refuse(const std::string& message, std::optional<std::size_t> offset = {}) {
  throw StatementError(StatementError::Kind::Invalid, message, offset);
}

void check_encoding(std::string_view text) {
  for (std::size_t i = 0; i < text.size();) {
    if (text[i] == '\0') {
      refuse("the statement holds a NUL byte", i);
    }
    const std::size_t length = utf8_length_at(text, i);
    if (length == 0) {
      refuse(fmt::format("byte 0x{:02x} is not UTF-8; save the file as UTF-8", static_cast<unsigned char>(text[i])), i);
    }
    i += length;
  }
}

}  // namespace

Token token_at(std::string_view text, std::size_t offset) {
  return offset < text.size() ? Scanner(text, offset).token() : Token{.text = text.substr(text.size())};
}

Token significant_token_at(std::string_view text, std::size_t offset) {
  Token token = token_at(text, offset);
  while (token.kind == Kind::Space || token.kind == Kind::LineComment || token.kind == Kind::BlockComment) {
    offset += token.text.size();
    token = token_at(text, offset);
  }
  return token;
}

bool is_word(const Token& token, std::string_view lower_case) {
  return token.kind == Kind::Word && std::ranges::equal(token.text, lower_case, {}, lower);
}

std::size_t utf8_length_at(std::string_view text, std::size_t offset) {
  const auto lead = static_cast<unsigned char>(text[offset]);
  if (lead < 0x80) {
    return 1;
  }
  const std::size_t length = 2 + static_cast<std::size_t>(lead >= 0xE0) + static_cast<std::size_t>(lead >= 0xF0);
  if (lead < 0xC2 || lead > 0xF4 || length > text.size() - offset) {
    return 0;
  }
  unsigned code = lead & (0x7FU >> length);
  for (const char c : text.substr(offset + 1, length - 1)) {
    const auto byte = static_cast<unsigned char>(c);
    if ((byte & 0xC0U) != 0x80) {
      return 0;
    }
    code = (code << 6U) | (byte & 0x3FU);
  }
  const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return overlong || surrogate || code > 0x10FFFF ? 0 : length;
}

void check_limits(std::string_view text) {
  if (text.size() > kMaxStatementBytes) {
    refuse(fmt::format("the statement has {} bytes, past the limit of {} MiB", text.size(), kMaxStatementBytes >> 20U));
  }
  check_encoding(text);
  int depth = 0;
  for (std::size_t offset = 0; offset < text.size();) {
    const Token token = token_at(text, offset);
    if (token.text == "(" || token.text == "[") {
      if (++depth > kMaxBracketDepth) {
        refuse(fmt::format("brackets nest past the limit of {} levels", kMaxBracketDepth), offset);
      }
    } else if ((token.text == ")" || token.text == "]") && depth > 0) {
      --depth;
    }
    offset += token.text.size();
  }
}

}  // namespace pgwhet::sql
