#include "db/tag.hpp"

#include <fmt/format.h>

namespace pgwhet::db {

TaggedSql tag_statement(std::string_view statement, std::string_view command) {
  // pg_hint_plan reads hints only from a statement's first comment.
  const bool hinted = statement.find("/*+") != std::string_view::npos;
  const std::string prefix = hinted ? std::string(command) : fmt::format("{} {}", kStatementTag, command);
  // The tag closes the text too, because PostgreSQL 18 drops leading comments from its statistics.
  return {.text = fmt::format("{}{}\n{}", prefix, statement, kStatementTag), .offset = static_cast<int>(prefix.size())};
}

}  // namespace pgwhet::db
