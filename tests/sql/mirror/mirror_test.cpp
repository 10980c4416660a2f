#include "sql/mirror/mirror.hpp"

#include <csignal>
#include <map>
#include <set>

#include "db/error.hpp"
#include "mirrored.hpp"

namespace pgwhet::sql {
namespace {

using db::ObjectKind;
using test::Mirrored;
using testing::HasSubstr;
using testing::StartsWith;

using Objects = std::set<std::pair<ObjectKind, db::Oid>>;

Objects objects_in(Node tree) {
  static const std::map<std::string, ObjectKind> kFields = {
      {"funcid", ObjectKind::Function}, {"aggfnoid", ObjectKind::Function},   {"winfnoid", ObjectKind::Function},
      {"opno", ObjectKind::Operator},   {"eqop", ObjectKind::Operator},       {"sortop", ObjectKind::Operator},
      {"vartype", ObjectKind::Type},    {"funcresulttype", ObjectKind::Type}, {"resulttype", ObjectKind::Type},
      {"consttype", ObjectKind::Type}};
  Objects objects;
  tree.for_each_struct([&](Node node) {
    for (const auto& [field, kind] : kFields) {
      if (node[field]) {
        objects.insert({kind, node[field].oid()});
      }
    }
  });
  return objects;
}

// The oracle is the tree that the target itself stores for a view of the query.
void expect_same_binding(Mirrored& target, const std::vector<std::string>& queries) {
  for (const std::string& query : queries) {
    SCOPED_TRACE(query);
    db::Connection& admin = target.database.admin();
    admin.execute("BEGIN; CREATE VIEW public.oracle AS " + query);
    const NodeTree expected(
        admin.query("SELECT ev_action FROM pg_rewrite WHERE ev_class = 'public.oracle'::regclass").string(0, 0));
    admin.execute("ROLLBACK");

    Objects actual;
    EXPECT_EQ(test::verdict([&] {
                for (const auto& [kind, oid] : objects_in(target.mirror.analyse(query).analysed.root())) {
                  actual.insert({kind, target.mirror.target_oid(kind, oid).value_or(0)});
                }
              }),
              "accepted");
    EXPECT_EQ(actual, objects_in(expected.root()));
  }
}

std::string verdict(Mirrored& target, const std::string& query) {
  return test::verdict([&] { target.mirror.analyse(query); });
}

std::string in_mirror(Mirrored& target, const std::string& query) {
  return target.mirror.connection().query(query).string(0, 0);
}

TEST(Mirror, BindsEveryKindOfRelation) {
  Mirrored target(R"(
    CREATE TABLE t (id int PRIMARY KEY, gone int, name varchar(10) COLLATE "C", price numeric(7,2)[]);
    ALTER TABLE t DROP gone;
    CREATE TABLE child (extra date) INHERITS (t);
    CREATE FUNCTION label(t) RETURNS text RETURN 'x';
    CREATE TABLE parted (k int, v text) PARTITION BY LIST (k);
    CREATE TABLE part PARTITION OF parted DEFAULT;
    CREATE VIEW v AS SELECT id, name FROM t GROUP BY id;
    CREATE VIEW odd AS SELECT ctid, xmin FROM t WHERE 'parted'::regclass IS NULL;
    CREATE MATERIALIZED VIEW m AS TABLE v;
    CREATE SEQUENCE s;
    CREATE TYPE pair AS (a int, b text);
    CREATE TABLE typed OF pair;
    CREATE FOREIGN DATA WRAPPER w; CREATE SERVER r FOREIGN DATA WRAPPER w; CREATE FOREIGN TABLE f (a int) SERVER r)");
  expect_same_binding(target, {"SELECT * FROM v", "SELECT id, name, price FROM t GROUP BY id", "TABLE m", "TABLE f",
                               "SELECT label(c), c.label AS again FROM child c", "SELECT v FROM parted", "TABLE part",
                               "SELECT last_value FROM s", "SELECT typed::pair FROM typed", "TABLE odd",
                               "WITH t AS (SELECT id + 1 AS n FROM t) SELECT n FROM t"});
  EXPECT_EQ(in_mirror(target, "SELECT relkind FROM pg_class WHERE relname = 'v'"), "v");
  EXPECT_THAT(verdict(target, "SELECT extra FROM child GROUP BY id"), HasSubstr("must appear in the GROUP BY"));
}

TEST(Mirror, BindsUsersTypes) {
  Mirrored target(R"(
    CREATE SCHEMA app;
    CREATE TYPE app.mood AS ENUM ('sad', 'it''s \ fine');
    CREATE DOMAIN app.code AS varchar(5) COLLATE "C" CHECK (VALUE <> '');
    CREATE TYPE app.pair AS (m app.mood, c app.code[]);
    CREATE DOMAIN app.pairs AS app.pair[];
    CREATE TYPE app.span AS RANGE (subtype = float8);
    CREATE COLLATION app.loose FROM "C"; -- Not every build has ICU.
    UPDATE pg_collation SET collisdeterministic = false WHERE collname = 'loose';
    CREATE TABLE t (m app.mood, p app.pairs, s app.span, n text COLLATE app.loose))");
  expect_same_binding(target,
                      {R"(SELECT m FROM t WHERE m > 'it''s \ fine' ORDER BY m)", "SELECT p[1].c[1] || 'x' AS c FROM t",
                       "SELECT s * app.span(1, 2) AS s, '{[1,2]}'::app.span_multirange AS r FROM t",
                       "SELECT app.code('a') AS c, 'a' COLLATE app.loose = n AS e FROM t"});
  EXPECT_EQ(in_mirror(target, "SELECT collisdeterministic FROM pg_collation WHERE collname = 'loose'"), "f");
  EXPECT_THAT(verdict(target, "SELECT 'glad'::app.mood"), StartsWith("Invalid: invalid input value for enum"));
}

TEST(Mirror, ChoosesAmongFunctionsAsTheTargetDoes) {
  Mirrored target(R"(
    CREATE TABLE t (v varchar, n int, j json);
    CREATE FUNCTION lower(varchar) RETURNS int STABLE STRICT RETURN 1;
    CREATE FUNCTION f(a int, b text DEFAULT 'x', OUT c int, OUT d date) LANGUAGE sql AS 'SELECT 1, NULL::date';
    CREATE FUNCTION f(VARIADIC a numeric[]) RETURNS SETOF text LANGUAGE sql AS 'SELECT NULL';
    CREATE FUNCTION pick(a anyelement DEFAULT 1.5) RETURNS anyelement LANGUAGE sql AS 'SELECT a';
    CREATE FUNCTION count(t) RETURNS date RETURN NULL::date;
    CREATE AGGREGATE total(int) (sfunc = int4pl, stype = int);
    CREATE AGGREGATE middle(float8 ORDER BY float8) (sfunc = ordered_set_transition, stype = internal,
                                                     finalfunc = percentile_cont_float8_final);
    CREATE FUNCTION place() RETURNS bigint WINDOW LANGUAGE internal AS 'window_row_number';
    CREATE FUNCTION glue(varchar, int) RETURNS bool RETURN true;
    CREATE OPERATOR = (leftarg = varchar, rightarg = int, function = glue);
    CREATE FUNCTION as_date(int) RETURNS date RETURN NULL::date;
    CREATE CAST (int AS date) WITH FUNCTION as_date AS IMPLICIT;
    CREATE FUNCTION same(json, json) RETURNS bool RETURN true;
    CREATE FUNCTION hash(json) RETURNS int RETURN 1;
    CREATE OPERATOR == (leftarg = json, rightarg = json, function = same, hashes);
    CREATE OPERATOR CLASS json_ops DEFAULT FOR TYPE json USING hash AS OPERATOR 1 ==, FUNCTION 1 hash(json))");
  expect_same_binding(target,
                      {"SELECT t.count FROM t", "SELECT lower(v) FROM t", "SELECT d FROM f(b => 'y', a => 1)",
                       "SELECT (f(1)).c, f(1.5, 2.5)", "SELECT pick()", "SELECT DISTINCT j FROM t",
                       "SELECT total(n), middle(0.5) WITHIN GROUP (ORDER BY n) FROM t", "SELECT place() OVER () FROM t",
                       "SELECT CASE v WHEN 1 THEN 2 END FROM t", "SELECT coalesce(n::date, current_date) FROM t"});
  EXPECT_EQ(
      in_mirror(target, "SELECT (provolatile, proisstrict) FROM pg_proc WHERE oid = 'lower(varchar)'::regprocedure"),
      "(s,t)");
  for (const char* query : {"SELECT lower('a'::varchar)", "SELECT total(n) FROM t"}) {
    EXPECT_THAT([&] { in_mirror(target, query); }, testing::Throws<db::ServerError>()) << query;
  }
}

// Dropping an extension but not its members leaves types that the mirror cannot install.
TEST(Mirror, BindsExtensionsForRealAndThroughStandIns) {
  for (const bool bundled : {true, false}) {
    Mirrored target(std::string("CREATE EXTENSION citext; CREATE EXTENSION hstore; CREATE EXTENSION ltree;"
                                "CREATE EXTENSION earthdistance CASCADE;"
                                "CREATE TABLE t (c citext PRIMARY KEY, h hstore, l ltree, b cube, s text);") +
                    (bundled ? "" : "UPDATE pg_extension SET extname = extname || '_x' WHERE extname <> 'plpgsql'"));
    expect_same_binding(
        target,
        {"SELECT c, s FROM t WHERE c = 'a' AND c LIKE s GROUP BY c ORDER BY c", "SELECT max(c), min(length(c)) FROM t",
         "SELECT h -> 'a' AS a, h::json, h ? s AS b FROM t", "SELECT DISTINCT l FROM t WHERE l ~ 'a.*' AND l <@ 'a.b'",
         R"(SELECT c COLLATE "C" AS c, ARRAY[c] AS a FROM t UNION SELECT 'a', NULL)",
         "SELECT b <-> ll_to_earth(1, 2) FROM t"});
    EXPECT_EQ(in_mirror(target, "SELECT count(*) FROM pg_extension"), bundled ? "6" : "1");
    EXPECT_THAT(verdict(target, "SELECT h['a'] FROM t"), StartsWith(bundled ? "accepted" : "Unsupported"));
  }
}

TEST(Mirror, KeepsTheModifiersOfAStandInType) {
  Mirrored target(R"(
    CREATE TYPE shape;
    CREATE FUNCTION shape_in(cstring) RETURNS shape IMMUTABLE LANGUAGE internal AS 'textin';
    CREATE FUNCTION shape_out(shape) RETURNS cstring IMMUTABLE LANGUAGE internal AS 'textout';
    CREATE TYPE shape (input = shape_in, output = shape_out, like = text, typmod_in = numerictypmodin,
                       typmod_out = numerictypmodout);
    CREATE TABLE t (s shape(7,2), a shape(3,1)[]))");
  expect_same_binding(target, {"SELECT s, a, 'x'::shape(5,1) FROM t"});
  EXPECT_EQ(in_mirror(target,
                      "SELECT string_agg(format_type(atttypid, atttypmod), ' ' ORDER BY attnum) "
                      "FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0"),
            "shape(7,2) shape(3,1)[]");
}

TEST(Mirror, FollowsTheSearchPathAndTakesAnyName) {
  const std::string path = R"("a ""b"", {c}\", public, pg_catalog)";
  Mirrored target(R"(
    CREATE SCHEMA "a ""b"", {c}\";
    CREATE TABLE "a ""b"", {c}\".t ("é'; --" int PRIMARY KEY, "NULL" bool, ":x (" date, "<>" int);
    CREATE TABLE public.t (other text);
    CREATE TYPE public.text AS ENUM ('a');
    CREATE VIEW "%s {} $1" AS TABLE public.t;
    SET search_path = )" +
                      path,
                  {.settings = {{"search_path", path}}});
  expect_same_binding(
      target, {"SELECT other FROM public.t", R"(SELECT "NULL", ":x (" FROM t GROUP BY "é'; --")", R"(TABLE "%s {} $1")",
               "SELECT 'a'::text", "SELECT other FROM " + target.database.name() + " . public.t"});
}

TEST(Mirror, FindsWhatLiteralsName) {
  Mirrored target(R"(
    CREATE SCHEMA app; CREATE TABLE app."T" (a int); CREATE INDEX i ON app."T" (a); CREATE TYPE mood AS ENUM ();
    CREATE FUNCTION f(mood) RETURNS int RETURN 1;
    CREATE TEXT SEARCH CONFIGURATION app.mine (COPY = english))");
  expect_same_binding(target, {R"(SELECT pg_relation_size('APP."T"'), 'app.i'::regclass)",
                               "SELECT 'f(mood)'::regprocedure, to_tsvector('app.mine', 'a')"});
  target.database.admin().execute(R"(CREATE ROLE "odd-""name")");
  EXPECT_EQ(verdict(target, R"(SELECT 'reader'::regrole, 'odd-"name'::regrole)"), "accepted");
  target.database.admin().execute(R"(DROP ROLE "odd-""name")");
  EXPECT_EQ(verdict(target, "SELECT 'nothing'::regclass"), R"(Invalid: relation "nothing" does not exist)");
}

TEST(Mirror, HasTheTargetsSystemCatalogs) {
  Mirrored target;
  for (const char* name : {"pg_class", "pg_attribute", "pg_database", "pg_stats", "pg_stat_activity", "pg_proc",
                           "pg_stat_user_tables", "information_schema.columns"}) {
    const std::string query = std::string("SELECT * FROM ") + name + " LIMIT 0";
    EXPECT_EQ(target.mirror.analyse(query).analysed.root().at(0)["targetList"].size(),
              target.database.admin().query(query).width())
        << name;
  }
  EXPECT_EQ(test::table_named(target.mirror, "pg_class").name.name, "pg_class");
}

TEST(Mirror, NewerBuiltInsDoNotWin) {
  Mirrored target(R"(
    CREATE FUNCTION array_reverse(int[]) RETURNS text RETURN 'a';
    CREATE FUNCTION casefold(text) RETURNS int RETURN 1;
    CREATE FUNCTION "json_scalar"(int) RETURNS int RETURN 1;
    CREATE FUNCTION "json_object"(text) RETURNS int RETURN 1;
    CREATE TABLE public.pg_aios (mine int))");
  for (const char* query : {"SELECT json_object('{}')", "SELECT system_user"}) {
    EXPECT_THAT(verdict(target, query), StartsWith(target.is_at_least(16) ? "accepted" : "Unsupported")) << query;
  }
  expect_same_binding(target, {"SELECT array_reverse(ARRAY[1]), casefold('a')", "TABLE pg_aios"});
  EXPECT_THAT(verdict(target, "SELECT 1::bytea"), StartsWith(target.is_at_least(18) ? "accepted" : "Invalid"));
  EXPECT_THAT(verdict(target, "SELECT json_scalar(1)"),
              StartsWith(target.is_at_least(17) ? "accepted" : "Unsupported"));
}

TEST(Mirror, AnObjectThatCannotBeCopiedSpoilsOnlyItsStatements) {
  Mirrored target(R"(
    CREATE TYPE span AS RANGE (subtype = int); CREATE TABLE bad (s span); CREATE TABLE good (a int);
    CREATE FUNCTION same(bad, bad) RETURNS bool RETURN true;
    CREATE OPERATOR = (leftarg = bad, rightarg = bad, function = same))");
  target.mirror.connection().execute("CREATE TYPE public.span_multirange AS ENUM ()");
  EXPECT_THAT(verdict(target, "TABLE bad"), StartsWith("Unsupported: cannot copy public.bad"));
  expect_same_binding(target, {"SELECT a FROM good WHERE a = 1"});
}

TEST(Mirror, ErrorsHaveTheirCauseAndPlace) {
  Mirrored target("CREATE TABLE t (price int)");
  const std::string query = "SELECT 'éé', prise FROM t";
  EXPECT_THAT([&] { target.mirror.analyse(query); },
              testing::Throws<StatementError>(testing::Field(&StatementError::offset, query.find("prise"))));
  EXPECT_THAT(verdict(target, query), testing::AllOf(StartsWith("Invalid: column"), HasSubstr("t.price")));
  EXPECT_THAT(verdict(target, "SELECT FROM WHERE"), StartsWith("Invalid: syntax error"));
  EXPECT_THAT(verdict(target, "-- nothing"), StartsWith("Invalid"));
  EXPECT_THAT(verdict(target, "SELECT '\xff'"), StartsWith("Invalid"));
  std::string sum = "SELECT 1";
  for (int i = 0; i < 100'000; ++i) {
    sum += "+1";
  }
  EXPECT_EQ(verdict(target, sum), "Invalid: the statement is nested too deeply");
}

TEST(Mirror, RefusesAChainOfJoinsPastTheLimit) {
  Mirrored target("CREATE TABLE t (a int)");
  std::string query = "SELECT FROM t";
  for (int i = 0; i < 2000; ++i) {
    query += " CROSS JOIN t t" + std::to_string(i);
  }
  EXPECT_EQ(verdict(target, query), "Invalid: it chains 2000 JOINs, past the limit of 500");
}

TEST(Mirror, CopiesOnlyWhatIsNamedAndAsksOnce) {
  Mirrored target(R"(
    CREATE TABLE t (a int, name text) PARTITION BY LIST (a);
    CREATE TABLE t1 PARTITION OF t DEFAULT; CREATE TABLE u (b int); CREATE TABLE unused ())");
  target.mirror.prepare({"SELECT max(a) FROM t", "not sql", "TABLE u"});
  const std::string before = target.last_activity();
  target.mirror.analyse(
      "WITH w AS (SELECT max(x.a) AS m, x.name FROM t x GROUP BY 2) SELECT w.m FROM w, u WHERE b > m");
  EXPECT_EQ(target.last_activity(), before);
  EXPECT_EQ(in_mirror(target, "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"), "2");
}

TEST(Mirror, GoesOnAfterItsBackendIsKilled) {
  Mirrored target(R"(
    CREATE SCHEMA app; CREATE TABLE app.t (a int); CREATE TABLE app.u (b int); GRANT USAGE ON SCHEMA app TO PUBLIC)",
                  {.settings = {{"search_path", "app"}, {"DateStyle", "ISO, DMY"}}});
  EXPECT_EQ(verdict(target, "TABLE t"), "accepted");
  ASSERT_EQ(kill(std::stoi(in_mirror(target, "SELECT pg_backend_pid()")), SIGKILL), 0);
  EXPECT_EQ(verdict(target, "SELECT a, b, DATE '31/01/2024' FROM t, u"), "accepted");
  EXPECT_EQ(test::verdict([&] { Mirror(target.session).analyse("TABLE t"); }), "accepted");
}

TEST(Mirror, ReleasedDatabasesDoNotPileUp) {
  Mirrored target;
  const auto count = [&] {
    Mirror another(target.session);
    return another.connection().query("SELECT count(*) FROM pg_database").integer(0, 0);
  };
  const auto first = count();
  EXPECT_EQ(count(), first);
}

}  // namespace
}  // namespace pgwhet::sql
