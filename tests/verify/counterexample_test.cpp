#include "verify/counterexample.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "db/error.hpp"
#include "support/database.hpp"

namespace pgwhet::verify {
namespace {

using testing::HasSubstr;
using Difference = Witness::Difference;
using Statements = std::vector<std::string>;

const Statements kShop = {
    "CREATE TABLE shop (id int PRIMARY KEY, city text, opened timestamptz, tags jsonb)",
    "CREATE TABLE visit (id int PRIMARY KEY, shop_id int REFERENCES shop, spent numeric, weight float8, note text)",
    "CREATE VIEW first_visit AS SELECT id FROM visit LIMIT 1"};

std::string joined(const Statements& statements) {
  std::string script;
  for (const std::string& statement : statements) {
    script += statement + ";\n";
  }
  return script;
}

// A schema, as a file or as the user's database.
class Subject {
 public:
  Subject(const Statements& schema, bool is_file) : database_(joined(schema)) {
    if (is_file) {
      mirror_ = std::make_unique<sql::Mirror>();
      std::ranges::for_each(schema, [this](const std::string& statement) { mirror_->load_schema(statement); });
    } else {
      session_ = std::make_unique<db::Session>(database_.as_reader());
      mirror_ = std::make_unique<sql::Mirror>(*session_);
    }
    binder_ = std::make_unique<sql::Binder>(*mirror_);
  }

  SearchOutcome search(const std::string& original, const std::string& candidate, SearchOptions options = {}) {
    if (options.time_limit == SearchOptions().time_limit) {
      options.time_limit = std::chrono::minutes(1);
    }
    return find_counterexample(*binder_, binder_->bind(original), binder_->bind(candidate), options);
  }

  // Also replays the witness, on a database that the search has not seen.
  Witness refute(const std::string& original, const std::string& candidate, Difference expected = Difference::Rows) {
    SCOPED_TRACE(candidate);
    const SearchOutcome outcome = search(original, candidate, {.most_databases = 600});
    if (!outcome.witness) {
      ADD_FAILURE() << "no witness in " << outcome.databases << " databases. " << outcome.why_not_run;
      return {};
    }
    EXPECT_EQ(outcome.witness->difference, expected) << outcome.witness->sql;
    replay(*outcome.witness);
    return *outcome.witness;
  }

  void accept(const std::string& original, const std::string& candidate, SearchOptions options = {}) {
    options.most_databases = 60;
    const SearchOutcome outcome = search(original, candidate, options);
    EXPECT_EQ(outcome.witness.value_or(Witness()).sql, "");
    EXPECT_GT(outcome.databases_with_rows, 0) << candidate << ": " << outcome.why_not_run;
  }

 private:
  void replay(const Witness& witness) {
    SCOPED_TRACE(witness.sql);
    const std::string& script = witness.sql;
    const std::size_t first = std::min(script.find("-- original\n"), script.find("-- candidate\n"));
    const std::size_t second = script.find("\n-- ", first);
    db::Connection& admin = database_.admin();
    admin.execute(script.substr(0, first));
    const std::string one = run(script.substr(first, second - first));
    const std::string other = run(script.substr(second, script.rfind("ROLLBACK;") - second));
    admin.execute(script.substr(script.rfind("ROLLBACK;")));
    EXPECT_NE(one, other);
  }

  std::string run(const std::string& part) {
    try {
      const std::size_t last = part.find("\nEXECUTE ");
      database_.admin().execute(last == std::string::npos ? "" : part.substr(0, last));
      const db::Rows rows = database_.admin().query(last == std::string::npos ? part : part.substr(last));
      std::string text;
      for (int i = 0; i < rows.size() * rows.width(); ++i) {
        const int row = i / rows.width();
        text += rows.is_null(row, i % rows.width()) ? "null|" : "=" + rows.string(row, i % rows.width()) + "|";
      }
      return text;
    } catch (const db::ServerError&) {
      return "error";
    }
  }

  test::Database database_;
  std::unique_ptr<db::Session> session_;
  std::unique_ptr<sql::Mirror> mirror_;
  std::unique_ptr<sql::Binder> binder_;
};

class Counterexample : public testing::Test {
 protected:
  static void SetUpTestSuite() { shop = std::make_unique<Subject>(kShop, true); }
  static void TearDownTestSuite() { shop.reset(); }

  static inline std::unique_ptr<Subject> shop;
};

TEST_F(Counterexample, GivesAMinimalScript) {
  const Witness witness = shop->refute("SELECT count(*) FROM shop; -- all", "SELECT count(city) FROM shop");
  EXPECT_EQ(witness.sql,
            "BEGIN;\nINSERT INTO public.shop (id) VALUES (1);\n-- original\nSELECT count(*) FROM shop;\n"
            "-- candidate\nSELECT count(city) FROM shop;\nROLLBACK;\n");
  EXPECT_EQ(witness.original_result, "count\n1\n(1 row)");
  EXPECT_EQ(witness.candidate_result, "count\n0\n(1 row)");
}

TEST_F(Counterexample, SitsOnBoundariesBehindJoins) {
  const std::string joins = "SELECT v.id FROM visit v JOIN shop s ON s.id = v.shop_id WHERE s.city LIKE 'O''%' AND ";
  shop->refute(joins + "v.spent > 7310.25", joins + "v.spent >= 7310.25");
  shop->refute(joins + "round(v.spent) = 40", joins + "v.spent BETWEEN 39.5 AND 40.5");
  shop->refute(joins + "extract(year FROM opened) = 1987", joins + "opened BETWEEN '1987-01-01' AND '1987-12-31'");
}

TEST_F(Counterexample, SolvesConditionsThatTieColumnsTogether) {
  shop->refute("SELECT id FROM visit WHERE 3 * id + 5 * shop_id = 7001 AND 2 * id - 7 * shop_id = 7",
               "SELECT id FROM visit WHERE false");
}

TEST_F(Counterexample, ReachesCountsAndLimits) {
  const std::string groups = "SELECT shop_id FROM visit GROUP BY shop_id HAVING count(*) ";
  shop->refute(groups + "> 100", groups + "> 101");
  shop->refute("SELECT id FROM shop LIMIT 300", "SELECT id FROM shop LIMIT 301");
}

TEST_F(Counterexample, TriesAwkwardValues) {
  shop->refute("SELECT id FROM visit WHERE weight = weight", "SELECT id FROM visit WHERE weight - weight = 0");
  shop->refute("SELECT id FROM visit WHERE note <> ''", "SELECT id FROM visit WHERE note IS NOT NULL");
  shop->refute("SELECT id FROM shop WHERE tags ? 'size'", "SELECT id FROM shop WHERE tags ->> 'size' IS NOT NULL");
}

TEST_F(Counterexample, TriesLongTextsAndLargerDocuments) {
  shop->refute("SELECT city::varchar(40)::text AS city FROM shop", "SELECT city FROM shop");
  shop->refute("SELECT left(city, 25) AS city FROM shop", "SELECT city FROM shop");
  shop->refute(R"(SELECT id FROM shop WHERE tags -> 'a' = '["x"]')",
               R"(SELECT id FROM shop WHERE tags @> '{"a": ["x"]}')");
}

TEST(CounterexampleValues, IncludeCompositesAndWrittenArrays) {
  Subject subject({"CREATE TYPE span AS (low int, name text)", "CREATE TABLE reading (id int, s span, marks int[])"},
                  true);
  subject.refute("SELECT id FROM reading WHERE s IS NOT NULL", "SELECT id FROM reading WHERE NOT s IS NULL");
  subject.refute("SELECT id FROM reading WHERE marks = ARRAY[31, 47, 5]", "SELECT id FROM reading WHERE false");
}

TEST_F(Counterexample, TriesParametersAndTimeZones) {
  EXPECT_THAT(
      shop->refute("SELECT id FROM shop WHERE city = $1", "SELECT id FROM shop WHERE city IS NOT DISTINCT FROM $1").sql,
      HasSubstr("EXECUTE original (NULL)"));
  EXPECT_THAT(shop->refute("SELECT id FROM shop WHERE opened::date = $1::date",
                           "SELECT id FROM shop WHERE opened >= $1::date AND opened < $1::date + 1")
                  .sql,
              HasSubstr("SET LOCAL TimeZone = 'America/Havana'"));
}

TEST_F(Counterexample, TellsOrderFromRows) {
  shop->refute("SELECT id FROM visit ORDER BY spent, id", "SELECT id FROM visit ORDER BY id", Difference::Order);
}

TEST_F(Counterexample, CountsErrorsAsAsked) {
  const std::string fallible = "SELECT id FROM visit WHERE id / shop_id IS NOT NULL";
  const std::string safe = "SELECT id FROM visit WHERE shop_id IS NOT NULL";
  EXPECT_THAT(shop->refute(fallible, safe, Difference::Error).original_result, HasSubstr("ERROR: "));
  shop->accept(fallible, safe, {.may_remove_errors = true});
  shop->accept(safe, fallible, {.values_only = true});
  EXPECT_TRUE(shop->search(safe, fallible, {.may_remove_errors = true}).witness);
}

TEST_F(Counterexample, ComparesColumnsUnlessOnlyValuesCount) {
  const std::string original = "SELECT id, city::char(9) FROM shop";
  const std::string candidate = "SELECT id * 1.0 AS id, rtrim(left(city, 9)) AS city FROM shop";
  const Witness witness = shop->search(original, candidate).witness.value_or(Witness());
  EXPECT_EQ(witness.difference, Difference::Columns);
  EXPECT_EQ(witness.candidate_result, "(id numeric, city text)");
  EXPECT_NO_THROW(test::Database(joined(kShop)).admin().execute(witness.sql));
  shop->accept(original, candidate, {.values_only = true});
}

TEST_F(Counterexample, AcceptsAnyAnswerThatTheOriginalAllows) {
  shop->accept("SELECT id FROM visit ORDER BY spent", "SELECT id FROM visit ORDER BY spent, id DESC");
  shop->accept("SELECT DISTINCT note FROM visit LIMIT 1", "SELECT note FROM visit ORDER BY md5(note) LIMIT 1");
  shop->accept("SELECT id FROM first_visit", "SELECT id FROM visit ORDER BY id DESC LIMIT 1");
  shop->accept("SELECT DISTINCT ON (note) id FROM visit", "SELECT max(id) AS id FROM visit GROUP BY note");
  shop->accept("SELECT id, row_number() OVER (ORDER BY note) FROM visit",
               "SELECT id, row_number() OVER (ORDER BY note, id DESC) FROM visit");
  shop->accept("SELECT array_agg(id) FROM (SELECT id FROM shop UNION SELECT id FROM visit) u",
               "SELECT array_agg(id ORDER BY id % 3, id) FROM (SELECT id FROM shop UNION SELECT id FROM visit) u");
  shop->accept("SELECT array_agg(DISTINCT id) FROM shop", "SELECT array_agg(id ORDER BY id DESC) FROM shop");
  shop->accept("SELECT sum(weight / 3) FROM visit",
               "SELECT sum(part) FROM (SELECT sum(weight / 3) AS part FROM visit GROUP BY note) parts");
  shop->accept("SELECT spent FROM visit GROUP BY spent", "SELECT DISTINCT trim_scale(spent) AS spent FROM visit");
}

TEST_F(Counterexample, BreaksTheTiesOfAWindowAndOfOrderByApart) {
  const std::string numbered = "SELECT shop_id, row_number() OVER (ORDER BY shop_id) FROM visit ORDER BY 1";
  shop->accept(numbered, numbered + ", 2 DESC");
}

TEST_F(Counterexample, StillRefutesWhereTheAnswerCanBeOpen) {
  shop->refute("SELECT DISTINCT ON (note) id FROM visit ORDER BY note, spent",
               "SELECT DISTINCT ON (note) id FROM visit ORDER BY note, spent DESC");
  shop->refute("SELECT id FROM first_visit", "SELECT id FROM visit");
}

TEST_F(Counterexample, RunningOutOfTimeIsNoDifference) {
  const SearchOutcome outcome =
      shop->search("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n, shop",
                   "SELECT count(*) FROM shop", {.time_limit = std::chrono::milliseconds(200)});
  EXPECT_FALSE(outcome.witness);
  shop->accept("SELECT id FROM shop", "SELECT DISTINCT id FROM shop");
}

TEST_F(Counterexample, AnAggregateOverNothingIsNotRows) {
  const std::string nothing = "SELECT count(*) FROM shop WHERE id <> id";
  const SearchOutcome outcome = shop->search(nothing, nothing, {.most_databases = 10});
  EXPECT_EQ(outcome.databases, 10);
  EXPECT_EQ(outcome.databases_with_rows, 0);
}

// With a schema file, and with a target.
class CounterexampleConstraints : public testing::TestWithParam<bool> {};
INSTANTIATE_TEST_SUITE_P(, CounterexampleConstraints, testing::Bool());

TEST_P(CounterexampleConstraints, AreObeyedIfEnforced) {
  Subject subject(
      {"CREATE DOMAIN percent AS int CHECK (VALUE BETWEEN 50 AND 60)", "CREATE TYPE mood AS ENUM ('low', 'high')",
       "CREATE TABLE owner (code uuid PRIMARY KEY, mail text NOT NULL, mood mood NOT NULL, boss uuid NOT NULL)",
       "CREATE UNIQUE INDEX ON owner (lower(mail))", "ALTER TABLE owner ADD FOREIGN KEY (boss) REFERENCES owner",
       R"(CREATE TABLE "the ""lot" (id int GENERATED ALWAYS AS IDENTITY, owner uuid NOT NULL REFERENCES owner,
                        share percent NOT NULL, low int NOT NULL, high int NOT NULL CHECK (high > low + 900),
                        twice int GENERATED ALWAYS AS (share * 2) STORED, span int4range, EXCLUDE USING gist (span WITH &&)))",
       "CREATE TABLE log (day int NOT NULL) PARTITION BY RANGE (day)",
       "CREATE TABLE log_old PARTITION OF log FOR VALUES FROM (700) TO (800)",
       "CREATE TABLE spread (id int) PARTITION BY HASH (id)",
       "CREATE TABLE spread_all PARTITION OF spread FOR VALUES WITH (MODULUS 1, REMAINDER 0)"},
      GetParam());
  const std::string lots = R"(SELECT id FROM "the ""lot" l)";
  subject.accept(lots, lots + " JOIN owner ON code = owner WHERE share >= 50 AND high > low AND twice = 2 * share");
  subject.accept("SELECT mail FROM owner", "SELECT DISTINCT mail FROM owner");
  subject.accept(lots + " WHERE NOT isempty(span)",
                 lots + R"( JOIN (SELECT span FROM "the ""lot") o ON o.span && l.span)");
  subject.accept("SELECT day FROM log", "SELECT day FROM log WHERE day BETWEEN 700 AND 799");
  subject.refute("SELECT id FROM spread", "SELECT DISTINCT id FROM spread");
  subject.refute(lots, lots + " WHERE share < 60");
}

TEST_P(CounterexampleConstraints, AreBrokenIfNot) {
  Subject subject(
      {"CREATE TABLE team (id int PRIMARY KEY, rank int NOT NULL UNIQUE DEFERRABLE, secret boolean)",
       "ALTER TABLE team ENABLE ROW LEVEL SECURITY", "CREATE POLICY open ON team USING (NOT secret)",
       "CREATE TABLE player (id int PRIMARY KEY, team int NOT NULL REFERENCES team)",
       "CREATE TABLE score (id int PRIMARY KEY, points int NOT NULL, best boolean)",
       "CREATE UNIQUE INDEX ON score (points) WHERE best", "ALTER TABLE score ADD CHECK (points > 0) NOT VALID",
       "CREATE TABLE award (id int PRIMARY KEY)", "CREATE TABLE old_award (year int) INHERITS (award)"},
      GetParam());
  EXPECT_THAT(subject.refute("SELECT rank FROM team", "SELECT DISTINCT rank FROM team").sql, HasSubstr("DEFERRED"));
  EXPECT_THAT(subject.refute("SELECT id FROM player", "SELECT p.id FROM player p JOIN team t ON t.id = p.team").sql,
              HasSubstr("SET LOCAL ROLE"));
  EXPECT_THAT(subject.refute("SELECT id FROM score", "SELECT id FROM score WHERE points > 0").sql,
              HasSubstr("NOT VALID"));
  subject.refute("SELECT points FROM score", "SELECT DISTINCT points FROM score");
  subject.accept("SELECT points FROM score WHERE best", "SELECT DISTINCT points FROM score WHERE best");
  EXPECT_THAT(subject.refute("SELECT id FROM award", "SELECT DISTINCT id FROM award").sql, HasSubstr("old_award"));
}

TEST_P(CounterexampleConstraints, MayFormACycle) {
  Subject subject({"CREATE TABLE hen (id int PRIMARY KEY, egg int NOT NULL)",
                   "CREATE TABLE egg (id int PRIMARY KEY, hen int NOT NULL REFERENCES hen)",
                   "ALTER TABLE hen ADD FOREIGN KEY (egg) REFERENCES egg"},
                  GetParam());
  subject.refute("SELECT id FROM hen", "SELECT id FROM hen WHERE id <> 17");
}

TEST(CounterexampleStandIns, StopTheSearchOnATargetOnly) {
  const Statements schema = {"CREATE FUNCTION half(n int) RETURNS int IMMUTABLE RETURN n / 2",
                             "CREATE TABLE plain (n int)", "CREATE TABLE checked (n int NOT NULL CHECK (half(n) < 9))"};
  const Statements pairs = {"SELECT half(n) AS n FROM plain", "SELECT n / 2 AS n FROM plain", "SELECT n FROM checked",
                            "SELECT n FROM checked WHERE n < 18"};
  Subject file(schema, true);
  Subject target(schema, false);
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    file.accept(pairs[i], pairs[i + 1]);
    const SearchOutcome outcome = target.search(pairs[i], pairs[i + 1]);
    EXPECT_THAT(outcome.why_not_run, HasSubstr("stand-in"));
    EXPECT_FALSE(outcome.witness);
  }
}

}  // namespace
}  // namespace pgwhet::verify
