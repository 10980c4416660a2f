#include <gmock/gmock.h>

#include <set>

#include "fuzz/fuzzer.hpp"
#include "rewrite/rule.hpp"

namespace pgwhet::fuzz {
namespace {

constexpr std::uint64_t kCases = 32;
constexpr std::uint64_t kMostAimedCases = 128;
constexpr int kPairsForEachRule = 3;

TEST(Fuzz, ASeedDecidesItsCase) {
  EXPECT_EQ(Fuzzer::show(7), Fuzzer::show(7));
  const Schema schema = generate_schema(0);
  EXPECT_NE(schema.statements, generate_schema(1).statements);
  EXPECT_NE(generate_case(schema, 7).query, generate_case(schema, 8).query);
}

TEST(Fuzz, NoRewriteIsWrongAndNoProofIsFalse) {
  Fuzzer fuzzer;
  for (std::uint64_t seed = 0; seed < kCases; ++seed) {
    for (const std::string& report : fuzzer.run(seed)) {
      ADD_FAILURE() << report;
    }
  }
  const Tally::Pairs& mutants = fuzzer.tally().mutants;
  EXPECT_GT(mutants.with_rows, 0);
  EXPECT_LT(mutants.proved, mutants.tried);
}

TEST(Fuzz, ReachesEveryRule) {
  Fuzzer fuzzer;
  std::set<std::string> waiting;
  for (const rewrite::Rule& rule : rewrite::all_rules()) {
    waiting.emplace(rule.name);
  }
  for (std::uint64_t seed = 0; seed < kMostAimedCases; ++seed) {
    std::erase_if(waiting, [&](const std::string& rule) {
      for (const std::string& report : fuzzer.run(seed, rule)) {
        ADD_FAILURE() << report;
      }
      const auto& tallies = fuzzer.tally().rewrites;
      return tallies.contains(rule) && tallies.at(rule).with_rows >= kPairsForEachRule;
    });
  }
  EXPECT_THAT(waiting, testing::IsEmpty()) << "These hardly fire: give them shapes in tests/fuzz/shapes.";
}

}  // namespace
}  // namespace pgwhet::fuzz
