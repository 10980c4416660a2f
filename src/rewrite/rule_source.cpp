#include "rewrite/rule_source.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "rewrite/cte_fences.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {
namespace {

using measure::Candidate;
using measure::Step;

// Each candidate costs a printing, a binding and a run, so a rule with many places is tried singly at only the first.
constexpr std::size_t kMaxSinglePlaces = 4;
constexpr std::size_t kMaxEditsAtOnce = 64;
constexpr std::size_t kMaxBytesProposed = 2 << 20;  // Binding a megabyte takes about a second.

// Moving an expression between blocks can change which block such an aggregate belongs to.
bool has_outer_aggregate(const sql::Query& statement) {
  bool found = false;
  sql::for_each_expr(statement, [&](const sql::Expr& expr) {
    found = found || (expr.is<sql::Aggregate>() && expr.as<sql::Aggregate>()->levels_up > 0) ||
            (expr.is<sql::Grouping>() && expr.as<sql::Grouping>()->levels_up > 0);
  });
  return found;
}

bool is_rewritable(const Candidate& base) {
  return base.statement->tree && !has_outer_aggregate(*base.statement->tree);
}

bool would_undo(const Rule& rule, const Candidate& base) {
  return std::ranges::any_of(base.steps,
                             [&](const Step& step) { return std::ranges::count(rule.undoes, step.name) > 0; });
}

class RuleSource : public measure::CandidateSource {
 public:
  RuleSource(sql::Binder& binder, const RuleFilter& is_wanted) : composer_(binder) {
    for (const Rule& rule : all_rules()) {
      if (!is_wanted || is_wanted(rule)) {
        rules_.push_back(&rule);
      }
    }
  }

  // Every rule has its first candidate before any has its second.
  std::vector<Candidate> propose(const Candidate& base, const db::Plan* /*plan*/) override {
    const std::vector<std::size_t> places = count_places(base);
    std::vector<Candidate> candidates;
    for (std::size_t i = 0; i < rules_.size(); ++i) {
      if (places[i] > 0) {
        add(candidates, base, *rules_[i], std::nullopt);
      }
    }
    for (std::size_t place = 0; place < kMaxSinglePlaces; ++place) {
      for (std::size_t i = 0; i < rules_.size(); ++i) {
        if (places[i] > std::max<std::size_t>(place, 1)) {
          add(candidates, base, *rules_[i], place);
        }
      }
    }
    return candidates;
  }

  std::vector<Candidate> follow_up(const Candidate& before, const Candidate& after) override {
    const std::vector<std::size_t> had = count_places(before);
    const std::vector<std::size_t> has = count_places(after);
    const Step& last = after.steps.back();
    std::vector<Candidate> candidates;
    for (std::size_t i = 0; i < rules_.size(); ++i) {
      const bool uncovered_more =
          rules_[i]->name == last.name && !last.place && rules_[i]->effect == Effect::Simplifies;
      if (has[i] > (uncovered_more ? 0 : had[i]) && rules_[i]->effect != Effect::Steers) {
        add(candidates, after, *rules_[i], std::nullopt);
      }
    }
    return candidates;
  }

  std::optional<Candidate> repeat(const Candidate& base, const Step& step) override {
    const auto rule = std::ranges::find(rules_, step.name, &Rule::name);
    return rule != rules_.end() && is_rewritable(base) ? apply(base, **rule, step.place) : std::nullopt;
  }

 private:
  // For each rule. The answers are kept for as long as their statements live.
  std::vector<std::size_t> count_places(const Candidate& base) {
    std::erase_if(places_, [](const auto& each) { return each.first.expired(); });
    if (const auto known = places_.find(base.statement); known != places_.end()) {
      return known->second;
    }
    std::vector<std::size_t> places(rules_.size());
    if (is_rewritable(base)) {
      sql::Query unedited = *base.statement->tree;
      Subject subject(unedited, composer_);
      std::ranges::transform(rules_, places.begin(), [&](const Rule* rule) {
        return would_undo(*rule, base) ? 0 : rule->find(subject).size();
      });
    }
    return places_[base.statement] = places;
  }

  void add(std::vector<Candidate>& candidates, const Candidate& base, const Rule& rule,
           std::optional<std::size_t> place) {
    if (!candidates.empty() && candidates.size() * base.statement->sql.text().size() > kMaxBytesProposed) {
      return;
    }
    if (std::optional<Candidate> candidate = apply(base, rule, place)) {
      candidates.push_back(std::move(*candidate));
    }
  }

  // With no place, it edits the first that is left as many times as there were places to begin with.
  std::optional<Candidate> apply(const Candidate& base, const Rule& rule, std::optional<std::size_t> place) {
    sql::Query tree = *base.statement->tree;
    Step step{.name = std::string(rule.name), .fragile = rule.effect == Effect::Steers, .place = place};
    sql::Constraints constraints;
    for (std::size_t done = 0, edits = 1; done < edits; ++done) {
      Subject subject(tree, composer_);
      std::vector<Match> matches = rule.find(subject);
      if (place.value_or(0) >= matches.size()) {
        break;
      }
      Match& match = matches[place.value_or(0)];
      if (done == 0) {
        step.cause = match.cause;
        edits = place ? 1 : std::min(matches.size(), kMaxEditsAtOnce);
      }
      constraints.merge(match.relies_on);
      apply_keeping_fences(tree, match);
    }
    step.relies_on.assign(constraints.begin(), constraints.end());

    std::optional<sql::Statement> statement = step.cause.empty() ? std::nullopt : composer_.binder().render(tree);
    if (!statement || statement->parameter_types != base.statement->parameter_types) {
      return std::nullopt;
    }
    Candidate candidate = base;
    candidate.statement = std::make_shared<const sql::Statement>(std::move(*statement));
    candidate.steps.push_back(std::move(step));
    candidate.evidence = std::max(base.evidence, measure::Evidence::Derived);
    return candidate;
  }

  Composer composer_;
  std::vector<const Rule*> rules_;
  std::map<std::weak_ptr<const sql::Statement>, std::vector<std::size_t>, std::owner_less<>> places_;
};

}  // namespace

std::unique_ptr<measure::CandidateSource> make_rule_source(sql::Binder& binder, const RuleFilter& is_wanted) {
  return std::make_unique<RuleSource>(binder, is_wanted);
}

}  // namespace pgwhet::rewrite
