#include "measure/confirm.hpp"

#include <gmock/gmock.h>

#include "bench.hpp"

namespace pgwhet::measure {
namespace {

using testing::HasSubstr;
using Verdict = Confirmation::Verdict;
using namespace std::chrono_literals;

Confirmation confirmed(test::Bench& bench, std::string_view original, std::string_view candidate,
                       std::vector<db::Parameters> sets = {}, const Baseline& baseline = {.best = 300ms}) {
  Runner runner = bench.runner(std::move(sets));
  return confirm(runner, bench.candidate(original), baseline, bench.candidate(candidate), 50ms);
}

TEST(Confirm, TakesAGainAndRefusesATwin) {
  test::Bench bench;
  const Confirmation gain = confirmed(bench, "SELECT nap(150)", "SELECT nap(0)");
  EXPECT_EQ(gain.verdict, Verdict::Faster);
  EXPECT_EQ(gain.original_runs.size(), gain.candidate_runs.size());
  EXPECT_EQ(confirmed(bench, "SELECT nap(60)", "SELECT nap(60)").verdict, Verdict::Rejected);
}

TEST(Confirm, CutsASlowOriginalOffAndReportsNoTimeForIt) {
  test::Bench bench;
  const Confirmation gain = confirmed(bench, "SELECT nap(100000)", "SELECT nap(0)", {}, {.lower_bound = 1s});
  EXPECT_EQ(gain.verdict, Verdict::Faster);
  EXPECT_TRUE(gain.original_runs.empty());
  EXPECT_GT(gain.original_at_least, 0);
}

TEST(Confirm, DoesNotHoldAnEarlyCutOffAgainstTheCandidate) {
  test::Bench bench;
  Runner runner = bench.runner();
  const Confirmation gain = confirm(runner, bench.candidate("SELECT nap(100000)"), {.lower_bound = 1s},
                                    bench.candidate("SELECT nap(50)"), /*expected=*/1ms);
  EXPECT_EQ(gain.verdict, Verdict::Faster);
}

TEST(Confirm, RefusesAGainThatOneSetOfValuesPaysFor) {
  test::Bench bench;
  const Confirmation result = confirmed(bench, "SELECT nap($1)", "SELECT nap(60 - $1::float8 / 5)", {{"300"}, {"0"}});
  EXPECT_EQ(result.verdict, Verdict::Rejected);
  EXPECT_THAT(result.remark, HasSubstr("set 2 under a custom plan"));
}

TEST(Confirm, RefusesACandidateWithASlowGenericPlan) {
  // Only a custom plan folds the OR away before the first arm is run.
  test::Bench bench;
  const Confirmation result = confirmed(bench, "SELECT $1::bool OR NOT nap(0), nap(100)",
                                        "SELECT NOT nap(100000) OR $1::bool, true", {{"true"}});
  EXPECT_EQ(result.verdict, Verdict::Rejected);
  EXPECT_THAT(result.remark, HasSubstr("generic plan"));
}

TEST(Confirm, SaysWhenTimeRanOut) {
  test::Bench bench;
  const Candidate slow = bench.candidate("SELECT nap(100000)");
  Runner runner(bench.session, {}, 50ms);
  EXPECT_EQ(confirm(runner, slow, {.best = 300ms}, slow, 50ms).verdict, Verdict::OutOfTime);
}

}  // namespace
}  // namespace pgwhet::measure
