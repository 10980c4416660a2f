#include "measure/race.hpp"

#include <gtest/gtest.h>

#include <string>

#include "bench.hpp"

namespace pgwhet::measure {
namespace {

using State = Entrant::State;
using namespace std::chrono_literals;

struct Track {
  explicit Track(int original_ms, db::Milliseconds timeout = 60s)
      : bench("", timeout), original(napping(original_ms)), runner(bench.runner()), race(runner, original, baseline) {}

  Candidate napping(int ms, std::vector<Step> steps = {}) {
    Candidate candidate = bench.candidate("SELECT nap(" + std::to_string(ms) + ")");
    candidate.steps = std::move(steps);
    return candidate;
  }

  void run_all() {
    for (Entrant& entrant : race.entrants()) {
      EXPECT_TRUE(!race.could_lead(entrant, db::kNoLimit) || race.run(entrant, db::kNoLimit));
    }
  }

  test::Bench bench;
  Candidate original;
  Baseline baseline;
  Runner runner;
  Race race;
};

TEST(Race, CutsOffAtTheBestTimeAndResumesWithoutADroppedLeader) {
  Track track(0);
  track.baseline.best = 5s;
  Entrant& fast = track.race.enter(track.napping(1));
  const Entrant& slow = track.race.enter(track.napping(300));
  const Entrant& broken = track.race.enter(track.bench.candidate("SELECT 1 / 0"));
  track.run_all();
  EXPECT_EQ(track.race.leader(), &fast);
  EXPECT_EQ(slow.state, State::CutOff);
  EXPECT_EQ(broken.state, State::Failed);

  fast.state = State::Dropped;
  track.run_all();
  EXPECT_EQ(track.race.leader(), &slow);
}

TEST(Race, PrefersThePlainerOfNearEquals) {
  Track track(0);
  track.baseline.best = 5s;
  const auto finisher = [&](db::Milliseconds time, std::vector<Step> steps) {
    Entrant& entrant = track.race.enter(track.napping(0, std::move(steps)));
    entrant.state = State::Finished;
    entrant.time = time;
    return &entrant;
  };
  finisher(100ms, {{.fragile = true}});
  const Entrant* plain = finisher(104ms, {{}, {}});
  EXPECT_EQ(track.race.leader(), plain);
  const Entrant* shorter = finisher(108ms, {{}});
  EXPECT_EQ(track.race.leader(), shorter);
  const Entrant* far_faster = finisher(50ms, {{.fragile = true}, {}, {}});
  EXPECT_EQ(track.race.leader(), far_faster);
}

TEST(Race, GivesASimplerRunnerUpASecondChance) {
  Track track(0);
  track.baseline.best = 5s;
  Entrant& lucky = track.race.enter(track.napping(0, {{}, {}}));
  Entrant& plain = track.race.enter(track.napping(0, {{}}));
  lucky.state = plain.state = State::Finished;
  lucky.time = 1000ms;
  plain.time = 1300ms;
  EXPECT_EQ(track.race.leader(), &lucky);
  track.race.give_second_chance(plain);
  EXPECT_EQ(track.race.leader(), &plain);
}

TEST(Race, RunsASlowOriginalOnlyFarEnoughToStayAhead) {
  Track track(100'000);
  Entrant& good = track.race.enter(track.napping(0));
  EXPECT_TRUE(track.race.run(good, 200ms));
  EXPECT_EQ(track.race.leader(), &good);
  EXPECT_GE(track.baseline.lower_bound, 240ms);
  EXPECT_FALSE(track.baseline.hit_timeout);
}

}  // namespace
}  // namespace pgwhet::measure
