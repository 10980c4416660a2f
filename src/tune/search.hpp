#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "measure/race.hpp"
#include "sql/binder.hpp"
#include "tune/finding.hpp"
#include "tune/sources.hpp"

namespace pgwhet::tune {

// How many times over a rewrite may be rewritten.
constexpr int kMostRewriteLevels = 3;

// What all of a run's queries share.
struct Workshop {
  sql::Binder* binder = nullptr;
  std::vector<ActiveSource> sources;
  bool drop_repeated_plans = true;
  std::function<void(std::string_view activity)> report;
};

// Composes the sources for one query: it asks them for variations on the original, on the best rewrites and on the
// leader, and enters those with a new plan in the race. Its notes and overhead go into the finding.
class Search {
 public:
  // Throws what the target raises for the original.
  Search(Workshop& workshop, measure::Runner& runner, measure::Race& race, const measure::Candidate& original,
         Finding& finding);

  // Races and builds on the results until nothing gains. Call it again after dropping the leader.
  void run();

  // Why a candidate was lost for no fault of its own, if one was.
  [[nodiscard]] const std::optional<std::string>& no_verdict() const { return no_verdict_; }

 private:
  struct Node {
    measure::Candidate candidate;
    db::Plan plan;
    int rewrite_level = 0;
    const measure::Entrant* entrant = nullptr;  // Null if its plan is a repeat; it may still lead to a new one.
    std::set<Source::Kind> expanded;
  };

  void start_rewrites();
  bool widen(int round);
  bool expand(Node& base, Source::Kind kind);
  void admit(measure::Candidate candidate, int rewrite_level, double order);
  [[nodiscard]] std::vector<Node*> best_rewrites();
  [[nodiscard]] std::string plan_for(Node& node);
  void guarded(const std::function<void()>& work, std::string_view consequence);

  Workshop* workshop_;
  measure::Runner* runner_;
  measure::Race* race_;
  Finding* finding_;
  std::deque<Node> nodes_;  // The original comes first.
  std::shared_ptr<const sql::Statement> printed_;
  db::Description description_;
  std::set<std::pair<std::string, db::Settings>> proposed_;
  std::set<std::string> signatures_;
  std::optional<std::string> no_verdict_;
};

// "NotInToNotExists + NoNestedLoop"
std::string name_of(const measure::Candidate& candidate);

}  // namespace pgwhet::tune
