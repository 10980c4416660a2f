#include "db/catalog_rules.hpp"

#include <algorithm>

#include "db/catalog_fields.hpp"
#include "db/quote.hpp"
#include "db/session.hpp"

namespace pgwhet::db {
namespace {

// A foreign key to a partitioned table has a further entry for each partition, which says nothing new. The bounds
// leave out partitions that have keys or NOT NULLs of their own, and hashing that has a partition for every row.
constexpr const char* kTables = R"(
  WITH RECURSIVE wanted(oid) AS (
    SELECT c.oid FROM unnest($1::name[], $2::name[]) w(schema, name)
      JOIN pg_namespace n ON n.nspname = w.schema JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = w.name
    UNION
    SELECT more.oid FROM wanted w, LATERAL (
      SELECT k.confrelid FROM pg_constraint k WHERE k.conrelid = w.oid AND k.contype = 'f'
        AND NOT EXISTS (SELECT FROM pg_constraint up WHERE up.oid = k.conparentid AND up.conrelid = k.conrelid)
      UNION ALL
      SELECT inhrelid FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid
      WHERE inhparent = w.oid AND NOT c.relispartition) more(oid))
  SELECT c.oid, n.nspname, c.relname, c.relkind, c.relrowsecurity,
    ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = c.oid AND c.relkind <> 'p' ORDER BY 1),
    ARRAY(SELECT relid::oid FROM pg_partition_ancestors(c.oid) WHERE relid <> c.oid),
    CASE WHEN c.relkind <> 'p' THEN pg_get_partition_constraintdef(c.oid) ELSE (
      WITH leaves AS (
        SELECT l.oid, t.parentrelid, pg_get_expr(l.relpartbound, l.oid) AS bound
        FROM pg_partition_tree(c.oid) t JOIN pg_class l ON l.oid = t.relid AND l.relkind = 'r'
        WHERE NOT EXISTS (
          SELECT FROM pg_partition_ancestors(l.oid) up
          WHERE up.relid <> c.oid AND up.relid NOT IN (SELECT relid FROM pg_partition_ancestors(c.oid)) AND (
            EXISTS (SELECT FROM pg_constraint WHERE conrelid = up.relid AND contype IN ('f', 'x') AND conparentid = 0)
            OR EXISTS (SELECT FROM pg_index JOIN pg_class i ON i.oid = indexrelid
                       WHERE indrelid = up.relid AND indisunique AND NOT i.relispartition)))
          AND (SELECT count(*) FROM pg_attribute WHERE attrelid = l.oid AND attnotnull) =
              (SELECT count(*) FROM pg_attribute WHERE attrelid = c.oid AND attnotnull)
        ORDER BY l.oid DESC LIMIT 500)
      SELECT coalesce(string_agg('(' || concat_ws(' AND ',
        CASE WHEN (SELECT sum(1 / substring(s.bound FROM 'modulus (\d+)')::numeric) FROM leaves s
                   WHERE s.parentrelid = l.parentrelid AND l.bound LIKE 'FOR VALUES WITH%') > 0.999999
          THEN regexp_replace(pg_get_partition_constraintdef(l.oid),
                              'satisfies_hash_partition\(''' || l.parentrelid::oid || '''[^()]*\)', 'true')
          ELSE coalesce(pg_get_partition_constraintdef(l.oid), 'true') END,
        (SELECT string_agg(pg_get_expr(conbin, conrelid), ' AND ') FROM pg_constraint
         WHERE conrelid = l.oid AND contype = 'c')) || ')', ' OR '), 'false')
      FROM leaves l) END
  FROM wanted JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace
  ORDER BY n.nspname, c.relname)";

constexpr const char* kColumns = R"(
  SELECT a.attrelid, a.attname, format_type(a.atttypid, a.atttypmod), b.typname, b.typcategory, chain.typmod,
    (SELECT typname FROM pg_type
     WHERE oid = coalesce((SELECT rngsubtype FROM pg_range WHERE rngtypid = b.oid), b.typelem)),
    ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid IN (b.oid, b.typelem) ORDER BY enumsortorder),
    chain.domains, a.attnotnull OR chain.not_null, a.atthasdef OR a.attidentity <> '' OR chain.domains <> '{}',
    a.attidentity = 'a',
    (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
     WHERE adrelid = a.attrelid AND adnum = a.attnum AND a.attgenerated <> '')
  FROM pg_attribute a, LATERAL (
    WITH RECURSIVE down(oid, typmod, domains, not_null) AS (
      SELECT a.atttypid, a.atttypmod, '{}'::text[], false
      UNION ALL
      SELECT t.typbasetype, t.typtypmod, domains || format_type(t.oid, NULL), not_null OR t.typnotnull
      FROM down, LATERAL (SELECT * FROM pg_type WHERE oid = down.oid AND typtype = 'd' OFFSET 0) t)
    SELECT * FROM down ORDER BY cardinality(domains) DESC LIMIT 1) chain,
    LATERAL (SELECT * FROM pg_type WHERE oid = chain.oid OFFSET 0) b
  WHERE a.attrelid = ANY ($1::oid[]) AND a.attnum > 0 AND NOT a.attisdropped
  ORDER BY a.attrelid, a.attnum)";

// A key WITHOUT OVERLAPS is an exclusion constraint in all but name.
constexpr const char* kConstraints = R"(
  SELECT k.conrelid, CASE WHEN k.contype IN ('p', 'u') THEN 'x' ELSE k.contype::text END, k.conname,
    pg_get_constraintdef(k.oid), pg_get_expr(k.conbin, k.conrelid),
    ARRAY(SELECT attname FROM unnest(k.conkey) WITH ORDINALITY u(number, place)
          JOIN pg_attribute ON attrelid = k.conrelid AND attnum = number ORDER BY place),
    k.confrelid,
    ARRAY(SELECT attname FROM unnest(k.confkey) WITH ORDINALITY u(number, place)
          JOIN pg_attribute ON attrelid = k.confrelid AND attnum = number ORDER BY place),
    k.condeferrable, NOT k.convalidated AND NOT c.relhassubclass AND k.coninhcount = 0 AND k.conparentid = 0
  FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid
  WHERE k.conrelid = ANY ($1::oid[])
    AND (k.contype IN ('c', 'f', 'x') OR (k.contype = 'n' AND NOT k.convalidated)
         OR (k.contype IN ('p', 'u') AND k.conexclop IS NOT NULL))
    AND NOT EXISTS (SELECT FROM pg_constraint up WHERE up.oid = k.conparentid AND up.conrelid = k.conrelid)
  UNION ALL
  SELECT x.indrelid, CASE WHEN x.indisprimary THEN 'p' ELSE 'i' END, i.relname,
    substr(pg_get_indexdef(i.oid), 1 + length(format('CREATE UNIQUE INDEX %I ON %s%I.%I ', i.relname,
                                                     CASE i.relkind WHEN 'I' THEN 'ONLY ' END, n.nspname, c.relname))),
    NULL,
    ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = x.indrelid AND x.indpred IS NULL AND x.indexprs IS NULL
          AND attnum = ANY ((x.indkey::int2[])[0:x.indnkeyatts - 1]) ORDER BY attnum),
    0, '{}', NOT x.indimmediate, false
  FROM pg_index x JOIN pg_class i ON i.oid = x.indexrelid JOIN pg_class c ON c.oid = x.indrelid
    JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE x.indrelid = ANY ($1::oid[]) AND x.indisunique AND x.indisready AND NOT x.indisexclusion
  UNION ALL
  SELECT polrelid, 'r', polname,
    format('AS %s FOR SELECT USING (%s)', CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
           pg_get_expr(polqual, polrelid)),
    pg_get_expr(polqual, polrelid), '{}', 0, '{}', false, false
  FROM pg_policy WHERE polrelid = ANY ($1::oid[]) AND polcmd IN ('r', '*') AND polroles = '{0}' AND polqual IS NOT NULL
  ORDER BY 1, 2, 3)";

constexpr const char* kDomainChecks = R"(
  WITH RECURSIVE used(oid) AS (
    SELECT atttypid FROM pg_attribute WHERE attrelid = ANY ($1::oid[]) AND attnum > 0 AND atttypid >= 10000
    UNION
    SELECT part FROM used, LATERAL (SELECT * FROM pg_type WHERE oid = used.oid OFFSET 0) t, LATERAL (
      VALUES (t.typbasetype), (t.typelem)
      UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0
      UNION ALL SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)) parts(part)
    WHERE part >= 10000)
  SELECT format_type(t.oid, NULL), format_type(t.typbasetype, t.typtypmod), condition
  FROM used, LATERAL (SELECT * FROM pg_type WHERE oid = used.oid AND typtype = 'd' OFFSET 0) t, LATERAL (
    SELECT pg_get_expr(conbin, 0) FROM pg_constraint WHERE contypid = t.oid AND contype = 'c'
    UNION ALL SELECT 'VALUE IS DISTINCT FROM NULL' WHERE t.typnotnull) checks(condition)
  ORDER BY 1, 3)";

StoredTable read_table(Fields row) {
  return {.oid = row.oid(),
          .name = row.name(),
          .kind = row.letter(),
          .row_security = row.boolean(),
          .children = row.oids(),
          .partition_of = row.oids(),
          .bounds = row.string()};
}

std::pair<Oid, StoredColumn> read_column(Fields row) {
  return {row.oid(),
          {.name = row.string(),
           .type_sql = row.string(),
           .base_type = row.string(),
           .category = row.letter(),
           .typmod = row.integer(),
           .element_type = row.string(),
           .labels = row.strings(),
           .domains = row.strings(),
           .not_null = row.boolean(),
           .has_default = row.boolean(),
           .always_identity = row.boolean(),
           .generation = row.string()}};
}

std::pair<Oid, StoredConstraint> read_constraint(Fields row) {
  return {row.oid(),
          {.kind = static_cast<StoredConstraint::Kind>(row.letter()),
           .name = row.string(),
           .definition = row.string(),
           .condition = row.string(),
           .columns = row.strings(),
           .parent = row.oid(),
           .parent_columns = row.strings(),
           .deferrable = row.boolean(),
           .unvalidated = row.boolean()}};
}

}  // namespace

std::vector<StoredTable> read_stored_tables(Session& session, const std::vector<QualifiedName>& names) {
  std::vector<std::string> schemas;
  std::vector<std::string> relations;
  for (const QualifiedName& name : names) {
    schemas.push_back(name.schema);
    relations.push_back(name.name);
  }
  std::vector<StoredTable> tables =
      read_rows(session.read_catalog(kTables, {array_parameter(schemas), array_parameter(relations)}), read_table);
  Oids oids(tables.size());
  std::ranges::transform(tables, oids.begin(), &StoredTable::oid);
  const Parameters wanted = {oid_array_parameter(oids)};
  for (auto& [oid, column] : read_rows(session.read_catalog(kColumns, wanted), read_column)) {
    std::ranges::find(tables, oid, &StoredTable::oid)->columns.push_back(std::move(column));
  }
  for (auto& [oid, constraint] : read_rows(session.read_catalog(kConstraints, wanted), read_constraint)) {
    std::ranges::find(tables, oid, &StoredTable::oid)->constraints.push_back(std::move(constraint));
  }
  return tables;
}

std::vector<DomainCheck> read_domain_checks(Session& session, const Oids& tables) {
  return read_rows(session.read_catalog(kDomainChecks, {oid_array_parameter(tables)}), [](Fields row) {
    return DomainCheck{.domain_sql = row.string(), .base_sql = row.string(), .condition = row.string()};
  });
}

bool sorts_by_bytes(Session& session) {
  return session
      .read_catalog(
          "SELECT datlocprovider = 'b' OR (datlocprovider = 'c' AND datcollate ~ '^(C|POSIX)($|[.])') "
          "FROM pg_database WHERE datname = current_database()")
      .boolean(0, 0);
}

}  // namespace pgwhet::db
