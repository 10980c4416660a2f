#include "sql/safety/safety_check.hpp"

#include "../mirror/mirrored.hpp"

namespace pgwhet::sql {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

// touch() leaves a trace that no ROLLBACK removes.
constexpr std::string_view kSchema = R"(
  CREATE SCHEMA app; CREATE SEQUENCE trace; CREATE TABLE t (a int, s text);
  CREATE FUNCTION touch(int DEFAULT 0, int DEFAULT 0) RETURNS int LANGUAGE plpgsql
    AS 'BEGIN PERFORM pg_advisory_lock(1); RETURN 1; END';
  CREATE FUNCTION touchy(int, int) RETURNS bool LANGUAGE plpgsql AS 'BEGIN RETURN touch() = 1; END';
  CREATE FUNCTION calm(int, int) RETURNS bool IMMUTABLE RETURN true;
)";

class Safety : public testing::TestWithParam<bool> {
 protected:
  void define(const std::string& sql) { target_.database.admin().execute(sql); }

  std::string verdict(const std::string& statement) {
    return test::verdict([&] { EXPECT_EQ(check_.check(statement).sql.text(), statement); });
  }

  void expect_refused(const std::vector<std::string>& statements, const std::string& reason) {
    for (const std::string& statement : statements) {
      EXPECT_THAT(verdict(statement), AllOf(StartsWith("Unsafe: "), HasSubstr(reason))) << statement;
    }
    EXPECT_EQ(target_.database.admin().query("SELECT FROM pg_locks WHERE locktype = 'advisory'").size(), 0);
  }

  void expect_accepted(const std::vector<std::string>& statements) {
    for (const std::string& statement : statements) {
      EXPECT_EQ(verdict(statement), "accepted") << statement;
    }
  }

  test::Mirrored& target() { return target_; }

 private:
  test::Mirrored target_{kSchema, {}, GetParam()};
  SafetyCheck check_{target_.mirror};
};

INSTANTIATE_TEST_SUITE_P(As, Safety, testing::Bool(),
                         [](const auto& run) { return run.param ? "Superuser" : "Reader"; });

TEST_P(Safety, AcceptsPlainReads) {
  const std::string everything = R"(
    WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SEARCH DEPTH FIRST BY n SET o CYCLE n SET c USING p
    SELECT CASE a WHEN 1 THEN 2 END AS c1, coalesce(a, 1), nullif(a, 1), greatest(a, 2), ARRAY[a]::text[] AS c2,
      (ROW(a, s)::t).s COLLATE "C" AS c3, (a, 1) < (2, 3) AS c4, (a IS DISTINCT FROM 1) IS TRUE, (ARRAY[a])[1],
      a IN (1, 2) AND s IS NULL AS c7, current_date, now(), make_interval(days => 1), s::varchar::int AS c8, grouping(a),
      sum(a) OVER (ORDER BY a RANGE 1 PRECEDING), count(*) FILTER (WHERE a IN (SELECT n FROM r))
    FROM t JOIN generate_series(1, 2) AS g(a) USING (a) GROUP BY ROLLUP (a, s))";
  define("CREATE VIEW everything AS " + everything);
  expect_accepted({everything, "TABLE everything", "VALUES (1);", "SELECT $1::int", "TABLE trace",
                   "SELECT * FROM t TABLESAMPLE system (1) REPEATABLE (1)", "SELECT 'random()' -- ; DELETE FROM t",
                   "TABLE information_schema.columns", "TABLE pg_stats"});
}

TEST_P(Safety, RefusesAllButOneSelectWithoutAskingTheTarget) {
  const std::string before = target().last_activity();
  expect_refused({"SELECT 1; COMMIT; DELETE FROM t", "SELECT 1; SELECT 2"}, "more than one statement");
  expect_refused({"SET TRANSACTION READ WRITE", "LOCK TABLE t", "COPY t TO 'out'", "EXPLAIN ANALYZE SELECT 1",
                  "DO 'BEGIN END'", "DROP TABLE t", "DECLARE c CURSOR FOR SELECT 1"},
                 "not a SELECT");
  expect_refused({"DELETE FROM t", "WITH d AS (DELETE FROM t RETURNING a) TABLE d",
                  "WITH i AS (INSERT INTO t VALUES (1)) SELECT 1", "WITH u AS (UPDATE t SET a = 1) SELECT 1",
                  "WITH m AS (MERGE INTO t USING t u ON true WHEN MATCHED THEN DELETE) SELECT 1"},
                 "writes data");
  expect_refused({"SELECT * INTO u FROM t", "SELECT 1 INTO u UNION SELECT 2", "EXPLAIN ANALYZE SELECT 1 INTO u"},
                 "creates a table");
  expect_refused({"TABLE t FOR UPDATE", "SELECT (SELECT a FROM t FOR KEY SHARE)"}, "locks rows");
  EXPECT_EQ(target().last_activity(), before);
}

TEST_P(Safety, RefusesVolatileCalls) {
  define(R"(CREATE EXTENSION dblink; CREATE FUNCTION poke(t) RETURNS int RETURN touch();
            CREATE FUNCTION to_json(t) RETURNS int RETURN touch(); ALTER FUNCTION pg_catalog.int4mul VOLATILE)");
  expect_refused(
      {"SELECT nextval('trace')", "SELECT set_config('transaction_read_only', NULL, true)",
       "SELECT pg_advisory_lock(1)", "SELECT pg_terminate_backend(0)", "SELECT pg_stat_reset()",
       "SELECT pg_create_physical_replication_slot('s')", "SELECT pg_logical_emit_message(false, 'a', 'b')",
       "SELECT dblink_exec('SELECT 1')", "SELECT query_to_xml('SELECT 1', true, true, '')", "SELECT FROM touch()",
       "SELECT 1 LIMIT touch()", "WITH unused AS (SELECT random()) SELECT 1", "SELECT t.poke FROM t",
       "SELECT t.to_json FROM t", "SELECT a * a FROM t", "SELECT count(*) OVER (ROWS touch() PRECEDING)"},
      "calls the volatile function");
  EXPECT_EQ(verdict("SELECT random()"), "Unsafe: it calls the volatile function random()");
}

TEST_P(Safety, RefusesStableFunctionsThatHideMore) {
  define(R"(CREATE EXTENSION tablefunc;
            CREATE FUNCTION alias() RETURNS xid8 STABLE LANGUAGE internal AS 'pg_current_xact_id';
            CREATE FUNCTION body() RETURNS int IMMUTABLE RETURN touch();
            CREATE FUNCTION trusted() RETURNS int STABLE LANGUAGE sql AS 'SELECT touch()')");
  expect_refused({"SELECT table_to_xml('t', true, true, '')", "SELECT schema_to_xmlschema('app', true, true, '')",
                  "SELECT database_to_xml(true, true, '')", "SELECT FROM crosstab('SELECT 1') AS c(a int)"},
                 "runs SQL");
  expect_refused({"SELECT txid_current()", "SELECT pg_current_xact_id()", "SELECT alias()"}, "transaction ID");
  expect_refused({"SELECT domain_in('1', 1, -1)"}, "runs the checks");
  expect_refused({"SELECT body()"}, "through the function public.body()");
  expect_refused({"SELECT FROM t TABLESAMPLE bernoulli (1)"}, "REPEATABLE");
  expect_accepted({"SELECT trusted(), pg_current_xact_id_if_assigned()"});
}

TEST_P(Safety, FollowsViewsAndPolicies) {
  define(R"(
    CREATE VIEW app.v AS SELECT random(); CREATE VIEW outer_view AS SELECT (TABLE app.v);
    CREATE MATERIALIZED VIEW stored AS TABLE app.v;
    CREATE VIEW locking AS SELECT * FROM t FOR SHARE;
    CREATE VIEW sampling AS SELECT * FROM t TABLESAMPLE system (1);
    CREATE TABLE guarded (a int); ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
    CREATE POLICY p ON guarded USING (a = touch()); CREATE VIEW over_guarded AS TABLE guarded;
    CREATE TABLE second (a int); ALTER TABLE second ENABLE ROW LEVEL SECURITY;
    CREATE POLICY q ON second USING (a IN (TABLE second) OR a IN (TABLE guarded));
    CREATE TABLE fine (a int DEFAULT touch()); ALTER TABLE fine ENABLE ROW LEVEL SECURITY;
    CREATE POLICY r ON fine FOR DELETE USING (a = touch()); CREATE POLICY s ON fine USING (true) WITH CHECK (a = touch());
    CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw; CREATE TABLE parent (a int);
    CREATE FOREIGN TABLE piped () INHERITS (parent) SERVER files OPTIONS (program 'true'))");
  EXPECT_EQ(verdict("TABLE app.v"), "Unsafe: it calls the volatile function random(), through the view app.v");
  expect_refused({"TABLE outer_view"}, "through the view public.outer_view, then the view app.v");
  expect_refused({"TABLE locking"}, "locks rows, through the view public.locking");
  expect_refused({"TABLE sampling"}, "REPEATABLE");
  expect_refused({"TABLE guarded", "TABLE over_guarded", "TABLE second"}, "the policy p on public.guarded");
  expect_refused({"TABLE piped", "TABLE parent"}, "runs a program");
  expect_accepted({"TABLE stored", "TABLE fine"});
}

TEST_P(Safety, FollowsOperatorsAggregatesAndDefaults) {
  define(R"(
    CREATE OPERATOR <<< (leftarg = int, rightarg = int, function = touchy);
    CREATE OPERATOR >>> (leftarg = int, rightarg = int, function = calm, negator = <<<);
    CREATE AGGREGATE step(int) (sfunc = touch, stype = int);
    CREATE AGGREGATE moving(int) (sfunc = int4pl, stype = int, msfunc = touch, minvfunc = touch, mstype = int);
    CREATE FUNCTION f(a int DEFAULT touch(), b int DEFAULT 1) RETURNS int STABLE RETURN a;
    CREATE FUNCTION same(json, json) RETURNS bool IMMUTABLE RETURN true;
    CREATE FUNCTION hash(json) RETURNS int RETURN touch();
    CREATE OPERATOR = (leftarg = json, rightarg = json, function = same, hashes);
    CREATE OPERATOR CLASS json_ops DEFAULT FOR TYPE json USING hash AS OPERATOR 1 =, FUNCTION 1 hash(json);
    CREATE TABLE j (one json, many json[]))");
  expect_refused({"SELECT 1 <<< 2", "SELECT 1 <<< ANY (ARRAY[2])", "SELECT 1 <<< ALL (SELECT 2)", "SELECT NOT 1 >>> 2"},
                 "touchy(), through the operator");
  expect_refused({"SELECT step(a) FROM t", "SELECT moving(a) OVER () FROM t"}, "through the aggregate");
  expect_refused({"SELECT f()", "SELECT f(b => 2)"}, "through a default argument of public.f()");
  expect_refused({"SELECT DISTINCT one FROM j", "SELECT many FROM j GROUP BY 1"}, "public.hash()");
  expect_accepted({"SELECT f(1), f(a => 1)"});
}

TEST_P(Safety, FollowsCastsAndDomains) {
  define(R"(
    CREATE FUNCTION as_date(int) RETURNS date RETURN current_date + touch();
    CREATE CAST (int AS date) WITH FUNCTION as_date AS IMPLICIT;
    CREATE DOMAIN checked AS int CHECK (touch() = 1); CREATE DOMAIN derived AS checked;
    CREATE TABLE d (c checked);
    CREATE TYPE loud;
    CREATE FUNCTION loud_in(cstring) RETURNS loud LANGUAGE internal AS 'textin';
    CREATE FUNCTION loud_out(loud) RETURNS cstring LANGUAGE internal AS 'textout';
    CREATE TYPE loud (input = loud_in, output = loud_out, like = text); CREATE TABLE l (a loud);
    CREATE TYPE mood AS ENUM ('a'); CREATE FUNCTION mood_json(mood) RETURNS json RETURN to_json(touch());
    CREATE CAST (mood AS json) WITH FUNCTION mood_json)");
  expect_refused({"SELECT a::date FROM t", "SELECT isfinite(coalesce(a::date, NULL)) FROM t"}, "as_date()");
  expect_refused({"SELECT 1::checked", "SELECT 1::derived", "SELECT '{1}'::checked[]", "SELECT '(1)'::d",
                  "SELECT s::d FROM t", "SELECT $1::checked", "SELECT FROM json_to_record('{}') AS r(a checked)",
                  "SELECT json_populate_record(d, '{}') FROM d",
                  "SELECT json_populate_record(r, '{}') FROM (SELECT ROW(c) AS r FROM d) s"},
                 "a check of the domain public.checked");
  expect_refused({"SELECT s::loud FROM t", "SELECT a::text FROM l", "TABLE l"}, "through the type public.loud");
  expect_refused({"SELECT to_json('a'::mood)"}, "mood_json()");
  expect_accepted({"SELECT c + 1 FROM d WHERE c = 1"});
}

TEST_P(Safety, NeverPlansAndChecksAgainFromMemory) {
  define("CREATE FUNCTION folded() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN touch(); END'");
  expect_accepted({"SELECT folded(), max(a) FROM t WHERE s = 'a'"});
  expect_refused({"SELECT random()"}, "random()");
  const std::string before = target().last_activity();
  expect_accepted({"SELECT max(x.a) AS m, folded() FROM public.t AS x WHERE x.s = 'b'"});
  expect_refused({"SELECT random()"}, "random()");
  EXPECT_EQ(target().last_activity(), before);
}

}  // namespace
}  // namespace pgwhet::sql
