#include "measure/rows/sample.hpp"

#include <gmock/gmock.h>

#include <string>

#include "support/bound_database.hpp"

namespace pgwhet::measure {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Gt;
using testing::Lt;

constexpr std::string_view kTables = R"(
  CREATE TABLE shop (id int PRIMARY KEY, town int);
  CREATE TABLE sale (id int PRIMARY KEY, shop_id int NOT NULL REFERENCES shop);
  CREATE TABLE line (sale_id bigint REFERENCES sale);
  CREATE TABLE refund (sale_id int NOT NULL REFERENCES sale);
  CREATE TABLE staff (id int PRIMARY KEY, boss int REFERENCES staff);
  CREATE VIEW all_sales AS SELECT * FROM sale;
  INSERT INTO shop SELECT g, g FROM generate_series(1, 10) g;
  INSERT INTO sale SELECT g, 1 + g % 10 FROM generate_series(1, 2000) g;
  INSERT INTO line SELECT CASE WHEN g <= 4000 THEN 1 + g % 2000 END FROM generate_series(1, 5000) g;
  INSERT INTO refund SELECT generate_series(1, 100);
  INSERT INTO staff SELECT g, 1 FROM generate_series(1, 100) g;
  ANALYZE;
)";

class Samples : public testing::Test {
 public:
  sql::Query tree(const std::string& text) { return target.binder.bind(text).tree.value(); }

  std::vector<std::string> tables(const std::string& text) {
    const sql::Query query = tree(text);
    const Sampler sampler(query, query);
    return sampler.describe(sampler.most_rows() / 10);
  }

  // What a count comes to on a tenth.
  int count(const std::string& text) {
    const sql::Query query = tree(text);
    const Sampler sampler(query, query);
    const Candidate part = sampler.apply(target.binder, query, sampler.most_rows() / 10, 1).value();
    return std::stoi(target.database.admin().query(part.statement->sql.text()).string(0, 0));
  }

  test::BoundDatabase target{kTables};
};

TEST_F(Samples, KeepJoinsFiltersAndNulls) {
  const std::string star =
      "SELECT count(*) FROM line JOIN sale ON sale.id = sale_id, shop WHERE shop.id = shop_id AND town = 3";
  EXPECT_THAT(tables(star), ElementsAre("line (10%)", "sale (10%)"));
  EXPECT_THAT(count(star), AllOf(Gt(15), Lt(80)));  // Of 400. Independent samples would leave about 4.
  EXPECT_THAT(count("SELECT count(*) FROM line LEFT JOIN sale ON id = sale_id WHERE id IS NULL"),
              AllOf(Gt(60), Lt(140)));
  EXPECT_THAT(count("SELECT count(*) FROM line"), AllOf(Gt(400), Lt(600)));
}

TEST_F(Samples, MeetTheForeignKeys) {
  const std::string orphans = "SELECT count(*) FROM sale RIGHT JOIN refund ON id = sale_id WHERE id IS NULL";
  EXPECT_THAT(tables(orphans), ElementsAre("refund (10%)", "sale (10%)"));
  EXPECT_EQ(count(orphans), 0);
  EXPECT_THAT(tables("SELECT count(*) FROM staff"), ElementsAre());
  EXPECT_THAT(tables("SELECT count(*) FROM sale FULL JOIN line ON id = sale_id"), ElementsAre());
}

TEST_F(Samples, SayWhenAViewSeesMore) {
  const sql::Query direct = tree("SELECT FROM sale a, sale b");
  EXPECT_TRUE(Sampler(direct, direct).is_faithful());
  EXPECT_FALSE(Sampler(direct, tree("SELECT FROM sale, all_sales")).is_faithful());
}

}  // namespace
}  // namespace pgwhet::measure
