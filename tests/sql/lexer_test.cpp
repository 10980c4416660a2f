#include "sql/parse/lexer.hpp"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "sql/statement_error.hpp"

namespace pgwhet::sql {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::vector<std::string_view> tokens(std::string_view text) {
  std::vector<std::string_view> result;
  for (std::size_t offset = 0; offset < text.size();) {
    const Token token = token_at(text, offset);
    if (token.kind != Token::Kind::Space) {
      result.push_back(token.text);
    }
    offset += token.text.size();
  }
  return result;
}

TEST(Lexer, ReadsEachFormOfStringAsOneToken) {
  for (const char* text : {"'a''b'", R"('a\')", R"(E'a\'b')", "u&'a''b'", "B'01'", "x'1F'", "N'a''b'", "$$a'$$",
                           "$a$ $$ $b$ $a$", "'a' -- c\n 'b'", "E'a'\r'\\''"}) {
    const Token token = token_at(text, 0);
    EXPECT_EQ(token.kind, Token::Kind::String) << text;
    EXPECT_EQ(token.text, text);
    EXPECT_FALSE(token.unterminated) << text;
  }
}

TEST(Lexer, ContinuesAStringOnlyAcrossALineBreak) {
  EXPECT_THAT(tokens("'a' 'b'"), ElementsAre("'a'", "'b'"));
  EXPECT_THAT(tokens("'a' /**/\n'b'"), ElementsAre("'a'", "/**/", "'b'"));
}

TEST(Lexer, ReadsNumbers) {
  EXPECT_THAT(tokens("1_000 0x_fF 0o17 0b10 1. .5 1.5e-1_0 1e 1..2 0x 1__0"),
              ElementsAre("1_000", "0x_fF", "0o17", "0b10", "1.", ".5", "1.5e-1_0", "1", "e", "1", ".", ".2", "0", "x",
                          "1", "__0"));
}

TEST(Lexer, TellsNamesFromPrefixesAndDollars) {
  EXPECT_THAT(tokens(R"(a$b$ $12 $x date'\' U&"a""b" u&1 é)"),
              ElementsAre("a$b$", "$12", "$", "x", "date", R"('\')", R"(U&"a""b")", "u", "&", "1", "é"));
}

TEST(Lexer, NestsCommentsAndFindsThemInOperators) {
  EXPECT_THAT(tokens("+/*/ /* */ */*--x\r1"), ElementsAre("+", "/*/ /* */ */", "*", "--x", "1"));
  EXPECT_EQ(significant_token_at(" /**/ -- x\n y", 0).text, "y");
}

TEST(Lexer, MarksWhatNeverCloses) {
  for (const char* text : {"'a''", "E'\\", "\"a", "$a$ $b$", "/* /* */"}) {
    EXPECT_TRUE(token_at(text, 0).unterminated) << text;
    EXPECT_EQ(token_at(text, 0).text, text);
  }
}

TEST(Lexer, RefusesTextPastALimit) {
  const auto refused = [](const std::string& text, const char* cause) {
    EXPECT_THAT([&] { check_limits(text); }, ThrowsMessage<StatementError>(HasSubstr(cause)));
  };
  refused(std::string(kMaxStatementBytes + 1, ' '), "16 MiB");
  refused(std::string(kMaxBracketDepth + 1, '('), "nest");
  refused(std::string("a\0", 2), "NUL");
  for (const char* bytes : {"\xE9", "\xC0\x80", "\xE0\x80\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x82"}) {
    refused(bytes, "UTF-8");
  }
  check_limits(std::string(kMaxBracketDepth, '(') + "'((( é € 😀'");
}

}  // namespace
}  // namespace pgwhet::sql
