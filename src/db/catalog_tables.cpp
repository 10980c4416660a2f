// Reads the facts that rewrites may rest on. Every condition here keeps out a constraint that rows can break.
// Columns that only newer servers have are read through to_jsonb.

#include <map>
#include <set>

#include "db/catalog.hpp"
#include "db/catalog_fields.hpp"
#include "db/session.hpp"

namespace pgwhet::db {
namespace {

// Nothing enforces a foreign table's constraints, and a child may lack its parent's NOT NULL.
// A view may leave choices if it, or a view under it, has a limit, DISTINCT ON, a window or an array subquery, or an
// aggregate other than the built-in ones that give a boolean, an exact number or a time, less any_value.
constexpr const char* kTables = R"(
SELECT c.oid, (SELECT nspname FROM pg_namespace WHERE oid = c.relnamespace), c.relname, c.relkind,
  c.relkind <> 'p' AND cardinality(tree.members) > 1, c.relrowsecurity, tree.estimated_rows,
  CASE WHEN c.relkind IN ('p', 'f') AND tree.has_foreign THEN '{}' ELSE own.not_null END,
  CASE WHEN tree.has_foreign THEN '{}'
       WHEN c.relkind = 'p' THEN own.not_null
       ELSE ARRAY(SELECT name FROM unnest(own.not_null) AS name WHERE name <> ALL (ARRAY(
         SELECT attname FROM pg_attribute WHERE attrelid = ANY (tree.members) AND attnum > 0
           AND (NOT attnotnull OR (attrelid, attnum) IN (
             SELECT conrelid, conkey[1] FROM pg_constraint
             WHERE conrelid = ANY (tree.members) AND contype = 'n' AND NOT convalidated))))) END,
  ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND attgenerated = 'v'),
  c.relkind = 'v' AND (
    WITH RECURSIVE used(oid) AS (
      SELECT c.oid UNION SELECT unnest(ARRAY(
        SELECT refobjid FROM pg_depend
        WHERE classid = 'pg_rewrite'::regclass AND objid = ANY (ARRAY(SELECT oid FROM pg_rewrite WHERE ev_class = used.oid))
          AND refclassid = 'pg_class'::regclass AND (SELECT relkind FROM pg_class WHERE oid = refobjid) = 'v')) FROM used)
    SELECT bool_or(ev_action::text ~ (':limit(Count|Offset) [{]|:has(DistinctOn|WindowFuncs) true|:subLinkType 6|'
                                      ':aggfnoid ([0-9]{5}|6291)|:aggtype (?!(16|20|21|23|1082|1114|1184|1700) )'))
    FROM pg_rewrite WHERE ev_class = ANY (ARRAY(TABLE used)))
FROM pg_class c,
LATERAL (
  WITH RECURSIVE member(oid) AS (
    SELECT c.oid UNION SELECT unnest(ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = member.oid)) FROM member
    WHERE (SELECT relhassubclass FROM pg_class WHERE oid = member.oid))
  SELECT array_agg(oid) AS members, bool_or(relkind = 'f') AS has_foreign,
    coalesce(sum(reltuples::float8) FILTER (WHERE relkind <> 'p' AND reltuples > 0::real), 0) AS estimated_rows
  FROM pg_class WHERE oid = ANY (ARRAY(SELECT oid FROM member))) AS tree,
LATERAL (SELECT ARRAY(
  SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND attnotnull AND NOT attisdropped
    AND attnum <> ALL (ARRAY(SELECT conkey[1] FROM pg_constraint
                             WHERE conrelid = c.oid AND contype = 'n' AND NOT convalidated))
  ORDER BY attnum) AS not_null OFFSET 0) AS own
WHERE c.oid = ANY ($1::oid[]))";

// A unique index is a key only if it compares as the column does. Being some type's default class is not enough:
// text_ops on a citext column lets 'a' stand beside 'A'. Types with no class of their own borrow that of a
// polymorphic or preferred type, as varchar does from text.
constexpr const char* kIndexes = R"(
SELECT i.indrelid, i.indexrelid, (SELECT relname FROM pg_class WHERE oid = i.indexrelid),
  (SELECT amname FROM pg_am WHERE oid = (SELECT relam FROM pg_class WHERE oid = i.indexrelid)), keys.names,
  i.indpred IS NOT NULL,
  i.indisunique AND i.indimmediate AND i.indisready AND NOT i.indisexclusion AND i.indpred IS NULL AND keys.plain,
  i.indisprimary, NOT i.indnullsnotdistinct
FROM pg_index i, LATERAL (
  SELECT array_agg(coalesce(a.attname, '') ORDER BY k) AS names,
    bool_and(i.indisunique AND a.attname IS NOT NULL AND a.attcollation = i.indcollation[k] AND coalesce((
      WITH RECURSIVE under(type) AS (
        SELECT a.atttypid UNION ALL SELECT (SELECT typbasetype FROM pg_type WHERE oid = under.type AND typtype = 'd')
        FROM under WHERE under.type IS NOT NULL)
      SELECT o.opcdefault AND o.opcmethod = 403::oid AND (o.opcintype IN (SELECT type FROM under) OR
        (SELECT typtype = 'p' OR typispreferred FROM pg_type WHERE oid = o.opcintype) AND NOT EXISTS (
          SELECT FROM pg_opclass WHERE opcdefault AND opcmethod = 403::oid AND opcintype IN (SELECT type FROM under)))
      FROM pg_opclass o WHERE o.oid = i.indclass[k]), false)) AS plain
  FROM generate_series(0, i.indnkeyatts - 1) AS k LEFT JOIN LATERAL (
    SELECT * FROM pg_attribute WHERE attrelid = i.indrelid AND attnum = i.indkey[k] OFFSET 0) AS a ON true) AS keys
WHERE i.indrelid = ANY ($1::oid[]) AND i.indisvalid AND i.indislive
ORDER BY i.indisprimary DESC, 3)";

// A key that refers to a partitioned table has a constraint for each partition, none of which holds alone; and it
// holds only while the triggers of that whole family fire. Its comparison must be the one that a join on the two
// columns makes, which leaves out pairs such as text with citext, or timestamp with timestamptz.
constexpr const char* kForeignKeys = R"(
SELECT c.conrelid, c.conindid, c.confrelid, c.conname, pairs.names,
  (SELECT nspname FROM pg_namespace WHERE oid = (SELECT relnamespace FROM pg_class WHERE oid = c.confrelid)),
  (SELECT relname FROM pg_class WHERE oid = c.confrelid), pairs.parent_names
FROM pg_constraint c, LATERAL (
  SELECT array_agg(a.attname ORDER BY k) AS names, array_agg(p.attname ORDER BY k) AS parent_names,
    bool_and((a.type = p.type OR ARRAY[a.type, p.type] <@ '{20,21,23}' OR ARRAY[a.type, p.type] <@ '{25,1043}')
      AND (a.attcollation = p.attcollation OR (SELECT bool_and(collisdeterministic) FROM pg_collation
                                               WHERE oid IN (a.attcollation, p.attcollation)))) AS comparable
  FROM generate_subscripts(c.conkey, 1) AS k,
  LATERAL (SELECT attname, attcollation,
             (SELECT coalesce(nullif(typbasetype, 0), oid) FROM pg_type WHERE oid = atttypid) AS type
           FROM pg_attribute WHERE attrelid = c.conrelid AND attnum = c.conkey[k] OFFSET 0) AS a,
  LATERAL (SELECT attname, attcollation,
             (SELECT coalesce(nullif(typbasetype, 0), oid) FROM pg_type WHERE oid = atttypid) AS type
           FROM pg_attribute WHERE attrelid = c.confrelid AND attnum = c.confkey[k] OFFSET 0) AS p) AS pairs
WHERE c.conrelid = ANY ($1::oid[]) AND c.contype = 'f' AND c.convalidated AND NOT c.condeferrable AND pairs.comparable
  AND to_jsonb(c) ->> 'conenforced' IS DISTINCT FROM 'false' AND to_jsonb(c) ->> 'conperiod' IS DISTINCT FROM 'true'
  AND c.confrelid = coalesce((SELECT confrelid FROM pg_constraint WHERE oid = c.conparentid), c.confrelid)
  AND (WITH RECURSIVE above(oid) AS (
         SELECT c.oid UNION ALL
         SELECT (SELECT conparentid FROM pg_constraint WHERE oid = above.oid) FROM above WHERE above.oid <> 0::oid),
       family(oid) AS (
         SELECT oid FROM above WHERE oid <> 0::oid UNION
         SELECT unnest(ARRAY(SELECT oid FROM pg_constraint WHERE conparentid = family.oid)) FROM family)
       SELECT bool_and(tgenabled IN ('O', 'A')) FROM pg_trigger WHERE tgconstraint = ANY (ARRAY(TABLE family)))
ORDER BY c.conname)";

// A partitioned table is left out, since a partition may be a foreign table, where nothing is enforced.
constexpr const char* kTableSql = R"(
SELECT ARRAY(SELECT pg_get_expr(conbin, conrelid) FROM pg_constraint k
             WHERE conrelid = c.oid AND contype = 'c' AND convalidated AND c.relkind = 'r'
               AND to_jsonb(k) ->> 'conenforced' IS DISTINCT FROM 'false' ORDER BY conname),
  CASE WHEN c.relkind = 'v' THEN rtrim(pg_get_viewdef(c.oid), ';') ELSE '' END
FROM pg_class c WHERE c.oid = $1::oid)";

Table::Kind table_kind(std::string_view relkind) {
  static const std::map<std::string_view, Table::Kind> kKinds = {{"p", Table::Kind::Partitioned},
                                                                 {"v", Table::Kind::View},
                                                                 {"m", Table::Kind::MaterializedView},
                                                                 {"f", Table::Kind::Foreign},
                                                                 {"S", Table::Kind::Sequence}};
  const auto found = kKinds.find(relkind);
  return found == kKinds.end() ? Table::Kind::Plain : found->second;
}

std::pair<Oid, Table> read_table(Fields row) {
  return {row.oid(), Table{.name = row.name(),
                           .kind = table_kind(row.string()),
                           .has_children = row.boolean(),
                           .row_security = row.boolean(),
                           .estimated_rows = row.real(),
                           .not_null = row.strings(),
                           .not_null_with_children = row.strings(),
                           .computed_columns = row.strings(),
                           .may_leave_choices = row.boolean()}};
}

struct IndexRow {
  Oid table = 0;
  Oid oid = 0;
  Index index;
  bool is_key = false;
  bool primary = false;
  bool nulls_distinct = true;
};

IndexRow read_index(Fields row) {
  return {.table = row.oid(),
          .oid = row.oid(),
          .index = {.name = row.string(), .method = row.string(), .columns = row.strings(), .partial = row.boolean()},
          .is_key = row.boolean(),
          .primary = row.boolean(),
          .nulls_distinct = row.boolean()};
}

struct Reference {
  Oid table = 0;
  Oid parent_index = 0;
  Oid parent = 0;
  ForeignKey key;
};

Reference read_reference(Fields row) {
  return {
      .table = row.oid(),
      .parent_index = row.oid(),
      .parent = row.oid(),
      .key = {.name = row.string(), .columns = row.strings(), .parent = row.name(), .parent_columns = row.strings()}};
}

void add_index(Table& table, const IndexRow& row) {
  table.indexes.push_back(row.index);
  if (row.is_key) {
    table.keys.push_back({row.index.name, row.index.columns, row.primary, row.nulls_distinct});
  }
}

}  // namespace

std::map<Oid, Table> read_tables(Session& session, const Oids& relations) {
  const auto read = [&](const char* sql, const Oids& oids, auto read_row) {
    return read_rows(session.read_catalog(sql, {oid_array_parameter(oids)}), read_row);
  };
  const auto headers = read(kTables, relations, read_table);
  std::map<Oid, Table> tables(headers.begin(), headers.end());

  const std::vector<Reference> references = read(kForeignKeys, relations, read_reference);
  Oids with_parents = relations;
  for (const Reference& reference : references) {
    with_parents.push_back(reference.parent);
  }
  std::set<Oid> keys;
  for (const IndexRow& index : read(kIndexes, with_parents, read_index)) {
    if (index.is_key) {
      keys.insert(index.oid);
    }
    if (tables.contains(index.table)) {
      add_index(tables[index.table], index);
    }
  }
  for (const Reference& reference : references) {
    if (tables.contains(reference.table) && keys.contains(reference.parent_index)) {
      tables[reference.table].foreign_keys.push_back(reference.key);
    }
  }
  return tables;
}

TableSql read_table_sql(Session& session, Oid relation) {
  const Rows rows = session.read_catalog(kTableSql, {std::to_string(relation)});
  return rows.empty() ? TableSql() : TableSql{.checks = rows.array(0, 0), .view_query = rows.string(0, 1)};
}

}  // namespace pgwhet::db
