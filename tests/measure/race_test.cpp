#include "measure/race.hpp"

#include <gtest/gtest.h>

#include <algorithm>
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

  test::Bench bench;
  Candidate original;
  Baseline baseline;
  Runner runner;
  Race race;
};

TEST(Race, CutsOffAtTheBestTimeAndResumesWithoutADroppedLeader) {
  Track track(0);
  track.baseline.best = 5s;
  Entrant& fast = track.race.enter(track.napping(1), 0);
  const Entrant& slow = track.race.enter(track.napping(300), 1);
  const Entrant& broken = track.race.enter(track.bench.candidate("SELECT 1 / 0"), 2);
  track.race.run();
  EXPECT_EQ(track.race.leader(), &fast);
  EXPECT_EQ(slow.state, State::CutOff);
  EXPECT_EQ(broken.state, State::Failed);

  fast.state = State::Dropped;
  track.race.run();
  EXPECT_EQ(track.race.leader(), &slow);
}

TEST(Race, PrefersThePlainerOfNearEquals) {
  Track track(0);
  track.baseline.best = 5s;
  const auto finisher = [&](db::Milliseconds time, std::vector<Step> steps) {
    Entrant& entrant = track.race.enter(track.napping(0, std::move(steps)), 0);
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

TEST(Race, FindsALateWinnerWithoutWaitingForTheBadOnesOrTheOriginal) {
  Track track(100'000, 6s);
  for (int i = 0; i < 20; ++i) {
    track.race.enter(track.napping(100'000), i);
  }
  const Entrant& good = track.race.enter(track.napping(0), 20);
  track.race.run();
  EXPECT_EQ(track.race.leader(), &good);
  EXPECT_FALSE(track.baseline.hit_timeout);
  EXPECT_LT(track.race.entrants().front().time, 2s);
}

TEST(Race, GivesFewOfManyBadCandidatesTheLongestCutOff) {
  Track track(100'000, 300ms);
  for (int i = 0; i < 20; ++i) {
    track.race.enter(track.napping(100'000), i);
  }
  track.race.run();
  EXPECT_EQ(track.race.leader(), nullptr);
  EXPECT_TRUE(track.baseline.hit_timeout);
  EXPECT_EQ(std::ranges::count(track.race.entrants(), State::CutOff, &Entrant::state), 20);
  EXPECT_EQ(std::ranges::count_if(track.race.entrants(), [](const Entrant& entrant) { return entrant.time > 200ms; }),
            2);
}

}  // namespace
}  // namespace pgwhet::measure
