#include "verify/errors.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <string>
#include <vector>

#include "support/bound_database.hpp"
#include "support/icu.hpp"

namespace pgwhet::verify {
namespace {

constexpr std::string_view kTables = R"(
  CREATE TABLE t (id int PRIMARY KEY, k int NOT NULL, a int, b int, n numeric, s text);
  CREATE TABLE u (id int PRIMARY KEY, k int NOT NULL, x int);
  CREATE VIEW plain AS SELECT id, a FROM t;
  CREATE VIEW ratio AS SELECT id, a / b AS r FROM t;
  CREATE VIEW digits WITH (security_barrier) AS SELECT s FROM t WHERE s ~ '^[0-9]$';
)";

struct Pair {
  std::string original;
  std::string candidate;
};

class ErrorCheck : public testing::Test {
 public:
  ProofOutcome check(const std::string& original, const std::string& candidate) {
    return prove_no_new_errors(target.binder, target.binder.bind(original).tree.value(),
                               target.binder.bind(candidate).tree.value(), std::chrono::seconds(60));
  }

  test::BoundDatabase target{kTables};
};

TEST_F(ErrorCheck, PassesBothWaysWhereTheSameValuesAreMet) {
  const std::vector<Pair> pairs{
      {"SELECT id FROM t ORDER BY id LIMIT 3", "SELECT id FROM t ORDER BY id + 0 LIMIT 3"},
      {"SELECT a / b FROM t WHERE b <> 0", "SELECT r FROM (SELECT a / b AS r, b FROM t) q WHERE 0 <> b"},
      {"SELECT a / x FROM t JOIN u ON t.k = u.id", "SELECT a / x FROM u v, t w WHERE v.id = w.k"},
      {"SELECT p.a / q.b FROM t p, t q WHERE p.k > q.id", "SELECT p.a / q.b FROM t q, t p WHERE q.id < p.k"},
      {"SELECT id FROM t WHERE a + 1 > 3 AND b IN (1, 2)", "SELECT id FROM t WHERE (b = 1 OR b = 2) AND a + 1 > 3"},
      {"SELECT (SELECT x FROM u WHERE u.id = t.k) FROM t", "SELECT x FROM t LEFT JOIN u ON u.id = t.k"},
      {"SELECT n / nullif(n, 0) FROM t", "SELECT CASE n WHEN 0 THEN NULL ELSE n / n END FROM t"},
      {"SELECT CASE WHEN b > 0 THEN a / b END FROM t", "SELECT 1"},
      {"SELECT sum(a * b) FILTER (WHERE k = 1) FROM t", "SELECT sum(CASE WHEN k = 1 THEN a * b END) FROM t"},
      {"SELECT id FROM t LIMIT $1", "SELECT id FROM t q WHERE true LIMIT $1"},
      {"SELECT a FROM plain", "SELECT a FROM t"},
      {"SELECT id FROM ratio", "SELECT id FROM t"},
      {"SELECT id FROM t WHERE k IN (SELECT k FROM u)", "SELECT id FROM t WHERE k = ANY (ARRAY(SELECT k FROM u))"},
      {"WITH g AS (SELECT k, sum(a) s FROM t GROUP BY k) SELECT p.k FROM g p, g q WHERE p.s / q.s > 1",
       "WITH g AS NOT MATERIALIZED (SELECT k, sum(a) s FROM t GROUP BY k) SELECT p.k FROM g p, g q WHERE p.s / q.s > "
       "1"},
      {"WITH RECURSIVE r (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 3) SELECT i FROM r",
       "WITH RECURSIVE r (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE 3 > i) SELECT i AS j FROM r"},
      // Only the prover sees that these filters agree.
      {"SELECT a / b FROM t WHERE k NOT IN (SELECT k FROM u)",
       "SELECT a / b FROM t WHERE NOT EXISTS (SELECT FROM u WHERE u.k = t.k)"},
      {"SELECT sum(a * b) FROM t WHERE k IN (1, 2)", "SELECT sum(a * b) FROM t WHERE k = 1 OR k = 2"},
  };
  for (const auto& [first, second] : pairs) {
    EXPECT_EQ(check(first, second).why_not, "") << second;
    EXPECT_EQ(check(second, first).why_not, "") << first;
  }
}

TEST_F(ErrorCheck, LetsARewriteRemoveErrorsButNotAddThem) {
  const std::vector<Pair> safer_first{
      {"SELECT id FROM t WHERE a > b", "SELECT id FROM t WHERE a - b > 0"},
      {"SELECT id FROM t WHERE CASE WHEN b <> 0 THEN a / b > 1 END", "SELECT id FROM t WHERE b <> 0 AND a / b > 1"},
      {"SELECT coalesce(k, a / b) FROM t", "SELECT least(k, a / b) FROM t"},
      {"SELECT a / b FROM t WHERE k = 1",
       "WITH q AS MATERIALIZED (SELECT a / b r, k FROM t) SELECT r FROM q WHERE k = 1"},
      {"SELECT a / b FROM t WHERE k = 1", "SELECT r FROM (SELECT a / b r, k FROM t OFFSET 0) q WHERE k = 1"},
      {"SELECT a / b FROM t, u", "SELECT a / b FROM t"},
      {"SELECT id FROM t", "WITH q AS MATERIALIZED (SELECT id, a / b FROM t) SELECT id FROM q"},
      {"SELECT s FROM (SELECT s FROM t WHERE s ~ '^[0-9]$' OFFSET 0) q WHERE s::int > 1",
       "SELECT s FROM (SELECT s FROM t WHERE s ~ '^[0-9]$') q WHERE s::int > 1"},
      {"SELECT x FROM t LEFT JOIN u ON u.k = t.k", "SELECT (SELECT x FROM u WHERE u.k = t.k) FROM t"},
      {"SELECT id FROM t", "SELECT id FROM t LIMIT $1"},
      {"SELECT id FROM ratio", "SELECT r FROM ratio"},
      {"SELECT 1", "SELECT ARRAY(SELECT array_agg(a) FROM t GROUP BY k)"},
      {"SELECT 1", "SELECT CASE WHEN b <> 0 THEN a / b END FROM t"},
      {"SELECT 1", "SELECT CASE WHEN n > 0 THEN sum(1 / n) END FROM t GROUP BY n"},
      {"SELECT 1", "SELECT CASE WHEN n > 0 THEN 1 / n::int END FROM t"},
  };
  for (const auto& [safer, riskier] : safer_first) {
    EXPECT_THAT(check(safer, riskier).why_not, testing::HasSubstr("can fail")) << riskier;
    EXPECT_EQ(check(riskier, safer).why_not, "") << safer;
  }
}

TEST_F(ErrorCheck, RefusesOtherOperandsAndOtherRows) {
  const std::vector<Pair> pairs{
      {"SELECT p.a / p.b FROM t p, t q", "SELECT p.a / q.b FROM t p, t q"},
      {"SELECT 1 / sum(a) FROM t GROUP BY k", "SELECT 1 / sum(a) FROM t GROUP BY k, b"},
      {"SELECT 1 / sum(a) FROM t", "SELECT 1 / sum(a) FROM t WHERE k = 1"},
      {"SELECT 1 / sum(a) FROM t", "SELECT 1 / sum(a) FROM (SELECT DISTINCT a FROM t) q"},
      {"SELECT 1 / coalesce(x, 0) FROM t LEFT JOIN u ON u.k = t.k",
       "SELECT 1 / coalesce(x, 0) FROM t LEFT JOIN u ON u.k = t.k AND x > 5"},
      {"SELECT k FROM t WHERE 1 / coalesce(k, 0) > 0", "SELECT 1 / coalesce(k, 0) FROM t GROUP BY ROLLUP (k)"},
      {"SELECT * FROM (SELECT k, sum(a / b) FROM t GROUP BY k) q WHERE k = 1",
       "WITH q AS MATERIALIZED (SELECT k, sum(a / b) FROM t GROUP BY k) SELECT * FROM q WHERE k = 1"},
      {"SELECT s FROM digits WHERE s::int > 1", "SELECT s FROM t WHERE s ~ '^[0-9]$' AND s::int > 1"},
      {"SELECT b = 0 OR a / b > 1 FROM t", "SELECT a / b > 1 OR b = 0 FROM t"},
      {"SELECT (SELECT sum(1 / x) FROM u WHERE u.k = t.k) FROM t",
       "SELECT v FROM t LEFT JOIN (SELECT k, sum(1 / x) v FROM u GROUP BY k) g USING (k)"},
      {"SELECT a / b FROM t LIMIT 0", "SELECT a / b FROM t"},
  };
  for (const auto& [original, candidate] : pairs) {
    EXPECT_THAT(check(original, candidate).why_not, testing::HasSubstr("can fail")) << candidate;
  }
}

TEST_F(ErrorCheck, GivesUpOnCtesThatDoubleAtEachStep) {
  std::string chain = "WITH c0 AS (SELECT a / b AS v FROM t)";
  for (int i = 1; i <= 12; ++i) {
    chain += fmt::format(", c{0} AS (SELECT p.v FROM c{1} p, c{1} q)", i, i - 1);
  }
  EXPECT_THAT(check("SELECT 1", chain + " SELECT v FROM c12").why_not, testing::HasSubstr("gave up"));
}

// Each case that fires is a directive line, the original, "----" and the rewrite, ended by a blank line.
TEST(ErrorCheckOnRules, PassesRewritesOfSubqueriesAndCtes) {
  const auto read = [](const std::string& name) {
    const auto path = test::source_path("tests/rewrite/testdata/" + name);
    return exists(path) ? test::read_file(path) : "";
  };
  for (const std::string rule : {"subqueries/not_in_to_not_exists", "subqueries/correlated_aggregate_to_join",
                                 "sharing/inline_cte", "sharing/materialize_cte", "steering/sort_after_filter"}) {
    test::BoundDatabase target(test::caseless_collation() + read("schema.sql") +
                               read(rule.substr(0, rule.find('/')) + "/schema.sql"));
    const std::string text = read(rule + ".cases");
    EXPECT_THAT(text, testing::HasSubstr("fires=")) << rule;
    for (std::size_t at = text.find("fires="); at != std::string::npos; at = text.find("fires=", at + 1)) {
      const std::size_t start = text.find('\n', at);
      const std::size_t divider = text.find("\n----\n", start);
      const std::string original = text.substr(start, divider - start);
      const std::string rewrite = text.substr(divider, text.find("\n\n", divider) - divider);
      const ProofOutcome outcome =
          prove_no_new_errors(target.binder, target.binder.bind(original).tree.value(),
                              target.binder.bind(rewrite).tree.value(), std::chrono::seconds(60));
      EXPECT_EQ(outcome.why_not, "") << original;
    }
  }
}

}  // namespace
}  // namespace pgwhet::verify
