#include "db/table.hpp"

#include "mirrored.hpp"

namespace pgwhet::sql {
namespace {

using test::Mirrored;
using test::table_named;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

template <typename Named>
std::vector<std::string> names(const std::vector<Named>& things) {
  std::vector<std::string> list;
  list.reserve(things.size());
  for (const Named& thing : things) {
    list.push_back(thing.name);
  }
  return list;
}

TEST(TableFacts, ListOnlyKeysThatHold) {
  Mirrored target(R"(
    CREATE EXTENSION citext; CREATE DOMAIN d1 AS varchar; CREATE DOMAIN d2 AS d1;
    CREATE TABLE t (id int PRIMARY KEY, a int, s text, v d2, c citext, r int[], CONSTRAINT late UNIQUE (a) DEFERRABLE);
    CREATE UNIQUE INDEX covering ON t (a, s) INCLUDE (id) NULLS NOT DISTINCT;
    CREATE UNIQUE INDEX borrowed ON t (v, r);
    CREATE UNIQUE INDEX own ON t (c);
    CREATE UNIQUE INDEX partial ON t (a) WHERE a > 0;
    CREATE UNIQUE INDEX expression ON t (a, lower(s));
    CREATE UNIQUE INDEX collated ON t (s COLLATE "C");
    CREATE UNIQUE INDEX pattern ON t (s text_pattern_ops);
    CREATE UNIQUE INDEX as_text ON t (c text_ops);
    CREATE UNIQUE INDEX padded ON t (v bpchar_ops);
    CREATE UNIQUE INDEX invalid ON t (a);
    UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'invalid'::regclass)");
  const db::Table table = table_named(target.mirror, "t");
  ASSERT_THAT(names(table.keys), ElementsAre("t_pkey", "borrowed", "covering", "own"));
  EXPECT_TRUE(table.keys[0].primary);
  EXPECT_THAT(table.keys[2].columns, ElementsAre("a", "s"));
  EXPECT_FALSE(table.keys[2].nulls_distinct);
  EXPECT_EQ(table.indexes.size(), 11);
  EXPECT_THAT(table.not_null, ElementsAre("id"));
}

TEST(TableFacts, ListOnlyForeignKeysThatHold) {
  Mirrored target(R"(
    CREATE TABLE p (id bigint PRIMARY KEY, at timestamptz UNIQUE, s text);
    CREATE UNIQUE INDEX ON p (s COLLATE "C");
    CREATE TABLE off (id int PRIMARY KEY);
    CREATE TABLE parted (id int PRIMARY KEY) PARTITION BY HASH (id);
    CREATE TABLE part0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE part1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    CREATE TABLE c (a int CONSTRAINT good REFERENCES p, b int REFERENCES p DEFERRABLE, d int REFERENCES off,
                    e int CONSTRAINT whole REFERENCES parted, at timestamp REFERENCES p (at), s text REFERENCES p (s));
    ALTER TABLE c ADD FOREIGN KEY (e) REFERENCES p NOT VALID;
    ALTER TABLE off DISABLE TRIGGER ALL;
    CREATE TABLE pc (a int CONSTRAINT inherited REFERENCES p) PARTITION BY LIST (a);
    CREATE TABLE pc1 PARTITION OF pc DEFAULT;
    CREATE TABLE leaky (a int REFERENCES p) PARTITION BY LIST (a);
    CREATE TABLE leaky1 PARTITION OF leaky DEFAULT;
    ALTER TABLE leaky1 DISABLE TRIGGER ALL)");
  const db::Table table = table_named(target.mirror, "c");
  ASSERT_THAT(names(table.foreign_keys), ElementsAre("good", "whole"));
  EXPECT_THAT(table.foreign_keys[0].columns, ElementsAre("a"));
  EXPECT_THAT(table.foreign_keys[0].parent_columns, ElementsAre("id"));
  EXPECT_EQ(table.foreign_keys[1].parent, (db::QualifiedName{"public", "parted"}));
  EXPECT_THAT(names(table_named(target.mirror, "pc").foreign_keys), ElementsAre("inherited"));
  EXPECT_THAT(names(table_named(target.mirror, "pc1").foreign_keys), ElementsAre("inherited"));
  EXPECT_THAT(table_named(target.mirror, "leaky").foreign_keys, IsEmpty());
}

TEST(TableFacts, MindChildrenAndForeignTables) {
  Mirrored target(R"(
    CREATE FOREIGN DATA WRAPPER w; CREATE SERVER r FOREIGN DATA WRAPPER w;
    CREATE TABLE p (a int NOT NULL, b int); CREATE TABLE c () INHERITS (p); CREATE TABLE g () INHERITS (c);
    INSERT INTO p VALUES (1, 1); INSERT INTO g VALUES (1), (2); ANALYZE p, g;
    ALTER TABLE p ENABLE ROW LEVEL SECURITY;
    CREATE TABLE q (a int NOT NULL); CREATE FOREIGN TABLE f () INHERITS (q) SERVER r;
    CREATE TABLE parted (a int NOT NULL) PARTITION BY LIST (a);
    CREATE FOREIGN TABLE far PARTITION OF parted DEFAULT SERVER r)");
  target.database.admin().execute(target.is_at_least(18) ? "ALTER TABLE p ADD NOT NULL b NO INHERIT"
                                                         : "ALTER TABLE ONLY p ALTER b SET NOT NULL");
  const db::Table parent = table_named(target.mirror, "p");
  EXPECT_TRUE(parent.has_children && parent.row_security);
  EXPECT_EQ(parent.estimated_rows, 3);
  EXPECT_THAT(parent.not_null, ElementsAre("a", "b"));
  EXPECT_THAT(parent.not_null_with_children, ElementsAre("a"));
  EXPECT_THAT(table_named(target.mirror, "q").not_null, ElementsAre("a"));
  EXPECT_THAT(table_named(target.mirror, "q").not_null_with_children, IsEmpty());
  EXPECT_THAT(table_named(target.mirror, "f").not_null, IsEmpty());
  const db::Table parted = table_named(target.mirror, "parted");
  EXPECT_EQ(parted.kind, db::Table::Kind::Partitioned);
  EXPECT_FALSE(parted.has_children);
  EXPECT_THAT(parted.not_null, IsEmpty());
}

TEST(TableFacts, LeaveOutWhatPostgres18DoesNotEnforce) {
  Mirrored target;
  if (!target.is_at_least(18)) {
    GTEST_SKIP() << "the target has no such constraints";
  }
  target.database.admin().execute(R"(
    CREATE TABLE p (id int4range, during daterange, n int UNIQUE, PRIMARY KEY (id, during WITHOUT OVERLAPS));
    CREATE TABLE c (id int4range, during daterange, n int REFERENCES p (n) NOT ENFORCED,
                    FOREIGN KEY (id, PERIOD during) REFERENCES p);
    ALTER TABLE c ADD NOT NULL n NOT VALID)");
  EXPECT_THAT(names(table_named(target.mirror, "p").keys), UnorderedElementsAre("p_n_key"));
  const db::Table child = table_named(target.mirror, "c");
  EXPECT_THAT(child.foreign_keys, IsEmpty());
  EXPECT_THAT(child.not_null, IsEmpty());
  EXPECT_THAT(child.not_null_with_children, IsEmpty());
}

}  // namespace
}  // namespace pgwhet::sql
