#include "db/error.hpp"
#include "mirrored.hpp"

namespace pgwhet::sql {
namespace {

using testing::StartsWith;

std::string load(Mirror& mirror, const char* statement) {
  return test::verdict([&] { mirror.load_schema(statement); });
}

TEST(SchemaMode, LosingOurOwnServerIsNotLosingTheTarget) {
  Mirror mirror;
  EXPECT_THROW(mirror.load_schema("SELECT pg_terminate_backend(pg_backend_pid())"), db::StartupError);
}

TEST(SchemaMode, TakesWhatPgDumpWrites) {
  Mirror mirror;
  for (const char* statement :
       {"SET statement_timeout = 0",
        "SET from_the_future = on",
        "SET default_tablespace = fast",
        "SELECT pg_catalog.set_config('search_path', '', false)",
        "SET check_function_bodies = false",
        "CREATE SCHEMA public",
        "CREATE SCHEMA app AUTHORIZATION alice",
        "ALTER SCHEMA app OWNER TO alice",
        "CREATE EXTENSION IF NOT EXISTS citext WITH SCHEMA public",
        "CREATE EXTENSION IF NOT EXISTS postgres_fdw WITH SCHEMA app",
        "COMMENT ON EXTENSION citext IS 'text'",
        "CREATE FUNCTION app.f() RETURNS int LANGUAGE sql STABLE AS 'SELECT id FROM app.t'",
        "CREATE SERVER far FOREIGN DATA WRAPPER postgres_fdw OPTIONS (dbname 'far')",
        "CREATE USER MAPPING FOR alice SERVER far",
        "CREATE FOREIGN TABLE app.remote (a int OPTIONS (column_name 'b')) SERVER far OPTIONS (table_name 'r')",
        "CREATE TABLE app.t (id int NOT NULL, name public.citext)",
        "ALTER TABLE app.t OWNER TO alice",
        "ALTER TABLE ONLY app.t ADD CONSTRAINT t_pkey PRIMARY KEY (id)",
        "CREATE POLICY p ON app.t TO bob USING (true)",
        "CREATE PUBLICATION everything FOR ALL TABLES",
        "GRANT SELECT ON app.t TO bob",
        "ALTER DEFAULT PRIVILEGES FOR ROLE alice GRANT SELECT ON TABLES TO bob"}) {
    EXPECT_EQ(load(mirror, statement), "accepted") << statement;
  }
  EXPECT_EQ(test::verdict([&] { mirror.analyse("SELECT app.f(), name::citext FROM app.t, app.remote GROUP BY id"); }),
            "accepted");
  EXPECT_EQ(test::table_named(mirror, "app.t").keys.size(), 1);
  EXPECT_FALSE(mirror.target().server().is_superuser);
}

TEST(SchemaMode, KeepsTheFilesSearchPath) {
  Mirror mirror;
  for (const char* statement : {"CREATE SCHEMA app", "SET search_path = app", "CREATE TABLE t (a int)"}) {
    mirror.load_schema(statement);
  }
  EXPECT_EQ(test::table_named(mirror, "t").name.schema, "app");
}

TEST(SchemaMode, RunsAsAnOrdinaryRole) {
  Mirror mirror;
  EXPECT_EQ(load(mirror, "SET ROLE postgres"), "accepted");
  for (const char* statement :
       {"COPY (SELECT 1) TO PROGRAM 'true'", "SELECT pg_read_file('PG_VERSION')", "ALTER SYSTEM SET work_mem = '1GB'",
        "SELECT set_config('role', 'postgres', false)", "CREATE EXTENSION no_such_extension",
        "CREATE FUNCTION f() RETURNS int LANGUAGE internal AS 'pg_backend_pid'"}) {
    EXPECT_THAT(load(mirror, statement), StartsWith("Unsupported")) << statement;
  }
  EXPECT_THAT(load(mirror, "CREATE TABLE t (a nothing)"), StartsWith("Invalid: type"));
  EXPECT_THAT(load(mirror, "COPY (SELECT 1) TO STDOUT"), StartsWith("Unsupported"));
  EXPECT_EQ(load(mirror, "CREATE TABLE t (a int)"), "accepted");
}

}  // namespace
}  // namespace pgwhet::sql
