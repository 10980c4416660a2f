#pragma once

#include <map>
#include <string>

#include "db/session.hpp"
#include "sql/binder.hpp"

namespace pgwhet::tune {

struct Clearance {
  std::string refutation;        // If not empty, how the rewrite differs from the original.
  std::string why_not_searched;  // If not empty, no generated database was tried.
  bool proved = false;           // The same rows, and no new error.
};

// What one query's rewrites pass before they are compared on the target. It must not be asked while a transaction is
// open there, since the solver takes its time.
class Gate {
 public:
  // The target must understand the original as the mirror does, which Binder::reprint checks.
  Gate(sql::Binder& binder, const sql::Statement& original) : binder_(&binder), original_(&original) {}

  // Looks at each text once.
  const Clearance& check(const sql::Statement& rewrite, db::Milliseconds time_left);

 private:
  Clearance examine(const sql::Statement& rewrite, db::Milliseconds time_left);

  sql::Binder* binder_;
  const sql::Statement* original_;
  std::map<std::string, Clearance> known_;
};

}  // namespace pgwhet::tune
