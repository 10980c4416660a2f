#include "tune/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>

#include "db/error.hpp"
#include "tune/intake.hpp"
#include "tune/planning_load.hpp"

namespace pgwhet::tune {
namespace {

using measure::Candidate;
using measure::Entrant;
using measure::Race;
using Kind = Source::Kind;

constexpr std::size_t kMostRewritesOfOriginal = 24;
constexpr std::size_t kMostRewritesOfOthers = 6;
constexpr std::size_t kRewritesToRewrite = 3;  // In each round.
constexpr std::size_t kMostNodes = 200;

// The fastest first, then those that were not seen to finish, then those that are out.
int standing(const Entrant* entrant) {
  if (entrant == nullptr || entrant->state == Entrant::State::CutOff || entrant->state == Entrant::State::Waiting) {
    return 1;
  }
  return entrant->state == Entrant::State::Finished ? 0 : 2;
}

}  // namespace

std::string name_of(const Candidate& candidate) {
  std::string name;
  for (const measure::Step& step : candidate.steps) {
    name += (name.empty() ? "" : " + ") + step.name;
  }
  return name.empty() ? "A candidate" : name;
}

Search::Search(Workshop& workshop, measure::Runner& runner, Race& race, const Candidate& original, Finding& finding)
    : workshop_(&workshop), runner_(&runner), race_(&race), finding_(&finding) {
  Node& root = nodes_.emplace_back(Node{.candidate = original});
  signatures_.insert(plan_for(root));
  proposed_.emplace(original.statement->sql.text(), original.settings);
  if (!runner.out_of_time() &&
      std::ranges::find(workshop.sources, Kind::Rewrites, &ActiveSource::kind) != workshop.sources.end()) {
    guarded([&] { start_rewrites(); }, "Only its plan was tuned");
  }
  expand(root, Kind::Rewrites);
  expand(root, Kind::Plans);
}

void Search::start_rewrites() {
  const sql::Statement& original = *nodes_.front().candidate.statement;
  const measure::Stopwatch overhead;
  sql::Binder::Reprint reprint = workshop_->binder->reprint(original, finding_->parameter_sets);
  finding_->overhead_ms += overhead.elapsed().count();
  if (!reprint.statement) {
    finding_->notes.push_back(fmt::format("Only its plan was tuned: {}.", reprint.why_not));
    return;
  }
  description_ = runner_->session().describe(original.sql);
  printed_ = std::make_shared<const sql::Statement>(std::move(*reprint.statement));
  finding_->printed_sql = printed_->sql.text();
}

void Search::run() {
  const auto on_trial = [&](std::size_t number, std::size_t field) {
    workshop_->report(fmt::format("racing candidate {} of {}", number, field));
  };
  for (int round = 1; !runner_->out_of_time(); ++round) {
    race_->run(Race::Effort::Quick, on_trial);
    if (!widen(round)) {
      race_->run(Race::Effort::Full, on_trial);
      if (!widen(round)) {
        return;
      }
    }
  }
}

// Says whether there are new candidates.
bool Search::widen(int round) {
  if (race_->was_short_of_time() && race_->leader() != nullptr) {
    return false;
  }
  bool grew = false;
  if (const Entrant* leader = race_->leader()) {
    Node& node = *std::ranges::find(nodes_, leader, &Node::entrant);
    grew = expand(node, Kind::Rewrites);
    grew = expand(node, Kind::Plans) || grew;
  }
  // A rewrite that loses by itself may be the first step to one that wins, or may only need another plan.
  if (round < kMostRewriteLevels) {
    const std::vector<Node*> rewrites = best_rewrites();
    for (std::size_t i = 0; i < std::min(rewrites.size(), kRewritesToRewrite); ++i) {
      grew = expand(*rewrites[i], Kind::Rewrites) || grew;
    }
    if (!rewrites.empty() && rewrites.front()->entrant != nullptr) {
      grew = expand(*rewrites.front(), Kind::Plans) || grew;
    }
  }
  return grew;
}

std::vector<Search::Node*> Search::best_rewrites() {
  std::vector<Node*> rewrites;
  for (Node& node : nodes_) {
    if (node.rewrite_level > 0 && node.candidate.settings.empty() && standing(node.entrant) < 2) {
      rewrites.push_back(&node);
    }
  }
  std::ranges::stable_sort(rewrites, {}, [](const Node* node) {
    const int place = standing(node->entrant);
    return std::pair(place, place == 0 ? node->entrant->time.count() : node->plan.root.cost);
  });
  return rewrites;
}

bool Search::expand(Node& base, Kind kind) {
  const bool rewriting = kind == Kind::Rewrites;
  if (!base.expanded.insert(kind).second || (rewriting && (!printed_ || base.rewrite_level >= kMostRewriteLevels))) {
    return false;
  }
  Candidate start = base.candidate;
  if (rewriting && base.rewrite_level == 0) {
    start.statement = printed_;
  }
  const std::size_t before = nodes_.size();
  for (const ActiveSource& active : workshop_->sources) {
    if (active.kind != kind || runner_->out_of_time()) {
      continue;
    }
    std::vector<Candidate> candidates;
    const measure::Stopwatch overhead;
    guarded([&] { candidates = active.source->propose(start, &base.plan); }, "A source of candidates gave up");
    finding_->overhead_ms += overhead.elapsed().count();
    if (rewriting) {
      candidates.resize(
          std::min(candidates.size(), &base == &nodes_.front() ? kMostRewritesOfOriginal : kMostRewritesOfOthers));
    }
    double order = 0;  // The sources take turns, each with its most promising first.
    for (const Candidate& candidate : candidates) {
      guarded([&] { admit(candidate, base.rewrite_level + (rewriting ? 1 : 0), order++); },
              name_of(candidate) + " was dropped");
    }
  }
  return nodes_.size() > before;
}

void Search::admit(Candidate candidate, int rewrite_level, double order) {
  const std::string& text = candidate.statement->sql.text();
  const bool deduplicating = workshop_->drop_repeated_plans;
  if (nodes_.size() >= kMostNodes || runner_->out_of_time() ||
      (deduplicating && proposed_.contains({text, candidate.settings}))) {
    return;
  }
  if (text != nodes_.front().candidate.statement->sql.text()) {
    if (overloads_planner(*candidate.statement, *nodes_.front().candidate.statement)) {
      finding_->notes.push_back(name_of(candidate) + " was dropped: planning it could exhaust the server's memory.");
      return;
    }
    if (runner_->session().describe(candidate.statement->sql) != description_) {
      finding_->notes.push_back(name_of(candidate) + " was dropped: it changes the result's columns or types.");
      return;
    }
    // Whatever its source claims, this is not the user's own SQL.
    if (candidate.evidence == measure::Evidence::PlanOnly) {
      candidate.evidence = measure::Evidence::Tested;
    }
  }
  Node node{.candidate = candidate, .rewrite_level = rewrite_level};
  const bool is_new = signatures_.insert(plan_for(node)).second;
  proposed_.emplace(text, candidate.settings);
  if (is_new || !deduplicating) {
    node.entrant = &race_->enter(std::move(candidate), order);
  }
  if (node.entrant != nullptr || node.candidate.settings.empty()) {
    nodes_.push_back(std::move(node));
  }
}

// Keeps the costliest of its plans for the sources to look at, and gives the signature of them all.
std::string Search::plan_for(Node& node) {
  std::string signature;
  for (const db::Parameters& parameters : runner_->parameter_sets()) {
    db::Plan plan = runner_->session().explain({node.candidate.statement->sql, node.candidate.settings, parameters});
    const bool is_first = signature.empty();
    signature += plan.signature + '\n';
    if (is_first || plan.root.cost > node.plan.root.cost) {
      node.plan = std::move(plan);
    }
  }
  return signature;
}

// What goes wrong with one candidate or one source spoils nothing else.
void Search::guarded(const std::function<void()>& work, std::string_view consequence) {
  for (int attempts = 1;; ++attempts) {
    try {
      work();
      return;
    } catch (const db::Interrupted&) {
      throw;
    } catch (const std::exception& error) {
      if (!gives_no_verdict(error)) {
        finding_->notes.push_back(fmt::format("{}: {}.", consequence, error.what()));
        return;
      }
      if (no_verdict_ || !runner_->pause_before_retry(attempts)) {
        no_verdict_ = error.what();
        return;
      }
    }
  }
}

}  // namespace pgwhet::tune
