#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "rewrite/rule.hpp"

namespace pgwhet::rewrite::subqueries {

// What the rest of a statement can see of each block's result.
class Readers {
 public:
  explicit Readers(Subject& subject);

  // Whether it is a CTE or a derived table.
  [[nodiscard]] bool is_scanned(const sql::Query& block) const;

  // Whether nothing depends on how often a row of the block's result occurs, and a row of its FROM.
  bool is_read_as_a_set(const sql::Query& block);
  bool ignores_duplicates(const sql::Query& block);

  // The outputs that must stay. The others can go without changing which values of these occur.
  std::set<int> needed_outputs(const sql::Query& block);
  void keep_outputs(sql::Query& block, const std::set<int>& needed);

 private:
  struct Reading {
    sql::Cte* cte = nullptr;
    std::vector<sql::Relation*> scans;
    std::optional<sql::Subquery::Kind> test;
    std::optional<bool> as_a_set;
  };

  Subject* subject_;
  std::map<const sql::Query*, Reading> readings_;
};

}  // namespace pgwhet::rewrite::subqueries
