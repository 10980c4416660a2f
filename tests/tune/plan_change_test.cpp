#include "tune/plan_change.hpp"

#include <gtest/gtest.h>

#include "support/bound_database.hpp"

namespace pgwhet::tune {
namespace {

TEST(PlanChange, WeighsAChangeByTheTimeOfWhatItReplaces) {
  test::BoundDatabase target(R"(
    CREATE TABLE big AS SELECT generate_series(1, 50000) AS n;
    CREATE TABLE small AS SELECT 1 AS n;
    ANALYZE;
  )");
  const sql::Statement both = target.binder.bind("SELECT sum(n) FROM big UNION ALL SELECT sum(n) FROM small");
  const auto plan_of = [&](const char* text) { return target.session.explain({target.binder.bind(text).sql}); };
  const db::Plan without_big = plan_of("SELECT 1 UNION ALL SELECT sum(n) FROM small");
  const db::Plan without_small = plan_of("SELECT sum(n) FROM big UNION ALL SELECT 1");

  db::Plan before = target.session.profile({both.sql}, db::kNoLimit);
  ASSERT_EQ(before.root.loops, 1);
  before.root.ms_per_loop = 100;
  before.root.children.at(0).ms_per_loop = 20;
  before.root.children.at(1).ms_per_loop = 80;
  EXPECT_DOUBLE_EQ(share_changed(before, without_small), 0.8);
  EXPECT_DOUBLE_EQ(share_changed(before, without_big), 0.2);
}

}  // namespace
}  // namespace pgwhet::tune
