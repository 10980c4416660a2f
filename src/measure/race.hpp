#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "measure/baseline.hpp"
#include "measure/candidate.hpp"
#include "measure/runner.hpp"

namespace pgwhet::measure {

struct Entrant {
  enum class State : std::uint8_t {
    Waiting,
    CutOff,
    Finished,
    Failed,
    NoVerdict,
    Dropped,  // It lost after the race: in the comparison of rows, say.
  };

  Candidate candidate;
  double order = 0;  // Lower runs sooner. It never keeps a candidate out.
  State state = State::Waiting;
  Milliseconds time{};  // A lower bound if it was cut off.
  std::string message;  // Why it failed or got no verdict.
};

// Finds the fastest of a growing field, cutting each run off at the best time so far. Its times only pick a leader;
// confirm() decides whether that is a win.
class Race {
 public:
  // Called before each trial with its number and the size of the field.
  using OnTrial = std::function<void(std::size_t, std::size_t)>;

  // Against a slow original, a Quick run leaves out the long cut-offs, since better entrants may be yet to come.
  enum class Effort : std::uint8_t { Quick, Full };

  Race(Runner& runner, const Candidate& original, Baseline& baseline);

  // The entrant stays where it is for as long as the race lives.
  Entrant& enter(Candidate candidate, double order);

  // Runs all who could still take the lead, which after a leader is dropped includes those that it cut off. Leaves
  // enough of the runner's time to compare and confirm a winner.
  void run(Effort effort = Effort::Full, const OnTrial& on_trial = {});

  // The simplest of those about as fast as the fastest. Null if none looks faster than the original.
  [[nodiscard]] Entrant* leader();

  [[nodiscard]] std::deque<Entrant>& entrants() { return entrants_; }
  [[nodiscard]] bool was_short_of_time() const { return short_of_time_; }

 private:
  void run_rung(Milliseconds rung, const OnTrial& on_trial);
  void try_entrant(Entrant& entrant, Milliseconds cut_off);
  void keep_original_ahead_of(Milliseconds cut_off);
  [[nodiscard]] std::vector<Entrant*> contenders(Milliseconds rung);
  [[nodiscard]] Milliseconds time_to_beat() const;
  [[nodiscard]] Milliseconds cut_off_for(const Entrant& entrant);
  [[nodiscard]] Milliseconds affordable_cut_off() const;

  Runner* runner_;
  const Candidate* original_;
  Baseline* baseline_;
  std::deque<Entrant> entrants_;
  bool short_of_time_ = false;
};

}  // namespace pgwhet::measure
