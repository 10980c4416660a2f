#pragma once

#include <memory>
#include <string_view>

#include "db/checked_sql.hpp"
#include "sql/mirror/mirror.hpp"

namespace pgwhet::sql {

// Decides whether a statement may reach the target at all, from its trees and the target's catalog alone.
class SafetyCheck {
 public:
  explicit SafetyCheck(Mirror& mirror);
  ~SafetyCheck();
  SafetyCheck(const SafetyCheck&) = delete;
  SafetyCheck& operator=(const SafetyCheck&) = delete;

  struct Passed {
    db::CheckedSql sql;
    ServerTrees trees;
  };

  // Throws StatementError; of kind Unsafe, with the reason, if the statement writes, locks rows or reaches a volatile
  // function by any route.
  Passed check(std::string_view statement);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pgwhet::sql
