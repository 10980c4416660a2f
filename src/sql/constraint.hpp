#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "db/table.hpp"
#include "sql/bind/symbols.hpp"
#include "sql/mirror/mirror.hpp"

namespace pgwhet::sql {

// One that a table has, or might have.
struct Constraint {
  struct NotNull {
    std::string column;
  };

  const db::Table* table = nullptr;
  std::variant<NotNull, db::UniqueKey, db::ForeignKey> rule;
  const db::Table* parent = nullptr;  // Of a foreign key.

  // As Facts puts it.
  [[nodiscard]] std::string description() const;

  // The statement that declares it.
  [[nodiscard]] std::string ddl(const Symbols& symbols) const;

  // A query that gives a row if the data breaks it.
  [[nodiscard]] std::string violation(const Symbols& symbols) const;
};

// While one lives, rules, the prover and the counterexample search take these constraints for declared.
class Assumption {
 public:
  Assumption(Mirror& mirror, const std::vector<Constraint>& constraints);
  ~Assumption();
  Assumption(const Assumption&) = delete;
  Assumption& operator=(const Assumption&) = delete;

 private:
  Mirror* mirror_;
  std::map<const db::Table*, db::Table> declared_;
};

}  // namespace pgwhet::sql
