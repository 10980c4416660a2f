// Reads the facts that rewrites may rest on. Every condition here keeps out a constraint that rows can break.
// Columns that only newer servers have are read through to_jsonb.

#include <algorithm>
#include <map>

#include "db/catalog.hpp"
#include "db/session.hpp"

namespace pgwhet::db {
namespace {

// Nothing enforces a foreign table's constraints, and a child may lack its parent's NOT NULL.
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
  ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND attgenerated = 'v')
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

Table::Kind table_kind(std::string_view relkind) {
  static const std::map<std::string_view, Table::Kind> kKinds = {{"p", Table::Kind::Partitioned},
                                                                 {"v", Table::Kind::View},
                                                                 {"m", Table::Kind::MaterializedView},
                                                                 {"f", Table::Kind::Foreign},
                                                                 {"S", Table::Kind::Sequence}};
  const auto found = kKinds.find(relkind);
  return found == kKinds.end() ? Table::Kind::Plain : found->second;
}

// The result's columns, in the order of each query.
enum TableField : std::uint8_t {
  kOid,
  kSchema,
  kName,
  kKind,
  kChildren,
  kSecurity,
  kRows,
  kNotNull,
  kTreeNotNull,
  kComputed
};
enum IndexField : std::uint8_t { kTable, kIndex, kIndexName, kMethod, kKeys, kPartial, kIsKey, kPrimary, kDistinct };
enum ReferenceField : std::uint8_t { kChild, kKey, kParent, kLabel, kFrom, kParentSchema, kParentName, kTo };

std::map<Oid, Table> read_headers(Session& session, const Oids& relations) {
  const Rows rows = session.read_catalog(kTables, {oid_array_parameter(relations)});
  std::map<Oid, Table> tables;
  for (int row = 0; row < rows.size(); ++row) {
    tables[rows.oid(row, kOid)] = {.name = {rows.string(row, kSchema), rows.string(row, kName)},
                                   .kind = table_kind(rows.text(row, kKind)),
                                   .has_children = rows.boolean(row, kChildren),
                                   .row_security = rows.boolean(row, kSecurity),
                                   .estimated_rows = rows.real(row, kRows),
                                   .not_null = rows.array(row, kNotNull),
                                   .not_null_with_children = rows.array(row, kTreeNotNull),
                                   .computed_columns = rows.array(row, kComputed)};
  }
  return tables;
}

// Gives the indexes that are keys, of `tables` and of the other `relations` too.
Oids add_indexes(Session& session, const Oids& relations, std::map<Oid, Table>& tables) {
  const Rows rows = session.read_catalog(kIndexes, {oid_array_parameter(relations)});
  Oids keys;
  for (int row = 0; row < rows.size(); ++row) {
    const bool is_key = rows.boolean(row, kIsKey);
    if (is_key) {
      keys.push_back(rows.oid(row, kIndex));
    }
    const auto found = tables.find(rows.oid(row, kTable));
    if (found == tables.end()) {
      continue;
    }
    Table& table = found->second;
    const Index& index = table.indexes.emplace_back(Index{.name = rows.string(row, kIndexName),
                                                          .method = rows.string(row, kMethod),
                                                          .columns = rows.array(row, kKeys),
                                                          .partial = rows.boolean(row, kPartial)});
    if (is_key) {
      table.keys.push_back({.name = index.name,
                            .columns = index.columns,
                            .primary = rows.boolean(row, kPrimary),
                            .nulls_distinct = rows.boolean(row, kDistinct)});
    }
  }
  return keys;
}

}  // namespace

std::vector<std::pair<Oid, Table>> read_tables(Session& session, const Oids& relations) {
  std::map<Oid, Table> tables = read_headers(session, relations);
  const Rows references = session.read_catalog(kForeignKeys, {oid_array_parameter(relations)});
  Oids with_parents = relations;
  for (int row = 0; row < references.size(); ++row) {
    with_parents.push_back(references.oid(row, kParent));
  }
  const Oids keys = add_indexes(session, with_parents, tables);
  for (int row = 0; row < references.size(); ++row) {
    const auto child = tables.find(references.oid(row, kChild));
    if (child != tables.end() && std::ranges::find(keys, references.oid(row, kKey)) != keys.end()) {
      child->second.foreign_keys.push_back(
          {.name = references.string(row, kLabel),
           .columns = references.array(row, kFrom),
           .parent = {references.string(row, kParentSchema), references.string(row, kParentName)},
           .parent_columns = references.array(row, kTo)});
    }
  }
  return {tables.begin(), tables.end()};
}

}  // namespace pgwhet::db
