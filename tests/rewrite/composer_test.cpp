#include "rewrite/composer.hpp"

#include <gtest/gtest.h>

#include "sql/tree/compare.hpp"
#include "support/bound_database.hpp"

namespace pgwhet::rewrite {
namespace {

class Composing : public testing::Test {
 protected:
  sql::Query tree_of(const std::string& clauses) { return target.binder.bind("SELECT " + clauses).tree.value(); }
  sql::Expr expr(const std::string& text) { return tree_of(text + " FROM t").outputs.front().expr; }

  test::BoundDatabase target{R"(
    CREATE TABLE t (n int, price numeric(6, 2), code varchar(4) COLLATE "C", shape point);
    CREATE FUNCTION nearer(point, point) RETURNS bool RETURN true;
    CREATE OPERATOR < (LEFTARG = point, RIGHTARG = point, FUNCTION = nearer);
  )"};
  Composer compose{target.binder};
};

TEST_F(Composing, GivesWhatTheServerWouldBind) {
  EXPECT_TRUE(same(compose("sum({0}) * max({1})", {expr("n"), expr("price")}).value(), expr("sum(n) * max(price)")));
  EXPECT_TRUE(same(compose("{0} * 2", {expr("n + 1")}).value(), expr("(n + 1) * 2")));
  EXPECT_TRUE(same(compose("{0} < 'x'", {expr("code")}).value(), expr("code < 'x'")));
  EXPECT_TRUE(same(compose.cast(expr("n"), *expr("price").type).value(), expr("n::numeric(6, 2)")));
  EXPECT_EQ(compose.sort_key(expr("code"), "DESC").value().op,
            tree_of("FROM t ORDER BY code DESC").order_by.front().op);
}

TEST_F(Composing, DeclinesWhatDoesNotBindOrIsTheUsersOwn) {
  EXPECT_FALSE(compose("sum({0})", {expr("code")}));
  EXPECT_FALSE(compose("{0} < {0}", {expr("shape")}));
  EXPECT_FALSE(compose.sort_key(expr("shape")));
}

}  // namespace
}  // namespace pgwhet::rewrite
