#pragma once

#include <map>
#include <optional>
#include <string>

#include "sql/tree/query.hpp"

namespace pgwhet::verify {

// The uncorrelated subqueries and CTEs that two statements have in common. Taking them for tables of unknown content
// keeps a small change in a large statement a small problem.
class SharedParts {
 public:
  SharedParts(const sql::Query& a, const sql::Query& b);

  // A name that is the same for equal parts, or nothing if only one statement has it.
  [[nodiscard]] std::optional<std::string> name_of(const sql::Query& part) const;
  [[nodiscard]] bool is_repeatable(const sql::Query& part) const { return parts_.at(&part).repeatable; }
  [[nodiscard]] bool empty() const;

 private:
  struct Part {
    int number = 0;
    bool repeatable = false;
  };

  void add(const sql::Query& statement, unsigned side);

  std::map<const sql::Query*, Part> parts_;
  std::map<std::string, int> numbers_;
  std::map<int, unsigned> sides_;
};

}  // namespace pgwhet::verify
