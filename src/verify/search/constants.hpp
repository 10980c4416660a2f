#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "verify/search/testbed.hpp"

namespace pgwhet::verify::search {

// The values of the constant expressions in two statements and in their tables' rules.
class Constants {
 public:
  struct Literal {
    const Shape* shape;
    std::string text;
    bool one_sided = false;  // One statement has it more often than the other.
  };

  // The trees must outlive it.
  Constants(const sql::Query& original, const sql::Query& candidate, const Schema& schema, const sql::Symbols& symbols,
            Testbed& testbed);

  // Null unless it is a constant expression, and no part of a larger one.
  [[nodiscard]] const Value* value_of(const sql::Expr& expr) const;

  // With the elements of arrays.
  [[nodiscard]] const std::vector<Literal>& literals() const { return literals_; }

  [[nodiscard]] bool is_one_sided(const std::string& text) const { return one_sided_.contains(text); }
  [[nodiscard]] bool has_one_sided(const sql::Expr& expr) const;

  const Shape& shape(const sql::Type& type);

 private:
  using Exprs = std::vector<const sql::Expr*>;

  void fold(const Exprs& exprs, const sql::Symbols& symbols, Testbed& testbed);
  void list_literals(const std::vector<Exprs>& groups);

  std::map<const sql::Expr*, Value> values_;
  std::vector<Literal> literals_;
  std::set<std::string> one_sided_;
  std::map<const sql::Type*, Shape> shapes_;
};

}  // namespace pgwhet::verify::search
