#include <gtest/gtest.h>

#include <iostream>

#include "fuzz/fuzzer.hpp"
#include "rewrite/rule.hpp"

namespace pgwhet::fuzz {
namespace {

constexpr std::uint64_t kCases = 48;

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
  Tally tally = fuzzer.tally();
  std::cout << to_text(tally);
  for (const rewrite::Rule& rule : rewrite::all_rules()) {
    EXPECT_GT(tally.rewrites[std::string(rule.name)].with_rows, 0)
        << rule.name << " never fired on a query that gave rows: give it a production in tests/fuzz/grammar.cpp";
  }
  EXPECT_GT(tally.mutants.with_rows, 0);
  EXPECT_LT(tally.mutants.proved, tally.mutants.tried);
}

}  // namespace
}  // namespace pgwhet::fuzz
