#include "db/session.hpp"

#include <fstream>

#include "db/tag.hpp"
#include "session_fixture.hpp"

namespace pgwhet::db {
namespace {

using std::chrono::milliseconds;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

constexpr Oid kInt4 = 23;
constexpr Oid kVarchar = 1043;

class SessionTest : public testing::Test {
 protected:
  test::Database database_{R"(
    CREATE TABLE t (id int PRIMARY KEY, name varchar(9));
    INSERT INTO t SELECT n, n FROM generate_series(1, 1000) n;
    ANALYZE t;
    CREATE SCHEMA app)"};
  Session session_{database_.as_reader()};
};

TEST_F(SessionTest, DescribesTheServer) {
  const Session session(
      database_.as_superuser(),
      {.role = "reader",
       .settings = {{"search_path", "app, missing"}, {"work_mem", "8MB"}, {"timezone", "Asia/Tokyo"}}});
  const ServerInfo& server = session.server();
  EXPECT_EQ(server.database, database_.name());
  EXPECT_EQ(server.role, "reader");
  EXPECT_EQ(server.version_number, database_.admin().query("SHOW server_version_num").integer(0, 0));
  EXPECT_FALSE(server.is_superuser);
  EXPECT_FALSE(server.is_standby);
  EXPECT_THAT(server.search_path, ElementsAre("pg_catalog", "app"));
  EXPECT_THAT(server.parser_settings, Contains(Pair("TimeZone", "Asia/Tokyo")));
  EXPECT_THAT(server.planner_settings, Contains(Pair("work_mem", "8MB")));
  EXPECT_THAT(server.planner_settings, Contains(Pair("enable_nestloop", "on")));
}

TEST_F(SessionTest, RefusesABadRoleOrSetting) {
  EXPECT_THROW(Session(database_.as_reader(), {.role = "postgres"}), ServerError);
  EXPECT_THROW(Session(database_.as_reader(), {.settings = {{"work_mem", "lots"}}}), ServerError);
  EXPECT_THROW(Session(database_.as_reader(), {.settings = {{"x'; SELECT", "1"}}}), ServerError);
}

TEST_F(SessionTest, RunsAndCountsRows) {
  const auto run =
      session_.run({.sql = unchecked("SELECT * FROM t WHERE id > $1; -- end"), .parameters = {"100"}}, kAmple);
  EXPECT_EQ(run.outcome, Outcome::Finished);
  EXPECT_EQ(run.rows, 900);
  EXPECT_GT(run.elapsed, Milliseconds());
}

TEST_F(SessionTest, AStatementsOwnErrorIsAFailure) {
  const auto run = try_sql(session_, "SELECT 1 / (id - 900) FROM t");
  EXPECT_EQ(run.outcome, Outcome::Failed);
  EXPECT_EQ(run.sqlstate, "22012");
  EXPECT_EQ(try_sql(session_, "SELECT $1::int").outcome, Outcome::Failed);
  EXPECT_EQ(value_of(session_, "SELECT 1"), "1");
}

TEST_F(SessionTest, TimeInTheSinkIsNotElapsed) {
  constexpr milliseconds kPause(100);
  const auto start = std::chrono::steady_clock::now();
  const auto run =
      session_.run({.sql = unchecked("SELECT 1")}, kAmple, [&](const Rows&) { std::this_thread::sleep_for(kPause); });
  EXPECT_LE(run.elapsed + kPause, std::chrono::steady_clock::now() - start);
}

TEST_F(SessionTest, ASinksExceptionStopsTheStatementAndPassesThrough) {
  const CheckedSql endless = unchecked("SELECT generate_series(1, 1e15::bigint)");
  EXPECT_THROW(session_.run({.sql = endless}, kAmple, [](const Rows&) { throw ConnectionError("the sink's own"); }),
               ConnectionError);
  EXPECT_EQ(value_of(session_, "SELECT 1"), "1");
}

TEST_F(SessionTest, FloatsAreExactWhateverTheDatabaseSays) {
  database_.admin().execute("ALTER DATABASE " + database_.name() + " SET extra_float_digits = -5");
  Session session(database_.as_superuser());
  EXPECT_EQ(value_of(session, "SELECT 0.1::float8 + 0.2"), "0.30000000000000004");
}

TEST_F(SessionTest, Describes) {
  const Description description = session_.describe(unchecked("SELECT name FROM t WHERE id = $1"));
  EXPECT_THAT(description.columns, ElementsAre(ResultColumn{"name", kVarchar, 13}));
  EXPECT_THAT(description.parameter_types, ElementsAre(kInt4));
}

TEST_F(SessionTest, ErrorPositionsAreTheStatementsOwn) {
  for (const auto& [text, position] : std::map<std::string, int>{
           {"SELECT 'é', nothing", 13}, {"/*+ SeqScan(t) */ SELECT nothing", 26}, {"SELECT 'é' +", 13}}) {
    const auto at_position = testing::Throws<ServerError>(testing::Field(&ServerError::position, position));
    const CheckedSql sql = unchecked(text);
    EXPECT_THAT([&] { session_.describe(sql); }, at_position) << text;
    EXPECT_THAT([&] { session_.explain({.sql = sql}); }, at_position) << text;
  }
}

TEST_F(SessionTest, StatementsAreTaggedAndAHintStaysFirst) {
  EXPECT_EQ(value_of(session_, "SHOW application_name"), kApplicationName);
  EXPECT_THAT(value_of(session_, "SELECT current_query()"), testing::StartsWith(kStatementTag));
  const std::string hinted = "/*+ SeqScan(t) */ SELECT current_query()";
  EXPECT_THAT(value_of(session_, hinted), AllOf(testing::StartsWith(hinted), HasSubstr(kStatementTag)));
}

TEST_F(SessionTest, CatalogQueriesSeeOnlyTheCatalog) {
  EXPECT_THAT(session_.read_catalog("SELECT current_schemas(true)").array(0, 0), ElementsAre("pg_catalog"));
  EXPECT_THAT([&] { session_.read_catalog("SELECT * FROM t"); }, throws_state("42P01"));
  EXPECT_EQ(value_of(session_, "SELECT count(*) FROM t"), "1000");
}

TEST_F(SessionTest, ExplainsUnderTheRequestsSettings) {
  const CheckedSql sql = unchecked("SELECT * FROM t WHERE id = $1");
  const Plan usual = session_.explain({.sql = sql, .parameters = {"5"}});
  EXPECT_EQ(usual.root.index, "t_pkey");
  EXPECT_EQ(usual.root.relation, "t");
  const auto signature = [&](const Settings& settings) {
    return session_.explain({.sql = sql, .settings = settings, .parameters = {"5"}}).signature;
  };
  EXPECT_NE(signature({{"enable_indexscan", "off"}}), usual.signature);
  EXPECT_EQ(signature({{"random_page_cost", "3"}, {"enable_hashjoin", "off"}}), usual.signature);
  EXPECT_NE(session_.explain({.sql = sql, .parameters = {"6"}}).signature, usual.signature);
}

TEST_F(SessionTest, ExplainsWithoutValues) {
  const CheckedSql sql = unchecked("SELECT $2::text FROM t WHERE id = $1");
  const Plan plan = session_.explain({.sql = sql});
  if (session_.server().version_number >= 160000) {
    EXPECT_THAT(plan.signature, HasSubstr("id = $1"));
    EXPECT_EQ(session_.explain({.sql = sql, .parameters = {"1", "a"}, .generic_plan = true}).signature, plan.signature);
  } else {
    EXPECT_EQ(plan.root.type, "Result");
  }
  EXPECT_EQ(session_.explain({.sql = unchecked("SELECT '$1'")}).root.type, "Result");
}

TEST_F(SessionTest, AGenericPlanDoesNotSeeTheValues) {
  // A custom plan folds the division, which a generic one never reaches.
  const CheckedSql sql = unchecked("SELECT CASE WHEN id < 0 THEN 1 / $1::int END FROM t");
  EXPECT_EQ(session_.run({.sql = sql, .parameters = {"0"}}, kAmple).outcome, Outcome::Failed);
  EXPECT_EQ(session_.run({.sql = sql, .parameters = {"0"}, .generic_plan = true}, kAmple).outcome, Outcome::Finished);
}

TEST_F(SessionTest, ASnapshotOutlastsErrorsTimeOutsAndSettings) {
  {
    const Session::Snapshot snapshot(session_);
    const std::string now = value_of(session_, "SELECT now()");
    database_.admin().execute("DELETE FROM t");
    EXPECT_EQ(try_sql(session_, kEndless, milliseconds(20), {{"enable_sort", "off"}}).outcome, Outcome::TimedOut);
    EXPECT_EQ(try_sql(session_, "SELECT 1 / 0").outcome, Outcome::Failed);
    EXPECT_EQ(try_sql(session_, "SELECT 1", kAmple, {{"enable_sort", "perhaps"}}).outcome, Outcome::Failed);
    for (int i = 0; i < 50; ++i) {
      EXPECT_NE(try_sql(session_, "SELECT 1", milliseconds(1)).outcome, Outcome::Failed);
    }
    EXPECT_THROW(session_.read_catalog("SELECT nothing"), ServerError);
    EXPECT_EQ(session_.read_catalog("SELECT 1").size(), 1);
    EXPECT_EQ(session_.describe(unchecked("TABLE t")).columns.size(), 2);
    EXPECT_EQ(session_.explain({.sql = unchecked("TABLE t")}).root.type, "Seq Scan");
    {
      const Session::Snapshot inner(session_);
    }
    EXPECT_EQ(value_of(session_, "SHOW enable_sort"), "on");
    EXPECT_EQ(value_of(session_, "SELECT count(*) FROM t"), "1000");
    EXPECT_EQ(value_of(session_, "SELECT now()"), now);
  }
  EXPECT_EQ(value_of(session_, "SELECT count(*) FROM t"), "0");
}

TEST_F(SessionTest, TheServerEndsASnapshotAtTwiceTheTimeout) {
  Session session(database_.as_reader(), {.timeout = milliseconds(200)});
  {
    const Session::Snapshot snapshot(session);
    EXPECT_TRUE(eventually([&] { return count_backends(database_.admin(), "state = 'idle in transaction'") == 0; }));
    EXPECT_EQ(try_sql(session, "SELECT 1").outcome, Outcome::NoVerdict);
    EXPECT_EQ(session.read_catalog("SELECT 1").size(), 1);
    EXPECT_EQ(try_sql(session, "SELECT 1").outcome, Outcome::NoVerdict);
  }
  EXPECT_EQ(try_sql(session, kEndless).outcome, Outcome::TimedOut);
}

TEST_F(SessionTest, ARunThatTheSnapshotsEndCutsShortHasNoVerdict) {
  Session session(database_.as_reader(), {.timeout = milliseconds(200)});
  const Session::Snapshot snapshot(session);
  std::this_thread::sleep_for(milliseconds(250));
  EXPECT_EQ(try_sql(session, kEndless).outcome, Outcome::NoVerdict);
}

std::int64_t resident_kilobytes() {
  std::int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE) / 1024;
}

TEST_F(SessionTest, TenMillionRowsTakeConstantMemory) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer holds on to freed memory";
#endif
  constexpr std::int64_t kRows = 10'000'000;
  const std::int64_t before = resident_kilobytes();
  std::int64_t peak = before;
  std::int64_t sum = 0;
  const auto run =
      session_.run({.sql = unchecked("SELECT generate_series(1, 10000000)")}, kAmple, [&](const Rows& rows) {
        for (int row = 0; row < rows.size(); ++row) {
          sum += rows.integer(row, 0);
        }
        peak = std::max(peak, resident_kilobytes());
      });
  EXPECT_EQ(run.rows, kRows);
  EXPECT_EQ(sum, kRows * (kRows + 1) / 2);
  EXPECT_LT(peak - before, 16 * 1024);
}

}  // namespace
}  // namespace pgwhet::db
