#include "sql/comments.hpp"

#include <string>
#include <string_view>

#include "sql/parse/lexer.hpp"

namespace pgwhet::sql {
namespace {

// From the first comment to the end of the last.
std::string_view opening_comments(const Statement& statement) {
  constexpr std::string_view kSpace = " \t\r\n\f\v";
  const std::string_view text = statement.sql.text();
  const std::string_view opening(text.begin(), significant_token_at(text, 0).text.begin());
  const std::size_t first = opening.find_first_not_of(kSpace);
  return first == std::string_view::npos ? "" : opening.substr(first, opening.find_last_not_of(kSpace) + 1 - first);
}

}  // namespace

std::optional<Statement> with_opening_comments(Binder& binder, const Statement& source, const Statement& statement) {
  const std::string_view comments = opening_comments(source);
  if (comments.empty() || !opening_comments(statement).empty()) {
    return std::nullopt;
  }
  return binder.bind(std::string(comments) + '\n' + statement.sql.text());
}

}  // namespace pgwhet::sql
