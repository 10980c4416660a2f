#include "workload/workload.hpp"

#include <gmock/gmock.h>

#include <array>
#include <random>

#include "support/scratch_folder.hpp"
#include "support/write_file.hpp"
#include "workload/directive.hpp"

namespace pgwhet::workload {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

std::vector<std::string> each(const std::vector<Entry>& entries, std::string Entry::* field) {
  std::vector<std::string> values;
  values.reserve(entries.size());
  for (const Entry& entry : entries) {
    values.push_back(entry.*field);
  }
  return values;
}

std::vector<Entry> read(std::string_view text) { return read_script(text, "dir/q.sql"); }
std::vector<std::string> statements(std::string_view text) { return each(read(text), &Entry::sql); }
std::vector<std::string> names(std::string_view text) { return each(read(text), &Entry::name); }
std::vector<std::string> faults(std::string_view text) { return each(read(text), &Entry::fault); }

TEST(Script, SplitsAtSemicolonsOutsideQuotesAndComments) {
  EXPECT_THAT(statements("SELECT ';', $a$;$a$ -- ;\n, \";\";; /* ; */ SELECT 2 -- end"),
              ElementsAre("SELECT ';', $a$;$a$ -- ;\n, \";\"", "/* ; */ SELECT 2"));
  EXPECT_THAT(statements(" ; -- nothing\n/* at all */"), IsEmpty());
}

TEST(Script, ReadsEveryByteOrderMark) {
  for (const std::string& bytes : {"\xEF\xBB\xBF'é'"s, "\xFF\xFE'\0\xE9\0'\0"s, "\xFE\xFF\0'\0\xE9\0'"s,
                                   "\xFF\xFE\0\0'\0\0\0\xE9\0\0\0'\0\0\0"s}) {
    EXPECT_THAT(statements(bytes), ElementsAre("'é'"));
  }
  EXPECT_THAT(statements("SELECT 1;\n\uFEFFSELECT 2"), ElementsAre("SELECT 1", "SELECT 2"));
  EXPECT_THAT([] { read("\xFF\xFE\n\0x"s); }, ThrowsMessage<InputError>(HasSubstr("q.sql:2: not valid UTF-16LE")));
}

TEST(Script, CountsLinesOfAnyKindAndLeavesLiteralsAlone) {
  for (const std::string newline : {"\n", "\r\n", "\r"}) {
    const std::string literal = "'a" + newline + "b'";
    const auto entries = read("-- name: a" + newline + "SELECT" + newline + literal + ", x;" + newline + "SELECT 2");
    ASSERT_THAT(each(entries, &Entry::sql), ElementsAre("SELECT\n" + literal + ", x", "SELECT 2"));
    EXPECT_EQ(entries[0].name, "a");
    EXPECT_EQ(entries[0].location(entries[0].sql.find('x')), "dir/q.sql:4");
    EXPECT_EQ(entries[1].location(), "dir/q.sql:5");
  }
}

TEST(Script, KeepsCommentTagsButNotDirectives) {
  const Entry entry = read("-- title\n/* app:shop */\n-- name: a\n-- params: 1\nSELECT $1 /* end */;").at(0);
  EXPECT_EQ(entry.sql, "/* app:shop */\n\n\nSELECT $1 /* end */");
  EXPECT_EQ(entry.location(entry.sql.find('$')), "dir/q.sql:5");
}

TEST(Script, NamesStatements) {
  EXPECT_THAT(names("SELECT 1"), ElementsAre("q"));
  EXPECT_THAT(names("SELECT 1;\n--Name : Get it :one\nSELECT 2;\n-- Name: t; Type: TABLE\nSELECT 3"),
              ElementsAre("q_1", "Get it", "q_3"));
  EXPECT_THAT(names("-- name: a\nSELECT 1;-- name: a\nSELECT 2;-- name: a_2\nSELECT 3"),
              ElementsAre("a", "a_3", "a_2"));
}

TEST(Script, ANameLineEndsAStatementOnlyIfAnotherFollows) {
  const auto entries = read("SELECT 1\n\n-- name: b\n-- params: 5\nSELECT $1");
  ASSERT_THAT(each(entries, &Entry::sql), ElementsAre("SELECT 1", "SELECT $1"));
  EXPECT_THAT(entries[1].parameter_sets, ElementsAre(db::Parameters{"5"}));
  for (const char* text : {"SELECT id,\n-- name: as typed\nname FROM t", "SELECT 1 UNION ALL\n-- name: b\nSELECT 2",
                           "WITH a AS (SELECT 1)\n-- name: b\nSELECT 2", "SELECT (\n-- name: b\nSELECT 2)"}) {
    EXPECT_THAT(statements(text), ElementsAre(text));
  }
}

TEST(Script, ReadsParameterSets) {
  const Entry entry =
      read("-- params: 'a''b,', NULL, -1.5, True\n-- params: E'\\n', 'NULL', $$x$$, '' -- rare\nSELECT $4").at(0);
  EXPECT_THAT(entry.parameter_sets,
              ElementsAre(db::Parameters{"a'b,", std::nullopt, "-1.5", "true"}, db::Parameters{"\n", "NULL", "x", ""}));
  for (const std::string list : {"", "abc", "1 2", "1,", "'a", "'1'::int", "E'\\u00e9'", "'\xE9'"}) {
    EXPECT_THAT(faults("\n-- params: " + list + "\nSELECT $1; SELECT 2"), ElementsAre(HasSubstr("line 2"), "")) << list;
  }
  EXPECT_THAT(faults("-- params: none\nSELECT 1"), ElementsAre(""));
}

TEST(Script, WritesValuesOnOneLineAndReadsThemBack) {
  const db::Parameters values = {"it's\r\n\\", std::nullopt, "", "-- é"};
  EXPECT_EQ(format_values(values), R"(E'it''s\r\n\\', NULL, '', '-- é')");
  EXPECT_EQ(parse_values(format_values(values)), values);
}

TEST(Script, KeepsBodiesWhole) {
  for (const std::string text : {"CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; END",
                                 "CREATE PROCEDURE p() BEGIN ATOMIC END", "BEGIN",
                                 "CREATE OR REPLACE RULE r AS ON INSERT TO t DO (NOTIFY a; NOTIFY b)"}) {
    EXPECT_THAT(statements(text + "; SELECT 2"), ElementsAre(text, "SELECT 2"));
  }
}

TEST(Script, FollowsPsql) {
  EXPECT_THAT(statements("\\timing on\n\\echo don't; stop\nSELECT 1\n\\x\n, 2 \\gx\nSELECT 3\\g out\nSELECT\n\\r\n"
                         "\\x \\\\ SELECT 4 \\; SELECT 5"),
              ElementsAre("SELECT 1\n\n, 2", "SELECT 3", "SELECT 4", "SELECT 5"));
  EXPECT_THAT(statements("SELECT a\\nFROM t"), ElementsAre("SELECT a\\nFROM t"));
  EXPECT_THAT(faults("\\i more.sql\nSELECT 1"), ElementsAre(HasSubstr("not followed"), ""));
}

TEST(Script, PassesOverCopyData) {
  EXPECT_THAT(statements("COPY t (a) FROM stdin;\r\nit's;\r\n\\.\r\n\\copy t from STDIN\n\"\n\\.\nSELECT 1"),
              ElementsAre("COPY t (a) FROM stdin", "SELECT 1"));
}

TEST(Script, WhatIsLeftOpenSpoilsOnlyItsOwnStatement) {
  for (const std::string open : {"SELECT 'a", "SELECT \"a", "SELECT $x$", "SELECT /* a", "SELECT (1",
                                 "CREATE PROCEDURE p() BEGIN ATOMIC SELECT 1"}) {
    const auto entries = read("SELECT 0;\n" + open + ";\n-- name: c\nSELECT 'b', \"c\";\nSELECT 3");
    ASSERT_THAT(each(entries, &Entry::sql), ElementsAre("SELECT 0", open, "SELECT 'b', \"c\"", "SELECT 3"));
    EXPECT_THAT(each(entries, &Entry::fault), ElementsAre("", HasSubstr("line 2 is never closed"), "", ""));
    EXPECT_EQ(entries[2].name, "c");
  }
}

TEST(Script, BytesThatAreNotUtf8SpoilNothingInAComment) {
  EXPECT_THAT(faults("/* caf\xE9 */ SELECT -- \xE9\n1;\nSELECT\n'caf\xE9';"),
              ElementsAre("", HasSubstr("on line 4, byte 0xe9 is not UTF-8")));
}

TEST(Script, StopsRecoveringWhenThatWouldTakeQuadraticTime) {
  std::string text;
  for (int i = 0; i < 20000; ++i) {
    text += "SELECT /*;\n";
  }
  const auto entries = read(text);
  EXPECT_GT(entries.size(), 10);
  EXPECT_LT(entries.size(), 1000);
}

TEST(Script, ReadsAnyJumbleOfPieces) {
  const auto pieces = std::to_array<std::string_view>({"SELECT ",
                                                       ";",
                                                       "\n",
                                                       "\r",
                                                       "'",
                                                       "\"",
                                                       "$$",
                                                       "/*",
                                                       "*/",
                                                       "(",
                                                       ")",
                                                       "\\",
                                                       "\\g",
                                                       "\\i",
                                                       "-- name: a",
                                                       "-- params: ",
                                                       "$1",
                                                       "CREATE ",
                                                       "BEGIN ATOMIC ",
                                                       "END",
                                                       "COPY t FROM stdin",
                                                       "\\.",
                                                       "\xE9",
                                                       "\uFEFF",
                                                       "E"});
  std::mt19937 random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp): the test must repeat.
  for (int trial = 0; trial < 20000; ++trial) {
    std::string text;
    for (int i = 0; i < 12; ++i) {
      text += pieces.at(random() % pieces.size());
    }
    for (const Entry& entry : read(text)) {
      ASSERT_FALSE(entry.sql.empty() || entry.name.empty()) << text;
    }
  }
}

TEST(Inputs, ReadsFoldersInOrder) {
  const test::ScratchFolder folder;
  for (const char* file : {"b.SQL", "a/b.sql", "a.sql", "notes.txt", ".git/c.sql", "._a.sql"}) {
    test::write_file(folder.path() / file, "SELECT 1");
  }
  test::write_file(folder.path() / "empty.sql", "");
  const auto entries = read_inputs({folder.path()});
  EXPECT_THAT(each(entries, &Entry::name), ElementsAre("b", "a", "b_2"));
  EXPECT_EQ(entries.at(0).file, folder.path() / "a/b.sql");
}

TEST(Inputs, NamesWhatCannotBeUsed) {
  const test::ScratchFolder folder;
  const auto refused = [](const std::string& input, const char* cause) {
    EXPECT_THAT([&] { read_inputs({input}); }, ThrowsMessage<InputError>(AllOf(HasSubstr(input), HasSubstr(cause))));
  };
  refused(folder.path(), "no .sql files");
  refused(folder.path() / "missing.sql", "No such file");
  refused(test::write_file(folder.path() / "empty.sql", "-- nothing"), "no SQL statements");
}

}  // namespace
}  // namespace pgwhet::workload
