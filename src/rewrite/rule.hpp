#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "rewrite/composer.hpp"
#include "sql/bind/symbols.hpp"
#include "sql/facts/facts.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/query.hpp"

namespace pgwhet::rewrite {

// A statement that rules may edit, with what is known of it. It serves for one edit, which makes the facts stale.
struct Subject {
  Subject(sql::Query& tree, Composer& composer)
      : statement(tree), compose(composer), symbols(composer.symbols()), facts(tree), ids(tree) {}

  sql::Query& statement;
  Composer& compose;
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

// In the order in which their candidates are tried.
enum class Effect : std::uint8_t {
  Restructures,  // It changes how much work there is, for better or worse.
  Simplifies,    // It only takes something away, which often lets another rule apply.
  Steers,        // It only leads the planner to another plan, so its gain is fragile.
};

struct Rule {
  std::string_view name;

  // Changes nothing, and gives the same order for a copy, the most promising first. After an edit, its place no longer
  // matches.
  std::vector<Match> (*find)(Subject& subject);

  Effect effect = Effect::Restructures;
  std::vector<std::string_view> undoes;  // The rules after which this one is not tried.
};

// In the order in which their candidates are tried.
const std::vector<Rule>& all_rules();
std::vector<std::string> rule_names();

}  // namespace pgwhet::rewrite
