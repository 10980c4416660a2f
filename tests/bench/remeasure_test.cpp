#include "../../bench/tune/remeasure.hpp"

#include <gtest/gtest.h>

#include "support/database.hpp"

namespace pgwhet::bench {
namespace {

TEST(Remeasure, AllowsAnotherOrderOnlyWhereOrderByDoes) {
  test::Database database("CREATE TABLE t AS SELECT id, id % 3 AS kind FROM generate_series(1, 9) AS id");
  const auto judged = [&](const std::string& reference, const std::string& other) {
    const std::string select = "SELECT id FROM t ";
    return judge_order(database.admin(), {select + reference}, {}, database.admin().query(select + other));
  };
  EXPECT_EQ(judged("WHERE id IN (SELECT id FROM t ORDER BY id)", "ORDER BY id DESC"), "order");
  EXPECT_EQ(judged("ORDER BY kind -- ties", "ORDER BY kind, id % 2"), "order");
  EXPECT_EQ(judged("ORDER BY kind LIMIT 5", "ORDER BY kind, id % 2 LIMIT 5"), "order");
  EXPECT_EQ(judged("ORDER BY kind", "ORDER BY id"), "different");
  EXPECT_EQ(judged("ORDER BY id LIMIT 4", "WHERE id < 5 ORDER BY id DESC"), "different");
  EXPECT_EQ(judged("ORDER BY kind OFFSET 1", "ORDER BY kind OFFSET 1"), "not compared");
}

}  // namespace
}  // namespace pgwhet::bench
