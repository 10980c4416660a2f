#include "measure/race.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "measure/statistics.hpp"

namespace pgwhet::measure {
namespace {

using State = Entrant::State;

// A little under the required gain, since one run is noisy.
constexpr double kPromisingSpeedup = 1.15;
constexpr double kNearlyEqual = 1.1;
constexpr Milliseconds kJitter{0.5};

constexpr double kRungGrowth = 4;
constexpr double kFirstRungShare = 1.0 / 3;  // Of the timeout, for all of its trials together.
constexpr std::size_t kFewestOnARung = 2;

// A trial and what follows if it wins, counted in runs of its own length: itself, the comparison, and two more
// rounds against an original that is cut off at twice its time.
constexpr double kRunsToWin = 8;

// Less is better for whoever has to maintain the result.
auto complexity(const Candidate& candidate) {
  return std::tuple(candidate.evidence == Evidence::Tested, std::ranges::any_of(candidate.steps, &Step::fragile),
                    candidate.steps.size());
}

Milliseconds nearly(Milliseconds time) { return time * kNearlyEqual + kJitter; }

bool could_finish_within(const Entrant& entrant, Milliseconds cut_off) {
  return entrant.state == State::Waiting || (entrant.state == State::CutOff && nearly(entrant.time) < cut_off);
}

}  // namespace

Race::Race(Runner& runner, const Candidate& original, Baseline& baseline)
    : runner_(&runner), original_(&original), baseline_(&baseline) {}

Entrant& Race::enter(Candidate candidate, double order) {
  return entrants_.emplace_back(Entrant{.candidate = std::move(candidate), .order = order});
}

void Race::run(Effort effort, const OnTrial& on_trial) {
  // Where trials are long, start with a cut-off that the whole field can afford. A good candidate then sets the pace
  // before the bad ones have cost much.
  const Entrant* ahead = leader();
  Milliseconds rung = ahead != nullptr ? nearly(ahead->time) : time_to_beat();
  const auto field = static_cast<double>(contenders(rung).size());
  while (rung * field > runner_->timeout() * kFirstRungShare) {
    rung /= kRungGrowth;
  }
  for (; !baseline_->error; rung *= kRungGrowth) {
    run_rung(rung, on_trial);
    if (rung >= time_to_beat() || effort == Effort::Quick) {
      break;
    }
  }
}

void Race::run_rung(Milliseconds rung, const OnTrial& on_trial) {
  const std::vector<Entrant*> field = contenders(rung);
  Milliseconds spent{};
  for (std::size_t i = 0; i < field.size() && (i < kFewestOnARung || spent < runner_->timeout()); ++i) {
    Entrant& entrant = *field[i];
    const Milliseconds wanted = std::min(rung, cut_off_for(entrant));
    if (const Milliseconds affordable = affordable_cut_off(); affordable < wanted) {
      short_of_time_ = true;
      if (leader() != nullptr || affordable < wanted / kRungGrowth) {
        return;
      }
    }
    keep_original_ahead_of(std::min(wanted, affordable_cut_off()));
    const Milliseconds cut_off = std::min({rung, cut_off_for(entrant), affordable_cut_off()});
    if (baseline_->error || !could_finish_within(entrant, cut_off)) {
      continue;
    }
    if (on_trial) {
      on_trial(i + 1, field.size());
    }
    try_entrant(entrant, cut_off);
    spent += entrant.time;
  }
}

void Race::try_entrant(Entrant& entrant, Milliseconds cut_off) {
  const Timed run = runner_->time(entrant.candidate, cut_off);
  entrant.time = run.elapsed;
  entrant.message = run.message;
  switch (run.outcome) {
    case Outcome::Finished:
      entrant.state = State::Finished;
      break;
    case Outcome::TimedOut:
      entrant.state = State::CutOff;
      entrant.time = cut_off;  // Even if one set of parameters met the timeout sooner: it would again.
      break;
    case Outcome::Failed:
      entrant.state = State::Failed;
      break;
    case Outcome::NoVerdict:
      entrant.state = State::NoVerdict;
      break;
  }
}

// An original of unknown length is run only far enough to show that a finisher within the cut-off has beaten it.
void Race::keep_original_ahead_of(Milliseconds cut_off) {
  const Milliseconds needed = cut_off * kRequiredSpeedup;
  if (!baseline_->best && !baseline_->hit_timeout && baseline_->lower_bound < needed) {
    baseline_->record(runner_->run_all_sets(*original_, 2 * needed));
  }
}

std::vector<Entrant*> Race::contenders(Milliseconds rung) {
  std::vector<Entrant*> field;
  for (Entrant& entrant : entrants_) {
    if (could_finish_within(entrant, std::min(rung, cut_off_for(entrant)))) {
      field.push_back(&entrant);
    }
  }
  std::ranges::stable_sort(field, {}, &Entrant::order);
  return field;
}

Milliseconds Race::time_to_beat() const {
  return baseline_->best ? *baseline_->best / kPromisingSpeedup : runner_->timeout() / kRequiredSpeedup;
}

Milliseconds Race::cut_off_for(const Entrant& entrant) {
  const Entrant* ahead = leader();
  if (ahead == nullptr) {
    return time_to_beat();
  }
  const bool simpler = complexity(entrant.candidate) < complexity(ahead->candidate);
  return std::min(time_to_beat(), simpler ? nearly(ahead->time) : ahead->time);
}

Milliseconds Race::affordable_cut_off() const {
  const Milliseconds left = runner_->time_left() / runner_->set_count();
  const Milliseconds comparison = std::min(baseline_->hit_timeout ? Milliseconds{} : baseline_->at_least(), left / 2);
  const double kinds_of_plan = runner_->has_parameters() ? 2 : 1;
  return (left - comparison) / (kRunsToWin * kinds_of_plan);
}

Entrant* Race::leader() {
  Milliseconds fastest = time_to_beat();
  for (const Entrant& entrant : entrants_) {
    if (entrant.state == State::Finished) {
      fastest = std::min(fastest, entrant.time);
    }
  }
  const Milliseconds bar = std::min(time_to_beat(), nearly(fastest));
  const auto rank = [](const Entrant& entrant) { return std::pair(complexity(entrant.candidate), entrant.time); };
  Entrant* best = nullptr;
  for (Entrant& entrant : entrants_) {
    if (entrant.state == State::Finished && entrant.time <= bar && (best == nullptr || rank(entrant) < rank(*best))) {
      best = &entrant;
    }
  }
  return best;
}

}  // namespace pgwhet::measure
