#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "sql/bind/symbols.hpp"
#include "sql/facts/facts.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/query.hpp"

namespace pgwhet::rewrite {

// A statement that rules may edit, with what is known of it. It serves for one edit, which makes the facts stale.
struct Subject {
  Subject(sql::Query& tree, sql::Symbols& catalog) : statement(tree), symbols(catalog), facts(tree), ids(tree) {}

  sql::Query& statement;
  sql::Symbols& symbols;
  sql::Facts facts;
  sql::IdSource ids;
};

// A place where a rule's conditions hold, and the edit that it would make there.
struct Match {
  std::string cause;  // One sentence for the user.
  sql::Constraints relies_on;
  std::function<void()> apply;
};

struct Rule {
  std::string_view name;
  std::vector<Match> (*find)(Subject& subject);  // Changes nothing, and gives the same order for a copy.
  bool fragile = false;                          // It only steers the planner.
  std::string_view undoes;                       // A rule after which this one is not tried.
};

// In the order in which their candidates are tried.
const std::vector<Rule>& all_rules();

}  // namespace pgwhet::rewrite
