#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "program.hpp"
#include "support/database.hpp"
#include "support/write_file.hpp"

namespace pgwhet::test {
namespace {

using Json = nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;

constexpr const char* kSchema = "CREATE TABLE item (id int PRIMARY KEY, kind int);";

class VerifyCommand : public testing::Test {
 protected:
  [[nodiscard]] std::vector<std::string> words(const std::string& a, const std::string& b,
                                               const std::string& format = "json") const {
    return {"verify", "--format", format, write_file(folder.path() / "a.sql", a),
            write_file(folder.path() / "b.sql", b)};
  }

  [[nodiscard]] std::vector<std::string> on_schema(std::vector<std::string> all) const {
    all.insert(all.end(), {"--schema", write_file(folder.path() / "schema.sql", kSchema)});
    return all;
  }

  ScratchFolder folder;
};

TEST_F(VerifyCommand, ProvesValuesWhateverTheirNames) {
  std::vector<std::string> all = on_schema(words("SELECT DISTINCT id FROM item", "SELECT id AS other FROM item"));
  all.emplace_back("--values-only");
  Program program(all);
  ASSERT_EQ(program.wait(), 0) << program.errors() << program.output();
  EXPECT_EQ(Json::parse(program.output()).at("verdict"), "proved");
  EXPECT_TRUE(Json::parse(program.output()).at("witness").is_null());
}

TEST_F(VerifyCommand, ShowsAWitnessAndBothResults) {
  Program program(on_schema(words("SELECT DISTINCT kind FROM item", "SELECT kind FROM item", "text")));
  EXPECT_EQ(program.wait(), 1) << program.errors();
  EXPECT_THAT(program.output(),
              AllOf(testing::StartsWith("different: "), HasSubstr("INSERT"), HasSubstr("a.sql  │  ")));
}

TEST_F(VerifyCommand, RefusesBadInputWithItsLine) {
  for (const char* second : {"SELECT\nnope FROM item", "SELECT 1;\nSELECT 2;", "-- params: 1, 2\nSELECT $1::int"}) {
    Program program(on_schema(words("SELECT random()", second)));
    EXPECT_EQ(program.wait(), 2) << second;
    EXPECT_THAT(program.errors(), HasSubstr("b.sql:2"));
  }
  EXPECT_EQ(Program(words("SELECT 1", "SELECT 1")).wait(), 2);
  EXPECT_EQ(Program(on_schema({"verify", "-"})).wait(), 2);
  EXPECT_EQ(Program(on_schema({"verify", "a.sql", "b.sql", "c.sql"})).wait(), 2);
}

TEST_F(VerifyCommand, UsesRealDataButRunsNothingUnsafe) {
  Database database(std::string(kSchema) + R"(
    INSERT INTO item VALUES (1, 5);
    CREATE SEQUENCE counter;
    CREATE FUNCTION same(v int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN v; END';)");
  Program tested(on(database.as_reader(), words("-- params: 5\nSELECT id FROM item WHERE same(kind) = $1",
                                                "SELECT id FROM item WHERE kind = $1")));
  EXPECT_EQ(tested.wait(), 4) << tested.errors();
  EXPECT_EQ(Json::parse(tested.output()).at("verdict"), "tested");
  EXPECT_EQ(Json::parse(tested.output()).at("real").at("with_rows"), 1);

  Program unsafe(on(database.as_superuser(), words("SELECT 1::bigint", "SELECT nextval('counter')")));
  EXPECT_EQ(unsafe.wait(), 4) << unsafe.errors();
  EXPECT_EQ(Json::parse(unsafe.output()).at("verdict"), "unknown");
  EXPECT_THAT(unsafe.output(), HasSubstr("b.sql:1 was not run"));
  EXPECT_EQ(database.admin().query("SELECT is_called FROM counter").string(0, 0), "f");
}

}  // namespace
}  // namespace pgwhet::test
