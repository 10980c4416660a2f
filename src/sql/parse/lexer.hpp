#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace pgwhet::sql {

struct Token {
  enum class Kind : std::uint8_t {
    End,
    Space,
    LineComment,
    BlockComment,
    Word,  // A keyword or a plain name.
    QuotedName,
    String,  // In any form, with its prefix and the parts that continue it on later lines.
    Number,
    Parameter,
    Symbol,  // One character of punctuation or of an operator.
  };

  Kind kind = Kind::End;
  std::string_view text;
  bool unterminated = false;  // A quote or comment that runs to the end of the input.
};

// The token that starts at `offset`, by PostgreSQL's lexical rules with standard_conforming_strings on.
Token token_at(std::string_view text, std::size_t offset);

// The first token from `offset` on that is neither space nor a comment.
Token significant_token_at(std::string_view text, std::size_t offset);

// Whether a token is this keyword or plain name, in any case.
bool is_word(const Token& token, std::string_view lower_case);

// The bytes of the character at `offset`, or 0 where PostgreSQL would not accept them as UTF-8.
std::size_t utf8_length_at(std::string_view text, std::size_t offset);

// Limits far above real use, which keep one statement from exhausting time, memory or stack.
constexpr std::size_t kMaxStatementBytes = std::size_t{16} << 20U;
constexpr int kMaxBracketDepth = 500;

// Throws StatementError for a text that is past a limit, holds a NUL, or is not UTF-8.
void check_limits(std::string_view text);

}  // namespace pgwhet::sql
