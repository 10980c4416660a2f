#include "mirror/mirrored.hpp"
#include "sql/binder.hpp"

namespace pgwhet::sql {
namespace {

void expect_round_trips(std::string_view schema_folder, std::string_view query_folder) {
  const auto schema = test::shared_data(schema_folder);
  const auto queries = test::shared_data(query_folder);
  if (!schema || !queries) {
    GTEST_SKIP() << "../shared/data/" << query_folder << " is missing";
  }
  test::Mirrored target(test::read_file(*schema / "schema.sql"));
  Binder binder(target.mirror);
  int count = 0;
  for (const auto& file : std::filesystem::directory_iterator(*queries / "queries")) {
    const Binder::Reprint reprint = binder.reprint(binder.bind(test::read_file(file)));
    EXPECT_TRUE(reprint.statement) << file.path() << ": " << reprint.why_not;
    ++count;
  }
  EXPECT_GT(count, 0);
}

TEST(PublicQueries, TpcDs) { expect_round_trips("benchmarks/tpcds", "benchmarks/tpcds"); }
TEST(PublicQueries, TpcH) { expect_round_trips("benchmarks/tpch", "benchmarks/tpch"); }
TEST(PublicQueries, Job) { expect_round_trips("benchmarks/job", "benchmarks/job"); }
TEST(PublicQueries, JobLight) { expect_round_trips("benchmarks/job", "benchmarks/job_light"); }
TEST(PublicQueries, Stats) { expect_round_trips("databases/stats", "databases/stats"); }

}  // namespace
}  // namespace pgwhet::sql
