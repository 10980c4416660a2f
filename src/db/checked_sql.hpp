#pragma once

#include <string>
#include <utility>

namespace pgwhet::sql {
class SafetyCheck;
}

namespace pgwhet::db {

// One SELECT that writes nothing, locks no rows and reaches no volatile function. Only the safety check issues it,
// and it is the only foreign SQL that a Session accepts.
class CheckedSql {
 public:
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  friend class sql::SafetyCheck;
  friend struct UncheckedSqlForTests;  // The session's own guards are tested with SQL that the check would refuse.

  explicit CheckedSql(std::string text) : text_(std::move(text)) {}

  std::string text_;
};

}  // namespace pgwhet::db
