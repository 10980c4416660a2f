#include "tune/constraints.hpp"

#include <gmock/gmock.h>

#include <memory>

#include "sql/facts/facts.hpp"
#include "sql/tree/walk.hpp"
#include "support/bound_database.hpp"
#include "tune/tuner.hpp"

namespace pgwhet::tune {
namespace {

using measure::Candidate;
using testing::Contains;
using testing::HasSubstr;

constexpr std::string_view kTables = R"(
  CREATE TABLE shelf AS SELECT id, id % 3 AS room, nullif(id, 7) AS "Tag" FROM generate_series(1, 70) AS id;
  ALTER TABLE shelf ADD PRIMARY KEY (id);
  CREATE TABLE book AS SELECT id AS code, id AS shelf FROM generate_series(1, 70) AS id;
  CREATE TABLE loan (shelf int NOT NULL REFERENCES shelf);
  INSERT INTO loan SELECT id FROM shelf;
  ALTER TABLE book SET (autovacuum_enabled = off);
  ANALYZE;
)";

// Proposes `sql` where it finds the constraint that `needs` gives, as a rule would.
class Reliant : public measure::CandidateSource {
 public:
  using Needs = std::function<sql::Proof(const sql::Query&)>;

  Reliant(sql::Binder& binder, std::string sql, Needs needs)
      : binder_(&binder), sql_(std::move(sql)), needs_(std::move(needs)) {}

  std::vector<Candidate> propose(const Candidate& base, const db::Plan* /*plan*/) override {
    const sql::Proof proof = base.steps.empty() ? needs_(base.statement->tree.value()) : std::nullopt;
    if (!proof) {
      return {};
    }
    return {{.statement = std::make_shared<const sql::Statement>(binder_->bind(sql_)),
             .steps = {{.name = "Reliant", .relies_on = {proof->begin(), proof->end()}}},
             .evidence = measure::Evidence::Derived}};
  }

 private:
  sql::Binder* binder_;
  std::string sql_;
  Needs needs_;
};

class Constraints : public testing::Test {
 protected:
  Finding tune_with(const std::string& slow, const std::string& fast, const Reliant::Needs& needs) {
    const Source source{"reliant", Source::Kind::Rewrites,
                        [&](sql::Binder& binder) { return std::make_unique<Reliant>(binder, fast, needs); }};
    return tune(target.session, {{.name = "slow", .sql = slow}}, {.registry = {source}}).queries.front();
  }

  Finding tune_with_unique_codes() {
    return tune_with("SELECT DISTINCT a.code FROM book a, book b, book c", "SELECT code FROM book",
                     [](const sql::Query& tree) {
                       sql::Query single = tree;
                       single.from.erase(single.from.begin() + 1, single.from.end());
                       return sql::Facts(single).identifies_row(single, {&single.outputs.front().expr});
                     });
  }

  test::BoundDatabase target{kTables};
};

TEST_F(Constraints, GuessesThoseThatTheStatisticsAllow) {
  const sql::Statement statement =
      target.binder.bind(R"(SELECT room, "Tag" FROM shelf JOIN book ON book.shelf = shelf.id)");
  measure::Runner runner(target.session, {}, std::chrono::minutes(1));
  std::vector<std::string> statements;
  for (const sql::Constraint& constraint : likely_constraints(target.session, statement.tree.value())) {
    EXPECT_EQ(Prober(target.binder).probe(constraint, runner), Probe::Holds);
    statements.push_back(constraint.ddl(target.binder.symbols()));
    target.database.admin().execute(statements.back());
  }
  EXPECT_THAT(
      statements,
      testing::UnorderedElementsAre(
          "ALTER TABLE public.shelf ALTER room SET NOT NULL;", R"(ALTER TABLE public.shelf ADD UNIQUE ("Tag");)",
          "ALTER TABLE public.book ALTER shelf SET NOT NULL;", "ALTER TABLE public.book ADD UNIQUE (shelf);",
          "ALTER TABLE public.book ADD FOREIGN KEY (shelf) REFERENCES public.shelf (id);"));
}

TEST_F(Constraints, ARewriteThatNeedsOneIsForReviewWithItsDdl) {
  const Finding finding = tune_with_unique_codes();
  ASSERT_EQ(finding.status, Status::Review) << finding.reason;
  EXPECT_THAT(finding.tuned.value().needs,
              testing::UnorderedElementsAre("ALTER TABLE public.book ALTER code SET NOT NULL;",
                                            "ALTER TABLE public.book ADD UNIQUE (code);"));
}

TEST_F(Constraints, TodaysDataMustMeetWhatTheStatisticsSuggest) {
  target.database.admin().execute("INSERT INTO book VALUES (1, 1)");
  EXPECT_EQ(tune_with_unique_codes().status, Status::Unchanged);
}

TEST_F(Constraints, AnAssumptionEndsWithItsScope) {
  const sql::Query tree = target.binder.bind("SELECT code FROM book").tree.value();
  {
    const sql::Assumption assumption(target.mirror, likely_constraints(target.session, tree));
    EXPECT_TRUE(sql::Facts(tree).output_not_null(tree, 0));
  }
  EXPECT_FALSE(sql::Facts(tree).output_not_null(tree, 0));
}

TEST_F(Constraints, AJoinIsNotDroppedOverOrphans) {
  target.database.admin().execute("SET session_replication_role = replica; INSERT INTO loan VALUES (999)");
  const Finding finding = tune_with(
      "SELECT count(*) > 0 FROM loan JOIN shelf ON shelf.id = loan.shelf, loan b, loan c",
      "SELECT count(*) > 0 FROM loan", [](const sql::Query& tree) {
        const auto relations = relations_of(tree);
        return sql::Constraints{sql::Facts::foreign_keys(*relations.at(0), *relations.at(1)).at(0).constraint};
      });
  EXPECT_EQ(finding.status, Status::Unchanged);
  EXPECT_THAT(finding.notes, Contains(HasSubstr("which today's data breaks")));
}

}  // namespace
}  // namespace pgwhet::tune
