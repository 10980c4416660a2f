#include <gtest/gtest.h>

#include <string>

#include "sql/tree/build.hpp"
#include "sql/tree/walk.hpp"
#include "support/bound_database.hpp"
#include "support/case_file.hpp"

namespace pgwhet::sql {
namespace {

constexpr std::string_view kSchema = R"(
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TYPE pair AS (low int, high int);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TABLE person (id int PRIMARY KEY, name varchar(20), born date, seen timestamptz, mood mood, tags text[],
                     span pair, score numeric(6,2), doc jsonb, "Odd ""name" int);
CREATE TABLE pet (id int PRIMARY KEY, owner int, name text, legs positive);
CREATE SCHEMA zoo;
CREATE TABLE zoo.pet (id int);
CREATE VIEW glad AS SELECT id, name FROM person WHERE mood = 'glad';
CREATE FUNCTION zoo.scale(value int, factor int DEFAULT 2) RETURNS int IMMUTABLE RETURN value * factor;
)";

std::string reprint(Binder& binder, const std::string& text) {
  const Binder::Reprint printed = binder.reprint(binder.bind(text));
  return printed.statement ? printed.statement->sql.text() : "not rewritable: " + printed.why_not;
}

TEST(Printer, KeepsMeaningPlanAndSpelling) {
  test::BoundDatabase target(kSchema);
  test::check_cases("tests/sql/testdata/print.cases",
                    [&](const test::Case& each) { return reprint(target.binder, each.sql); });
}

TEST(Printer, CoversTheGrammarOfPostgres18) {
  test::BoundDatabase target(kSchema);
  if (target.session.server().version_number < 180000) {
    GTEST_SKIP() << "the target is older than PostgreSQL 18";
  }
  test::check_cases("tests/sql/testdata/print_18.cases",
                    [&](const test::Case& each) { return reprint(target.binder, each.sql); });
}

TEST(Printer, LeavesLineBreaksInsideLiteralsAlone) {
  test::BoundDatabase target(kSchema);
  const std::string literal = "'a\n" + std::string(80, 'b') + "\nc'";
  EXPECT_NE(reprint(target.binder, "SELECT * FROM (SELECT " + literal + " AS x) s").find(literal), std::string::npos);
}

TEST(Printer, RenamesAnAliasThatWouldCaptureAColumn) {
  test::BoundDatabase target(kSchema);
  Query tree =
      target.binder.bind("SELECT (SELECT max(b.id) FROM pet b WHERE b.owner = a.id) FROM person a").tree.value();
  relations_of(*all_blocks(tree).back()).front()->alias = "a";
  EXPECT_EQ(target.binder.render(tree).value().sql.text(),
            "SELECT (SELECT max(a_1.id) FROM pet a_1 WHERE a_1.owner = a.id) AS max\nFROM person a");
}

TEST(Binder, RefusesToRenderATreeThatWouldBindDifferently) {
  test::BoundDatabase target(kSchema);
  Query tree = target.binder.bind("SELECT id FROM person WHERE id = 1").tree.value();
  // Printed, this would pick the operator for numeric and not the one in the tree.
  tree.where.front().args.back() = make_constant(target.binder.symbols().type(type_oid::kNumeric), "1.5");
  EXPECT_FALSE(target.binder.render(tree));
}

TEST(Binder, KeepsAStatementThatIsTooDeepForATree) {
  test::BoundDatabase target(kSchema);
  std::string text = "SELECT id";
  for (int i = 0; i < 700; ++i) {
    text += " + 1";
  }
  const Statement statement = target.binder.bind(text + " FROM person");
  EXPECT_FALSE(statement.tree);
  EXPECT_EQ(statement.why_no_tree, "it has parts nested more than 600 deep");
}

TEST(Binder, MakesNoTreeOfALongChainOfCtes) {
  test::BoundDatabase target(kSchema);
  const auto chain = [&](int links) {
    std::string text = "WITH c0 AS (SELECT id FROM person)";
    for (int i = 1; i <= links; ++i) {
      text += ", c" + std::to_string(i) + " AS (SELECT id + 1 AS id FROM c" + std::to_string(i - 1) + ")";
    }
    return target.binder.bind(text + " TABLE c" + std::to_string(links));
  };
  EXPECT_TRUE(chain(200).tree);
  EXPECT_EQ(chain(1000).why_no_tree, "it has CTEs and LATERAL items that together nest more than 2000 deep");
}

TEST(Binder, ReadsALongChainOfUnionsFlat) {
  test::BoundDatabase target(kSchema);
  std::string text = "SELECT 0";
  for (int i = 1; i < 700; ++i) {
    text += " UNION ALL SELECT " + std::to_string(i);
  }
  const Statement statement = target.binder.bind(text);
  EXPECT_EQ(set_operation_of(statement.tree.value())->branches.size(), 700U);
}

}  // namespace
}  // namespace pgwhet::sql
