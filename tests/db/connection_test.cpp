#include "db/connection.hpp"

#include <gmock/gmock.h>

#include <sstream>
#include <thread>

#include "db/error.hpp"
#include "db/interrupt.hpp"
#include "db/quote.hpp"
#include "support/database.hpp"

namespace pgwhet::db {
namespace {

using testing::Field;
using testing::Throws;

const std::vector<std::string> kAwkwardTexts = {"", "plain", "NULL", "a,b", "{x}", "it's", "\"q\"", "back\\", " é\n"};

TEST(Connection, ReadsValues) {
  test::Database database;
  const Rows rows = database.admin().query("SELECT $1::bigint, $2::text, 0.5, true, '[0:1]={a,b}'::text[], '{}'::int[]",
                                           {"-9000000000", std::nullopt});
  ASSERT_EQ(rows.size(), 1);
  EXPECT_EQ(rows.width(), 6);
  EXPECT_EQ(rows.integer(0, 0), -9000000000);
  EXPECT_TRUE(rows.is_null(0, 1));
  EXPECT_EQ(rows.real(0, 2), 0.5);
  EXPECT_TRUE(rows.boolean(0, 3));
  EXPECT_THAT(rows.array(0, 4), testing::ElementsAre("a", "b"));
  EXPECT_THAT(rows.array(0, 5), testing::IsEmpty());
}

TEST(Connection, QuotedTextStaysText) {
  test::Database database;
  Connection& connection = database.admin();
  EXPECT_EQ(connection.query("SELECT $1::text[]", {array_parameter(kAwkwardTexts)}).array(0, 0), kAwkwardTexts);
  for (const std::string conforming : {"on", "off"}) {
    connection.execute("SET standard_conforming_strings = " + conforming);
    for (const std::string& text : kAwkwardTexts) {
      EXPECT_EQ(connection.query("SELECT " + quote_literal(text)).text(0, 0), text);
      const std::string named = "SELECT 1 AS " + quote_identifier("c" + text);
      EXPECT_EQ(connection.query("SELECT json_object_keys(to_json(t)) FROM (" + named + ") t").text(0, 0), "c" + text);
    }
  }
}

TEST(Connection, ReportsErrorsAndCarriesOn) {
  test::Database database;
  Connection& connection = database.admin();
  EXPECT_THAT([&] { connection.query("SELECT nothing"); },
              Throws<ServerError>(AllOf(Field(&ServerError::sqlstate, "42703"), Field(&ServerError::position, 8))));
  EXPECT_THROW(connection.execute("CREATE TABLE t (); SELECT 1 / 0"), ServerError);
  EXPECT_THROW(connection.query(std::string("SELECT 1\0 + 1", 13)), ServerError);
  EXPECT_THROW(connection.query("SELECT $1", {std::string("a\0b", 3)}), ServerError);
  EXPECT_TRUE(connection.query("SELECT to_regclass('t')").is_null(0, 0));
}

TEST(Connection, Copies) {
  test::Database database("CREATE TABLE t (n int)");
  Connection& connection = database.admin();
  std::stringstream data;
  for (int n = 0; n < 200000; ++n) {
    data << n << '\n';
  }
  connection.copy_from("COPY t FROM STDIN", data);
  EXPECT_THROW(connection.copy_from("COPY t FROM STDIN", data = std::stringstream("x\n" + data.str())), ServerError);
  EXPECT_THROW(connection.execute("COPY t FROM STDIN"), ServerError);
  connection.execute("COPY t TO STDOUT");
  EXPECT_EQ(connection.query("SELECT count(*) FROM t").integer(0, 0), 200000);
}

TEST(Connection, SendsLargeStatements) {
  test::Database database;
  EXPECT_EQ(database.admin().query("SELECT length('" + std::string(8'000'000, 'x') + "')").integer(0, 0), 8'000'000);
}

TEST(Connection, AnInterruptCancelsTheStatement) {
  test::Database database;
  const std::jthread user([] {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    request_interrupt();
  });
  EXPECT_THROW(database.admin().execute("SELECT pg_sleep(600)"), Interrupted);
  clear_interrupt();
  EXPECT_EQ(database.admin().query("SELECT 1").size(), 1);
}

TEST(Connection, ALostConnectionIsNotAServerError) {
  test::Database database;
  EXPECT_THROW(database.admin().execute("SELECT pg_terminate_backend(pg_backend_pid())"), ConnectionError);
  EXPECT_THROW(database.admin().query("SELECT 1"), ConnectionError);
}

}  // namespace
}  // namespace pgwhet::db
