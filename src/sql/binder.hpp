#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "db/checked_sql.hpp"
#include "sql/bind/symbols.hpp"
#include "sql/mirror/mirror.hpp"
#include "sql/safety/safety_check.hpp"
#include "sql/tree/query.hpp"

namespace pgwhet::sql {

// A SELECT that is safe to run. Its tree points into the binder and the mirror, which must outlive it.
struct Statement {
  db::CheckedSql sql;
  std::vector<const Type*> parameter_types;
  std::optional<Query> tree;  // Missing if the statement has something that our tree cannot hold.
  std::string why_no_tree;
};

// Turns text into trees and back.
class Binder {
 public:
  explicit Binder(Mirror& mirror);

  // Throws StatementError.
  Statement bind(std::string_view text);

  // Prints a tree and binds the text again. Gives nothing unless that yields the same tree, so a fault in the printer
  // or in an edit cannot become a wrong result.
  std::optional<Statement> render(const Query& tree);

  // The statement as we print it, provided that the target gives it the same result types and plan as the user's
  // text. Only then does the mirror understand it as the target does, and only then may it be rewritten.
  struct Reprint {
    std::optional<Statement> statement;
    std::string why_not;
  };
  // PostgreSQL 15 cannot plan `$n` without values, so there only `parameter_sets` make this a real check.
  Reprint reprint(const Statement& original, const std::vector<db::Parameters>& parameter_sets = {});

  Mirror& mirror() { return *mirror_; }
  Symbols& symbols() { return symbols_; }

 private:
  Mirror* mirror_;
  SafetyCheck safety_;
  Symbols symbols_;
};

}  // namespace pgwhet::sql
