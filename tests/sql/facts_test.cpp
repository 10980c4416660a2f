#include "sql/facts/facts.hpp"

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "sql/tree/walk.hpp"
#include "support/bound_database.hpp"
#include "support/case_file.hpp"

namespace pgwhet::sql {
namespace {

constexpr std::string_view kSchema = R"(
CREATE TABLE team (id int PRIMARY KEY, code text UNIQUE, name text NOT NULL, doc jsonb NOT NULL);
CREATE TABLE player (id int PRIMARY KEY, team int NOT NULL REFERENCES team, goals int, speed float8, born date);
CREATE TABLE base (id int PRIMARY KEY, team int REFERENCES team);
CREATE TABLE heir () INHERITS (base);
CREATE TABLE secret (id int PRIMARY KEY);
ALTER TABLE secret ENABLE ROW LEVEL SECURITY;
CREATE TABLE spy (secret int REFERENCES secret);
CREATE VIEW some_teams AS SELECT id FROM team LIMIT 3;
CREATE VIEW above_some_teams AS SELECT id FROM some_teams;
CREATE VIEW ratio AS SELECT id, 1 / goals AS value FROM player;
)";

std::string describe(const Proof& proof) {
  if (!proof) {
    return "unknown";
  }
  return proof->empty() ? "yes" : fmt::format("yes: {}", fmt::join(*proof, ", "));
}

std::string answer(const std::string& question, const Query& query) {
  const Facts facts(query);
  std::vector<const Expr*> outputs;
  outputs.reserve(query.outputs.size());
  for (const Output& output : query.outputs) {
    outputs.push_back(&output.expr);
  }
  if (question == "not-null") {
    return describe(facts.output_not_null(query, 0));
  }
  if (question == "key") {
    return describe(facts.is_key(query, outputs));
  }
  if (question == "first-determines-last") {
    return describe(facts.determines(query, {outputs.front()}, *outputs.back()));
  }
  if (question == "repeatable") {
    return describe(facts.is_repeatable(query));
  }
  if (question == "may-fail") {
    return facts.may_fail(*outputs.front()) ? "may fail" : "never";
  }
  EXPECT_EQ(question, "first-references-last");
  const std::vector<const Relation*> relations = relations_of(query);
  const std::vector<Reference> found = Facts::foreign_keys(*relations.front(), *relations.back());
  return describe(found.empty() ? std::nullopt : Proof(Constraints{found.front().constraint}));
}

TEST(Facts, FollowFromConstraintsAndClauses) {
  test::BoundDatabase target(kSchema);
  test::check_cases("tests/sql/testdata/facts.cases", [&](const test::Case& each) {
    return answer(each.directive, target.binder.bind(each.sql).tree.value());
  });
}

TEST(Facts, TakeLinearTimeOnAChainOfDoubledCtes) {
  test::BoundDatabase target(kSchema);
  std::string text = "WITH c0 AS (SELECT id FROM team)";
  constexpr int kLength = 60;
  for (int i = 1; i <= kLength; ++i) {
    text += fmt::format(", c{0} AS (SELECT id FROM c{1} UNION ALL SELECT id FROM c{1})", i, i - 1);
  }
  const Query query = target.binder.bind(fmt::format("{} SELECT id FROM c{}", text, kLength)).tree.value();
  EXPECT_EQ(answer("not-null", query), "yes: team.id is NOT NULL");
  EXPECT_EQ(answer("may-fail", query), "never");
  EXPECT_EQ(answer("repeatable", query), "yes");
}

}  // namespace
}  // namespace pgwhet::sql
