// The session's own guards, tried with statements that the safety check would never let through.

#include "db/interrupt.hpp"
#include "session_fixture.hpp"

namespace pgwhet::db {
namespace {

using std::chrono::milliseconds;
using testing::Contains;
using testing::HasSubstr;

constexpr const char* kSchema = R"(
  CREATE TABLE t (id int);
  INSERT INTO t VALUES (1), (2), (3);
  CREATE SEQUENCE s;
  -- So that it is the guards that refuse, and not missing rights.
  GRANT ALL ON t, s TO PUBLIC;
  GRANT ALL ON SCHEMA public TO PUBLIC;
  CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'DELETE FROM t';
  CREATE FUNCTION slow_to_plan() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); RETURN 1; END';
  CREATE FUNCTION take_locks(fail bool) RETURNS int STABLE LANGUAGE plpgsql AS $$
    BEGIN
      PERFORM pg_advisory_lock(-7), pg_advisory_lock(-7), pg_advisory_lock_shared(8), pg_advisory_lock(-1, 2),
              pg_advisory_lock_shared(3, -4);
      RETURN 1 / (NOT fail)::int;
    END $$;
  CREATE FUNCTION catch_cancels(times int) RETURNS int STABLE LANGUAGE plpgsql AS $$
    BEGIN
      FOR i IN 1..times LOOP
        BEGIN PERFORM pg_sleep(600); EXCEPTION WHEN query_canceled THEN NULL; END;
      END LOOP;
      RETURN 0;
    END $$)";

class Safety : public testing::TestWithParam<std::string> {
 protected:
  ConnectionOptions connection() {
    return GetParam() == "superuser" ? database_.as_superuser() : database_.as_reader();
  }
  Connection& admin() { return database_.admin(); }
  std::int64_t count(const std::string& from) { return admin().query("SELECT count(*) FROM " + from).integer(0, 0); }
  std::int64_t sleepers() { return count_backends(admin(), "wait_event = 'PgSleep'"); }

  std::jthread signal_sleeper(const std::string& function) {
    return once_asleep(admin(), [this, function] {
      admin().execute("SELECT " + function + "(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
    });
  }

  void TearDown() override {
    EXPECT_EQ(count("t"), 3);
    EXPECT_EQ(count("s WHERE is_called"), 0);
    EXPECT_EQ(count("pg_class WHERE relname = 'made'"), 0);
    EXPECT_TRUE(eventually([&] {
      return count_backends(admin(), "application_name = 'pgwhet' AND state <> 'idle' AND pid <> pg_backend_pid()") ==
             0;
    }));
  }

  test::Database database_{kSchema};
  Session session_{connection()};
};

INSTANTIATE_TEST_SUITE_P(As, Safety, testing::Values("superuser", "reader"),
                         [](const auto& role) { return role.param; });

TEST_P(Safety, ASecondStatementIsRefused) {
  const CheckedSql sql = unchecked("SELECT 1; COMMIT; DELETE FROM t");
  EXPECT_EQ(session_.run({.sql = sql}, kAmple).sqlstate, "42601");
  EXPECT_THROW(session_.describe(sql), ServerError);
  EXPECT_THROW(session_.explain({.sql = sql}), ServerError);
  EXPECT_THROW(session_.explain(
                   {.sql = unchecked("SELECT $1; COMMIT; DELETE FROM t"), .parameters = {"1"}, .generic_plan = true}),
               ServerError);
  EXPECT_THROW(session_.read_catalog("SELECT 1; COMMIT; DELETE FROM public.t"), ServerError);
}

TEST_P(Safety, WritesAreRefused) {
  for (const char* sql : {"DELETE FROM t", "WITH d AS (DELETE FROM t RETURNING id) TABLE d",
                          "SELECT * FROM t FOR UPDATE", "SELECT nextval('s')", "SELECT wipe()", "SELECT 1 INTO made"}) {
    EXPECT_EQ(try_sql(session_, sql).sqlstate, "25006") << sql;
  }
}

TEST_P(Safety, WhatReadOnlyAllowsIsRolledBack) {
  EXPECT_EQ(try_sql(session_, "SET TRANSACTION READ WRITE").outcome, Outcome::Failed);
  try_sql(session_, "EXPLAIN ANALYZE SELECT 1 INTO made");
  try_sql(session_, "SELECT set_config('transaction_read_only', NULL, true), wipe()");
  EXPECT_EQ(try_sql(session_, "LOCK TABLE t").outcome, Outcome::Finished);
  EXPECT_EQ(count("pg_locks WHERE relation = 't'::regclass"), 0);
}

TEST_P(Safety, EndingTheTransactionOpensNothingUp) {
  const Session::Snapshot snapshot(session_);
  try_sql(session_, "COMMIT");
  EXPECT_EQ(try_sql(session_, "DELETE FROM t").outcome, Outcome::NoVerdict);
}

TEST_P(Safety, NoSettingOutlivesItsStatement) {
  try_sql(session_, "SELECT set_config('work_mem', '1GB', false)", kAmple, {{"enable_sort", "off"}});
  EXPECT_EQ(value_of(session_, "SELECT current_setting('work_mem') || current_setting('enable_sort')"), "4MBon");
  EXPECT_EQ(value_of(session_, "SELECT count(*) FROM pg_prepared_statements"), "0");

  // Behind a pooler, this client gets the same backend.
  Session tuner(connection(), {.role = "reader", .settings = {{"work_mem", "9MB"}}});
  try_sql(tuner, "SELECT 1");
  EXPECT_EQ(Connection(connection())
                .query("SELECT count(*) FROM pg_settings WHERE source = 'session' AND name NOT IN "
                       "('application_name', 'client_encoding') AND name NOT LIKE 'transaction%'")
                .text(0, 0),
            "0");
}

TEST_P(Safety, AdvisoryLocksAreReleased) {
  const std::string held = "pg_locks WHERE locktype = 'advisory'";
  EXPECT_EQ(try_sql(session_, "SELECT take_locks(false)").outcome, Outcome::Finished);
  EXPECT_EQ(count(held), 0);
  EXPECT_EQ(try_sql(session_, "SELECT take_locks(true)").outcome, Outcome::Failed);
  EXPECT_EQ(count(held), 0);
  const Session::Snapshot snapshot(session_);
  EXPECT_EQ(try_sql(session_, "SELECT take_locks(false), pg_sleep(600)", milliseconds(50)).outcome, Outcome::TimedOut);
  EXPECT_EQ(count(held), 0);
}

TEST_P(Safety, AnotherClientsAdvisoryLockIsLeftAlone) {
  Connection other(connection());  // Behind a pooler, on the same backend.
  other.execute("SELECT pg_advisory_lock(42)");
  EXPECT_EQ(try_sql(session_, "SELECT take_locks(false)").outcome, Outcome::Finished);
  EXPECT_EQ(admin().query("SELECT array_agg(objid) FROM pg_locks WHERE locktype = 'advisory'").text(0, 0), "{42}");
}

TEST_P(Safety, ExplainHasATimeLimitToo) {
  Session session(connection(), {.timeout = milliseconds(50)});
  EXPECT_THAT([&] { session.explain({.sql = unchecked("SELECT slow_to_plan()")}); }, throws_state("57014"));
  EXPECT_THAT(
      [&] {
        session.explain({.sql = unchecked("SELECT slow_to_plan() + $1"), .parameters = {"1"}, .generic_plan = true});
      },
      throws_state("57014"));
}

TEST_P(Safety, NoTransactionStaysOpenToBlockDdl) {
  session_.explain({.sql = unchecked("TABLE t")});
  session_.describe(unchecked("TABLE t"));
  try_sql(session_, "TABLE t");
  EXPECT_EQ(count_backends(admin(), "state LIKE 'idle in%'"), 0);
  const Session::Snapshot snapshot(session_);
  try_sql(session_, "TABLE t");
  admin().execute("BEGIN; LOCK TABLE t NOWAIT; COMMIT");
}

TEST_P(Safety, EveryTimeLimitIsSet) {
  for (const std::string name : {"statement_timeout", "lock_timeout", "idle_in_transaction_session_timeout"}) {
    EXPECT_THAT(value_of(session_, "SHOW " + name), testing::MatchesRegex("[1-9].*")) << name;
  }
}

TEST_P(Safety, AnyLimitStopsAStatement) {
  for (const double limit : {-1.0, 0.0, 0.2, 30.0}) {
    EXPECT_EQ(try_sql(session_, kEndless, Milliseconds(limit)).outcome, Outcome::TimedOut) << limit;
  }
  Session unlimited(connection(), {.timeout = Milliseconds::max()});
  const Session::Snapshot snapshot(unlimited);
  EXPECT_EQ(try_sql(unlimited, "SELECT 1", Milliseconds::max()).outcome, Outcome::Finished);
}

TEST_P(Safety, AStatementCannotEscapeItsLimit) {
  for (const char* sql : {"SELECT set_config('statement_timeout', '0', true), pg_sleep(600)", "SELECT catch_cancels(1)",
                          "SELECT catch_cancels(2)"}) {
    EXPECT_EQ(try_sql(session_, sql, milliseconds(50)).outcome, Outcome::TimedOut) << sql;
    EXPECT_EQ(sleepers(), 0);
  }
}

TEST_P(Safety, AStatementThatCatchesEveryCancelLosesItsConnection) {
  Session session(connection(), {.timeout = milliseconds(100)});
  EXPECT_EQ(try_sql(session, "SELECT catch_cancels(1000000)").outcome, Outcome::NoVerdict);
  EXPECT_TRUE(eventually([&] { return sleepers() == 0; }));
  EXPECT_EQ(session.read_catalog("SELECT 1").size(), 1);
}

TEST_P(Safety, ALockIsNoVerdict) {
  admin().execute("BEGIN; LOCK TABLE t");
  const auto run = try_sql(session_, "TABLE t", milliseconds(600));
  admin().execute("ROLLBACK");
  EXPECT_EQ(run.outcome, Outcome::NoVerdict);
  EXPECT_EQ(run.sqlstate, "55P03");
}

TEST_P(Safety, AnOperatorsCancelIsNoVerdict) {
  const std::jthread dba = signal_sleeper("pg_cancel_backend");
  EXPECT_EQ(try_sql(session_, kEndless).outcome, Outcome::NoVerdict);
}

TEST_P(Safety, AKilledBackendIsNoVerdictAndTheSessionGoesOn) {
  const std::jthread dba = signal_sleeper("pg_terminate_backend");
  EXPECT_EQ(try_sql(session_, kEndless).outcome, Outcome::NoVerdict);
  EXPECT_EQ(value_of(session_, "SHOW transaction_read_only"), "on");
}

TEST_P(Safety, ASnapshotIsNotSilentlyReplaced) {
  {
    const Session::Snapshot snapshot(session_);
    admin().execute(
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE state = 'idle in transaction'");
    EXPECT_EQ(try_sql(session_, "TABLE t").outcome, Outcome::NoVerdict);
    EXPECT_EQ(session_.explain({.sql = unchecked("TABLE t")}).root.relation, "t");
    EXPECT_EQ(try_sql(session_, "TABLE t").outcome, Outcome::NoVerdict);
  }
  EXPECT_EQ(try_sql(session_, "TABLE t").outcome, Outcome::Finished);
}

TEST_P(Safety, AnInterruptCancelsAndCleansUp) {
  {
    const Session::Snapshot snapshot(session_);
    const std::jthread user = once_asleep(admin(), request_interrupt);
    EXPECT_THROW(try_sql(session_, "SELECT take_locks(false), pg_sleep(600)"), Interrupted);
    EXPECT_THROW(session_.read_catalog("SELECT 1"), Interrupted);
  }
  clear_interrupt();
  EXPECT_EQ(sleepers(), 0);
  EXPECT_EQ(count("pg_locks WHERE locktype = 'advisory'"), 0);
  EXPECT_EQ(value_of(session_, "SELECT 1"), "1");
}

TEST_P(Safety, WarnsOfWhatOnlyTheDbaCanSet) {
  EXPECT_THAT(session_.server().warnings, Contains(HasSubstr("temp_file_limit")));
  EXPECT_THAT(session_.server().warnings, Contains(HasSubstr("superuser")).Times(GetParam() == "superuser" ? 1 : 0));

  test::Database limited;
  limited.admin().execute("ALTER DATABASE " + limited.name() + " SET temp_file_limit = '64kB'");
  Session session(limited.as_reader());
  EXPECT_THAT(session.server().warnings, testing::IsEmpty());
  EXPECT_EQ(try_sql(session, "SELECT count(*) FROM generate_series(1, 1000000)").outcome, Outcome::Failed);
}

TEST_P(Safety, ARequestMaySetOnlyThePlanner) {
  const std::vector<Settings> refused = {{{"statement_timeout", "0"}},
                                         {{"Transaction_Read_Only", "off"}},
                                         {{"role", "postgres"}},
                                         {{"search_path", "x"}},
                                         {{"work_mem", "5MB"}},
                                         {{"WORK_MEM", "0x100000"}},
                                         {{"work_mem", "1e6"}},
                                         {{"hash_mem_multiplier", "9"}},
                                         {{"max_parallel_workers_per_gather", "3"}},
                                         {{"enable_x.y", "on"}},
                                         {{"jit_dump_bitcode", "on"}}};
  for (const Settings& settings : refused) {
    EXPECT_EQ(try_sql(session_, "SELECT 1", kAmple, settings).sqlstate, "55P02") << settings.begin()->first;
    EXPECT_THROW(session_.explain({.sql = unchecked("SELECT 1"), .settings = settings}), ServerError);
  }
  const Settings less = {{"work_mem", "64kB"}, {"max_parallel_workers_per_gather", "0"}, {"jit", "off"}};
  EXPECT_EQ(value_of(session_, {.sql = unchecked("SHOW work_mem"), .settings = less}), "64kB");
}

TEST_P(Safety, AUsersSettingCannotSwitchOffAGuard) {
  for (const auto& [name, value] : Settings{{"Statement_Timeout", "0"},
                                            {"lock_timeout", "0"},
                                            {"temp_file_limit", "-1"},
                                            {"transaction_read_only", "off"},
                                            {"extra_float_digits", "0"},
                                            {"idle_in_transaction_session_timeout", "0"},
                                            {"application_name", "app"}}) {
    const SessionOptions options{.settings = {{name, value}}};
    EXPECT_THAT([&] { const Session session(connection(), options); }, throws_state("55P02")) << name;
  }
}

}  // namespace
}  // namespace pgwhet::db
