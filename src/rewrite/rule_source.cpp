#include "rewrite/rule_source.hpp"

#include <algorithm>
#include <utility>

#include "rewrite/rule.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {
namespace {

// Each candidate costs a printing, a binding and a run, so a rule with many places is tried singly at only the first.
constexpr std::size_t kMaxSinglePlaces = 6;
constexpr std::size_t kMaxEditsAtOnce = 64;

// Moving an expression between blocks can change which block such an aggregate belongs to.
bool has_outer_aggregate(const sql::Query& statement) {
  bool found = false;
  sql::for_each_expr(statement, [&](const sql::Expr& expr) {
    found = found || (expr.is<sql::Aggregate>() && expr.as<sql::Aggregate>()->levels_up > 0) ||
            (expr.is<sql::Grouping>() && expr.as<sql::Grouping>()->levels_up > 0);
  });
  return found;
}

class RuleSource : public measure::CandidateSource {
 public:
  explicit RuleSource(sql::Binder& binder) : binder_(&binder) {}

  std::vector<measure::Candidate> propose(const measure::Candidate& base, const db::Plan* /*plan*/) override {
    std::vector<measure::Candidate> candidates;
    if (!base.statement->tree || has_outer_aggregate(*base.statement->tree)) {
      return candidates;
    }
    sql::Query unedited = *base.statement->tree;
    Subject subject(unedited, binder_->symbols());
    for (const Rule& rule : all_rules()) {
      if (std::ranges::find(base.steps, rule.undoes, &measure::Step::name) != base.steps.end()) {
        continue;
      }
      const std::size_t places = rule.find(subject).size();
      if (places > 1) {
        add_candidate(base, unedited, rule, 0, std::min(places, kMaxEditsAtOnce), candidates);
      }
      for (std::size_t place = 0; place < std::min(places, kMaxSinglePlaces); ++place) {
        add_candidate(base, unedited, rule, place, 1, candidates);
      }
    }
    return candidates;
  }

 private:
  // Applies a rule up to `edits` times, each time at the given one of the places that are left.
  void add_candidate(const measure::Candidate& base, sql::Query tree, const Rule& rule, std::size_t place,
                     std::size_t edits, std::vector<measure::Candidate>& candidates) {
    measure::Step step{.name = std::string(rule.name), .fragile = rule.fragile};
    sql::Constraints constraints;
    for (std::size_t done = 0; done < edits; ++done) {
      Subject subject(tree, binder_->symbols());
      std::vector<Match> matches = rule.find(subject);
      if (place >= matches.size()) {
        break;
      }
      Match& match = matches[place];
      step.cause = done == 0 ? match.cause : step.cause;
      constraints.merge(match.relies_on);
      match.apply();
    }
    step.relies_on.assign(constraints.begin(), constraints.end());

    std::optional<sql::Statement> statement = binder_->render(tree);
    if (!statement || statement->parameter_types != base.statement->parameter_types) {
      return;
    }
    measure::Candidate candidate = base;
    candidate.statement = std::make_shared<const sql::Statement>(std::move(*statement));
    candidate.steps.push_back(std::move(step));
    candidate.evidence = std::max(base.evidence, measure::Evidence::Derived);
    candidates.push_back(std::move(candidate));
  }

  sql::Binder* binder_;
};

}  // namespace

std::unique_ptr<measure::CandidateSource> make_rule_source(sql::Binder& binder) {
  return std::make_unique<RuleSource>(binder);
}

}  // namespace pgwhet::rewrite
