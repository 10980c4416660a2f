#pragma once

#include <string>
#include <utility>

#include "db/checked_sql.hpp"

namespace pgwhet::db {

struct UncheckedSqlForTests {
  static CheckedSql make(std::string text) { return CheckedSql(std::move(text)); }
};

}  // namespace pgwhet::db

namespace pgwhet::test {

// Gets past the safety check.
inline db::CheckedSql unchecked(std::string text) { return db::UncheckedSqlForTests::make(std::move(text)); }

}  // namespace pgwhet::test
