#include "measure/rows/digest.hpp"

#include <gtest/gtest.h>

#include <string>

#include "support/database.hpp"

namespace pgwhet::measure {
namespace {

class Digests : public testing::Test {
 protected:
  bool same_bag(const std::string& a, const std::string& b) {
    ExactDigest first;
    ExactDigest second;
    first.add(database_.admin().query(a));
    second.add(database_.admin().query(b));
    return first.same_bag(second);
  }

  LooseDigest loose(const std::vector<Leeway>& columns, const std::string& sql) {
    LooseDigest digest(columns);
    digest.add(database_.admin().query(sql));
    return digest;
  }

  bool close(const std::vector<Leeway>& columns, const std::string& a, const std::string& b) {
    return loose(columns, a).matches(loose(columns, b));
  }

  db::Connection& connection() { return database_.admin(); }

 private:
  test::Database database_;
};

TEST_F(Digests, TellBagsApart) {
  EXPECT_TRUE(same_bag("VALUES (1), (2), (2)", "VALUES (2), (1), (2)"));
  EXPECT_FALSE(same_bag("VALUES (1), (1), (2)", "VALUES (1), (2), (2)"));
  EXPECT_FALSE(same_bag("VALUES (1), (1)", "VALUES (2), (2)"));
  EXPECT_FALSE(same_bag("SELECT ''", "SELECT NULL"));
  EXPECT_FALSE(same_bag("SELECT 'aV', 'b'", "SELECT 'a', 'Vb'"));
  EXPECT_FALSE(same_bag("VALUES (1, 2), (3, 4)", "VALUES (1, 4), (3, 2)"));
}

TEST_F(Digests, IgnoreScaleButNotValue) {
  EXPECT_TRUE(close({Leeway::Scale}, "VALUES (1.0), (10.50), (0.00)", "VALUES (1), (10.5), (0)"));
  EXPECT_FALSE(close({Leeway::Scale}, "VALUES (10)", "VALUES (1)"));
  EXPECT_FALSE(close({Leeway::Scale}, "VALUES (1.5e30::float8)", "VALUES (1.5e300::float8)"));
  EXPECT_FALSE(close({Leeway::None}, "VALUES (1.0)", "VALUES (1.00)"));
}

TEST_F(Digests, AllowRoundingAndNothingElse) {
  const std::vector one{Leeway::Float8};
  EXPECT_TRUE(close(one, "VALUES (0.3), (0), (1e300)", "VALUES (0.30000000000000004), (-5e-17), (1e300)"));
  EXPECT_FALSE(close(one, "VALUES (1)", "VALUES (1.0000001)"));
  EXPECT_FALSE(close(one, "VALUES (1), (4)", "VALUES (2), (2)"));
  EXPECT_FALSE(close(one, "VALUES (1)", "VALUES (-1)"));
  EXPECT_FALSE(close(one, "VALUES (0)", "VALUES (NULL)"));
  EXPECT_FALSE(close(one, "VALUES ('NaN')", "VALUES ('Infinity')"));
  EXPECT_FALSE(close({Leeway::None, Leeway::Float8}, "VALUES (1, 5), (2, 6)", "VALUES (1, 6), (2, 5)"));
  EXPECT_FALSE(close({Leeway::Float8, Leeway::Float8}, "VALUES (1, 5), (2, 6)", "VALUES (1, 6), (2, 5)"));
  EXPECT_TRUE(close({Leeway::Float4}, "VALUES (1000)", "VALUES (1000.01)"));
}

TEST_F(Digests, FindOneWrongFloatAmongMillionsOfRoundedOnes) {
  const std::vector columns{Leeway::None, Leeway::Float8};
  LooseDigest exact(columns);
  LooseDigest rounded(columns);
  constexpr int kChunk = 250'000;
  for (int first = 1; first < 2'000'000; first += kChunk) {
    const db::Parameters range{std::to_string(first), std::to_string(first + kChunk - 1)};
    exact.add(connection().query("SELECT i, i / 7::float8 FROM generate_series($1::int, $2) i", range));
    rounded.add(connection().query(
        "SELECT i, i / 7::float8 * (1 + i % 9 * 1e-13::float8) FROM generate_series($1::int, $2) i", range));
  }
  EXPECT_TRUE(exact.matches(rounded));
  exact.add(connection().query("SELECT 0, 100"));
  rounded.add(connection().query("SELECT 0, 100.001"));
  EXPECT_FALSE(exact.matches(rounded));
}

}  // namespace
}  // namespace pgwhet::measure
