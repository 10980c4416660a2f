#pragma once

#include <set>
#include <string>
#include <vector>

#include "sql/bind/symbols.hpp"
#include "sql/tree/query.hpp"

namespace pgwhet::measure {

// Makes two queries read the same part of their big tables.
class Sampler {
 public:
  Sampler(const sql::Query& a, const sql::Query& b);

  // Of the biggest table that can be sampled; 0 if there is none.
  [[nodiscard]] double most_rows() const;

  // Cuts each table of more than `rows` rows down to about that many.
  void apply(sql::Query& statement, double rows, int seed, sql::Symbols& symbols) const;

  // "orders (2.5%)" for each table that apply() cuts down, by name.
  [[nodiscard]] std::vector<std::string> describe(double rows) const;

 private:
  std::set<const db::Table*> tables_;
};

}  // namespace pgwhet::measure
