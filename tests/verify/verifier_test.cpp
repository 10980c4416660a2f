#include "verify/verifier.hpp"

#include <gmock/gmock.h>

#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <string>

#include "sql/statement_error.hpp"
#include "sql/tree/walk.hpp"
#include "support/bound_database.hpp"
#include "support/icu.hpp"

namespace pgwhet::verify {
namespace {

using testing::Contains;
using testing::HasSubstr;
using namespace std::chrono_literals;

// Only the target can run same() and fail_on_7().
constexpr std::string_view kTables = R"(
  CREATE TABLE item (id int PRIMARY KEY, a int, b int);
  INSERT INTO item SELECT g, g % 10, g % 7 FROM generate_series(1, 2000) g;
  ANALYZE;
  CREATE FUNCTION same(v int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN v; END';
  CREATE FUNCTION fail_on_7(v int) RETURNS int IMMUTABLE LANGUAGE plpgsql
  AS $$BEGIN IF v = 7 THEN RAISE 'secret'; END IF; RETURN v; END$$;
)";

class Verifier : public testing::Test {
 public:
  Verification run(const std::string& a, const std::string& b, const Options& options = {}) {
    return verify(target.binder, target.binder.bind(a), target.binder.bind(b), options);
  }

  test::BoundDatabase target{kTables};
};

TEST_F(Verifier, ProvesAndStillSearches) {
  const Verification result = run("SELECT DISTINCT id FROM item", "SELECT id FROM item");
  EXPECT_EQ(result.verdict, Verdict::Proved);
  EXPECT_GT(result.generated.with_rows, 0);
  EXPECT_EQ(result.real.databases, 0);
}

TEST_F(Verifier, RefutesWithAWitness) {
  const Verification result = run("SELECT DISTINCT a FROM item", "SELECT a FROM item");
  EXPECT_EQ(result.verdict, Verdict::Different);
  EXPECT_THAT(result.witness.value_or(Witness{}).sql, HasSubstr("INSERT"));
  EXPECT_FALSE(result.prover_fault);
}

TEST_F(Verifier, NotesAnotherTypeModifier) {
  const Verification result = run("SELECT 1.5::numeric(4,1) AS n", "SELECT 1.5 AS n");
  EXPECT_EQ(result.verdict, Verdict::Proved);
  EXPECT_THAT(result.notes, Contains(HasSubstr("n is numeric(4,1) in the first statement and numeric in the second")));
}

TEST_F(Verifier, TakesATableAsItIsDefinedAtEachCall) {
  target.database.admin().execute("CREATE TABLE part (id int, item int)");
  const std::string plain = "SELECT id FROM part";
  const std::string joined = "SELECT DISTINCT part.id FROM part JOIN item ON item.id = part.item";
  const db::Table& table =
      *sql::relations_of(target.binder.bind(plain).tree.value()).front()->as<sql::TableScan>()->table;
  const db::Table declared = table;
  db::Table assumed = table;
  assumed.not_null = assumed.not_null_with_children = {"id", "item"};
  assumed.keys = {{.columns = {"id"}}};
  assumed.foreign_keys = {{.columns = {"item"}, .parent = {"public", "item"}, .parent_columns = {"id"}}};

  EXPECT_EQ(run(plain, joined).verdict, Verdict::Different);
  target.mirror.redefine(table, assumed);
  EXPECT_EQ(run(plain, joined).verdict, Verdict::Proved);
  const SearchOutcome searched = find_counterexample(
      target.binder, target.binder.bind(plain), target.binder.bind(joined), {.time_limit = 1min, .most_databases = 60});
  EXPECT_EQ(searched.witness.value_or(Witness{}).sql, "");
  EXPECT_GT(searched.databases_with_rows, 0) << searched.why_not_run;
  target.mirror.redefine(table, declared);
  EXPECT_EQ(run(plain, joined).verdict, Verdict::Different);
}

TEST_F(Verifier, ChecksErrorsInBothDirectionsUnlessOnlyValuesCount) {
  const std::string plain = "SELECT id FROM item WHERE a > b";
  const std::string overflows = "SELECT id FROM item WHERE a - b > 0";
  const auto reason = [&](const std::string& a, const std::string& b) {
    return prove(target.binder, target.binder.bind(a), target.binder.bind(b)).all.why_not;
  };
  EXPECT_THAT(reason(plain, overflows), HasSubstr("in the second statement the operator -"));
  EXPECT_THAT(reason(overflows, plain), HasSubstr("in the first statement the operator -"));
  EXPECT_EQ(run(plain, overflows, {.values_only = true}).verdict, Verdict::Proved);
}

TEST_F(Verifier, TakesOnlyRowsForEvidence) {
  const std::string with_function = "SELECT id FROM item WHERE same(a) = $1::int";
  const std::string without = "SELECT id FROM item WHERE a = $1::int";
  const Verification offline = run(with_function, without);
  EXPECT_EQ(offline.verdict, Verdict::Unknown);
  EXPECT_THAT(offline.notes, Contains(HasSubstr("search could not run")));
  EXPECT_THAT(run(with_function, without, {.real_data = true}).notes, Contains(HasSubstr("-- params:")));
  EXPECT_EQ(run(with_function, without, {.real_data = true, .parameter_sets = {{"-1"}}}).verdict, Verdict::Unknown);

  const Verification tested = run(with_function, without, {.real_data = true, .parameter_sets = {{"3"}}});
  EXPECT_EQ(tested.verdict, Verdict::Tested);
  EXPECT_EQ(tested.real.with_rows, 2);  // One sample, and the whole.
}

TEST_F(Verifier, ReportsADifferenceOnRealDataWithoutItsRows) {
  const std::map<std::string, std::string> reasons{
      {"SELECT id FROM item WHERE same(a) > 0", "on a sample of item (10%)"},
      {"SELECT same(id + 1) AS id FROM item", "different results"},
      {"SELECT fail_on_7(id) AS id FROM item", "only the second statement fails, with SQLSTATE P0001"},
  };
  for (const auto& [other, reason] : reasons) {
    const Verification result = run("SELECT id FROM item", other, {.real_data = true});
    EXPECT_EQ(result.verdict, Verdict::Different) << other;
    EXPECT_THAT(result.reason, HasSubstr(reason));
    EXPECT_FALSE(result.witness);
  }
  EXPECT_THAT(run("SELECT fail_on_7(id) AS id FROM item", "SELECT id FROM item", {.real_data = true}).reason,
              HasSubstr("only the first"));
}

TEST_F(Verifier, DoesNotTakeAnOpenChoiceOrATimeoutForADifference) {
  EXPECT_EQ(run("SELECT same(id) FROM (SELECT id FROM item LIMIT 1) q",
                "SELECT same(id) FROM (SELECT id FROM item ORDER BY id DESC LIMIT 1) q", {.real_data = true})
                .verdict,
            Verdict::Unknown);
  const Verification slow = run("SELECT same(1)", "SELECT same(1) FROM item p, item q, item r HAVING count(*) <> 7",
                                {.real_data = true, .time_limit = 1s});
  EXPECT_EQ(slow.verdict, Verdict::Unknown);
  EXPECT_THAT(slow.notes, Contains(HasSubstr("Time ran out")));
}

// A target whose database has a locale of its own.
class LocalTarget {
 public:
  explicit LocalTarget(const std::string& locale) : session_(create(locale)), mirror_(session_), binder_(mirror_) {}

  bool tells_apart(const std::string& a, const std::string& b) {
    const SearchOutcome outcome =
        find_counterexample(binder_, binder_.bind("SELECT w FROM word WHERE " + a),
                            binder_.bind("SELECT w FROM word WHERE " + b), {.time_limit = 1min, .most_databases = 60});
    EXPECT_TRUE(outcome.witness || outcome.databases_with_rows > 0) << outcome.why_not_run;
    return outcome.witness.has_value();
  }

 private:
  db::ConnectionOptions create(const std::string& locale) {
    db::ConnectionOptions options = home_.as_superuser();
    options.database = home_.name() + "_local";
    home_.admin().execute("CREATE DATABASE " + options.database + " TEMPLATE template0 ENCODING 'UTF8' " + locale);
    db::Connection(options).execute("CREATE TABLE word (w text)");
    return options;
  }

  test::Database home_;
  db::Session session_;
  sql::Mirror mirror_;
  sql::Binder binder_;
};

TEST(Witness, DoesNotRestOnTheMirrorsOrderOfTexts) {
  if (!test::target_has_icu()) {
    GTEST_SKIP() << "the target has no ICU";
  }
  LocalTarget english("LOCALE 'C' LOCALE_PROVIDER icu ICU_LOCALE 'en'");
  EXPECT_FALSE(english.tells_apart("w = 'B' AND w < 'a' OR w = 'x'", "w = 'x'"));
  EXPECT_TRUE(english.tells_apart("w < 'm'", "w <= 'm'"));
}

TEST(Witness, DoesNotRestOnTheMirrorsLetters) {
  LocalTarget ascii("LOCALE 'C'");
  EXPECT_FALSE(ascii.tells_apart("w = 'é' AND upper(w) <> w OR w = 'x'", "w = 'x'"));
  EXPECT_TRUE(ascii.tells_apart("w = 'a' AND upper(w) <> w OR w = 'x'", "w = 'x'"));
}

TEST(Traps, GetNoFalseVerdict) {
  const auto file = test::shared_data("equivalence/traps.jsonl");
  if (!file) {
    GTEST_SKIP() << "../shared/data/equivalence is missing";
  }
  std::map<std::string, std::vector<nlohmann::json>> by_schema;
  std::ifstream lines(*file);
  for (std::string line; std::getline(lines, line);) {
    const auto trap = nlohmann::json::parse(line);
    by_schema[trap.at("schema").get<std::string>()].push_back(trap);
  }
  int decided = 0;
  for (const auto& [schema, traps] : by_schema) {
    if (!test::target_has_icu() && schema.find("icu") != std::string::npos) {
      continue;
    }
    test::BoundDatabase target(schema);
    for (const nlohmann::json& trap : traps) {
      SCOPED_TRACE(trap.at("name").get<std::string>());
      try {
        const sql::Statement a = target.binder.bind(trap.at("a").get<std::string>());
        const sql::Statement b = target.binder.bind(trap.at("b").get<std::string>());
        if (trap.at("expect") == "different") {
          EXPECT_FALSE(prove(target.binder, a, b, {.time_limit = 300ms}).all.proved);
        } else {
          EXPECT_NE(verify(target.binder, a, b, {.time_limit = 300ms}).verdict, Verdict::Different);
        }
        ++decided;
      } catch (const sql::StatementError&) {
        continue;  // It gets no verdict at all.
      }
    }
  }
  EXPECT_GT(decided, 0);
}

}  // namespace
}  // namespace pgwhet::verify
