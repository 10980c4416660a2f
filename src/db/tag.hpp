#pragma once

#include <string>
#include <string_view>

namespace pgwhet::db {

// How our own statements are told from a user's workload, in logs and statistics.
constexpr const char* kApplicationName = "pgwhet";
constexpr std::string_view kStatementTag = "/* pgwhet */";

struct TaggedSql {
  std::string text;
  int offset = 0;  // Characters that come before the statement.
};

// `command` is ASCII text to put before the statement, such as EXPLAIN.
TaggedSql tag_statement(std::string_view statement, std::string_view command = "");

}  // namespace pgwhet::db
