#include "verify/prover.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <string>

#include "support/bound_database.hpp"
#include "support/case_file.hpp"
#include "support/icu.hpp"
#include "verify/translate/inner_limits.hpp"

namespace pgwhet::verify {
namespace {

constexpr const char* kSchema = R"(
CREATE TABLE shelf (id int PRIMARY KEY, label text UNIQUE, room int NOT NULL CHECK (room > 0), depth int CHECK (depth > 0));
CREATE TABLE book (id int PRIMARY KEY, shelf int NOT NULL REFERENCES shelf, pages int, price numeric(6,2), worth numeric,
                   weight float8, title text, code char(4), tag text COLLATE caseless, lent timestamp, seen timestamptz);
CREATE TABLE loan (book int, days int);
CREATE TABLE old_loan () INHERITS (loan);
CREATE VIEW thick AS SELECT id, title FROM book WHERE pages > 500;
)";

ProofOutcome prove(sql::Binder& binder, const std::string& a, const std::string& b, const ProofOptions& options) {
  return prove_same_rows(binder, binder.bind(a).tree.value(), binder.bind(b).tree.value(), options);
}

// A case is two queries, one on each line. Those that are "refused" really differ.
TEST(Prover, ProvesWhatIsTheSameAndNothingElse) {
  test::BoundDatabase target(test::caseless_collation() + kSchema);
  test::check_cases("tests/verify/testdata/prover.cases", [&](const test::Case& each) {
    const std::size_t split = each.sql.find('\n');
    const ProofOutcome outcome =
        prove(target.binder, each.sql.substr(0, split), each.sql.substr(split + 1),
              {.values_only = each.directive == "values", .time_limit = std::chrono::minutes(1)});
    EXPECT_EQ(outcome.proved, each.directive != "refused");
    return outcome.proved ? "proved" : outcome.why_not;
  });
}

TEST(Prover, GivesUpAtItsTimeLimit) {
  test::BoundDatabase target(test::caseless_collation() + kSchema);
  const ProofOutcome outcome = prove(target.binder, "SELECT id FROM book WHERE pages > 1",
                                     "SELECT id FROM book WHERE pages >= 2", {.time_limit = {}});
  EXPECT_FALSE(outcome.proved);
  EXPECT_EQ(outcome.why_not, "time ran out");
}

TEST(Prover, KeepsAnInnerLimitThatMayDropANeededRow) {
  test::BoundDatabase target(test::caseless_collation() + kSchema);
  const auto is_removed = [&](const std::string& inner, const std::string& rest) {
    const std::string query = fmt::format("SELECT b.id FROM (SELECT * FROM book {}) b {}", inner, rest);
    return without_inner_limits(target.binder.bind(query).tree.value()).has_value();
  };
  const std::string joined = "LEFT JOIN loan ON book = b.id ";
  EXPECT_TRUE(is_removed("ORDER BY pages LIMIT 3", joined + "ORDER BY pages LIMIT 3"));
  EXPECT_TRUE(is_removed("ORDER BY pages LIMIT $1::int + $2::int", joined + "ORDER BY pages LIMIT $1 OFFSET $2"));
  for (const char* inner :
       {"LIMIT 3", "ORDER BY pages LIMIT 2", "ORDER BY pages LIMIT 3 OFFSET 1", "ORDER BY id LIMIT 3",
        "ORDER BY pages DESC NULLS LAST LIMIT 3", "ORDER BY pages NULLS FIRST LIMIT 3", "ORDER BY pages LIMIT $1"}) {
    EXPECT_FALSE(is_removed(inner, joined + "ORDER BY pages LIMIT 3")) << inner;
  }
  for (const std::string& rest :
       {joined + "ORDER BY pages LIMIT 3 OFFSET 1", joined + "ORDER BY pages, days LIMIT 3",
        joined + "WHERE days > 0 ORDER BY pages LIMIT 3", joined + "ORDER BY pages FETCH FIRST 3 ROWS WITH TIES",
        joined + "GROUP BY b.id, pages ORDER BY pages LIMIT 3", "FULL" + joined.substr(4) + "ORDER BY pages LIMIT 3",
        "RIGHT" + joined.substr(4) + "ORDER BY pages LIMIT 3", joined.substr(4) + "ORDER BY pages LIMIT 3"}) {
    EXPECT_FALSE(is_removed("ORDER BY pages LIMIT 3", rest)) << rest;
  }
}

TEST(Prover, LeavesASharedPartClosed) {
  test::BoundDatabase target(test::caseless_collation() + kSchema);
  // A select list that returns a set is beyond the prover, so this is proved only if it never looks inside.
  const auto query = [](std::string_view condition) {
    return fmt::format("WITH p AS (SELECT generate_series(1, pages) AS n FROM book) SELECT n FROM p WHERE {}",
                       condition);
  };
  EXPECT_TRUE(prove(target.binder, query("n > 1"), query("n >= 2"), {.time_limit = std::chrono::minutes(1)}).proved);
}

}  // namespace
}  // namespace pgwhet::verify
