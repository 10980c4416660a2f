#include "db/catalog.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "db/catalog_fields.hpp"
#include "db/quote.hpp"
#include "db/session.hpp"

namespace pgwhet::db {
namespace {

constexpr const char* kFind = R"(
SELECT w.position - 1, found.oid
FROM unnest($1::"char"[], $2::name[], $3::name[]) WITH ORDINALITY AS w(kind, schema, name, position),
LATERAL (SELECT (SELECT oid FROM pg_namespace WHERE nspname = w.schema) OFFSET 0) AS n(oid),
LATERAL (SELECT oid FROM pg_class WHERE w.kind = 'r' AND relname = w.name AND relnamespace = n.oid
  UNION ALL SELECT oid FROM pg_type WHERE w.kind = 't' AND typname = w.name AND typnamespace = n.oid
  UNION ALL SELECT oid FROM pg_proc WHERE w.kind = 'f' AND proname = w.name AND pronamespace = n.oid
  UNION ALL SELECT oid FROM pg_operator WHERE w.kind = 'o' AND oprname = w.name AND oprnamespace = n.oid
  UNION ALL SELECT oid FROM pg_collation WHERE w.kind = 'c' AND collname = w.name AND collnamespace = n.oid
    AND collencoding IN (-1, pg_char_to_encoding(getdatabaseencoding()))
  UNION ALL SELECT oid FROM pg_ts_config WHERE w.kind = 'g' AND cfgname = w.name AND cfgnamespace = n.oid
  UNION ALL SELECT oid FROM pg_ts_dict WHERE w.kind = 'd' AND dictname = w.name AND dictnamespace = n.oid
  UNION ALL SELECT oid FROM pg_namespace WHERE w.kind = 's' AND nspname = w.name
  UNION ALL SELECT oid FROM pg_roles WHERE w.kind = 'u' AND rolname = w.name
  OFFSET 0) AS found)";

constexpr const char* kRelations = R"(
SELECT c.oid, (SELECT nspname FROM pg_namespace WHERE oid = c.relnamespace), c.relname, c.relkind, c.reltype,
  coalesce((SELECT typarray FROM pg_type WHERE oid = c.reltype), 0), c.reloftype,
  ARRAY(SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid AND c.relkind IN ('r', 'p', 'f') ORDER BY inhseqno),
  ARRAY(SELECT (SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum = k.number)
        FROM unnest((SELECT conkey FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p' AND NOT condeferrable))
          AS k(number)),
  a.*
FROM pg_class c, LATERAL (
  SELECT coalesce(array_agg(attname), '{}'), coalesce(array_agg(atttypid), '{}'),
    coalesce(array_agg(format_type(atttypid, atttypmod)), '{}'), coalesce(array_agg(attcollation), '{}'),
    coalesce(array_agg(coalesce((pg_identify_object('pg_collation'::regclass, nullif(attcollation, 0), 0)).identity, '')),
             '{}'),
    coalesce(array_agg(attnotnull AND c.relkind <> 'f' AND NOT attnum = ANY (ARRAY(
      SELECT conkey[1] FROM pg_constraint WHERE conrelid = c.oid AND contype = 'n' AND NOT convalidated))), '{}')
  FROM (SELECT * FROM pg_attribute
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND c.relkind NOT IN ('i', 'I') ORDER BY attnum) a) a
WHERE c.oid = ANY ($1::oid[]))";

constexpr const char* kTypes = R"(
SELECT t.oid, (SELECT nspname FROM pg_namespace WHERE oid = t.typnamespace), t.typname, t.typtype, t.typcategory,
  t.typispreferred, t.typmodin::oid <> 0, t.typarray, t.typrelid,
  coalesce((SELECT oid FROM pg_type WHERE oid = t.typelem AND typarray = t.oid),
           (SELECT rngtypid FROM pg_range WHERE rngmultitypid = t.oid), 0),
  coalesce(r.rngsubtype, t.typbasetype), format_type(coalesce(r.rngsubtype, t.typbasetype), t.typtypmod),
  coalesce(r.rngcollation, t.typcollation),
  (pg_identify_object('pg_collation'::regclass, nullif(coalesce(r.rngcollation, t.typcollation), 0), 0)).identity,
  format_type(r.rngmultitypid, NULL),
  ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder)
FROM pg_type t LEFT JOIN pg_range r ON r.rngtypid = t.oid
WHERE t.oid = ANY ($1::oid[]))";

constexpr const char* kFunctions = R"(
SELECT p.oid, (SELECT nspname FROM pg_namespace WHERE oid = p.pronamespace), p.proname, p.prokind, p.provolatile,
  p.proisstrict, p.proleakproof, p.proretset, p.prorettype, p.provariadic, (p.proargtypes::oid[])[:],
  coalesce(p.proallargtypes, '{}'), coalesce(p.proargmodes, '{}'), coalesce(p.proargnames, '{}'),
  p.pronargdefaults, p.proargdefaults, coalesce(a.aggkind, 'n'), coalesce(a.aggnumdirectargs, 0)
FROM pg_proc p LEFT JOIN pg_aggregate a ON a.aggfnoid::oid = p.oid
WHERE p.oid = ANY ($1::oid[]))";

constexpr const char* kOperators = R"(
SELECT o.oid, (SELECT nspname FROM pg_namespace WHERE oid = o.oprnamespace), o.oprname, o.oprleft, o.oprright,
  o.oprresult, o.oprcode::oid, o.oprcanmerge, o.oprcanhash
FROM pg_operator o WHERE o.oid = ANY ($1::oid[]))";

// The column that holds an ICU locale has had two names.
constexpr const char* kCollations = R"(
SELECT c.oid, (SELECT nspname FROM pg_namespace WHERE oid = c.collnamespace), c.collname, c.collisdeterministic,
  CASE WHEN c.collprovider = 'i' THEN coalesce(to_jsonb(c) ->> 'colllocale', to_jsonb(c) ->> 'colliculocale') END,
  c.collisdeterministic AND (c.collprovider = 'b' OR c.collcollate IN ('C', 'POSIX'))
FROM pg_collation c WHERE c.oid = ANY ($1::oid[]))";

constexpr const char* kViewQueries = "SELECT oid, pg_get_viewdef(oid) FROM unnest($1::oid[]) AS oid";

constexpr const char* kCasts = R"(
SELECT castsource, casttarget, castfunc, castcontext, castmethod FROM pg_cast
WHERE castsource = ANY ($1::oid[]) OR casttarget = ANY ($1::oid[])
  OR $2::boolean AND castsource < 10000::oid AND casttarget < 10000::oid)";

// Of support functions, binding needs only comparison, hashing and that for RANGE frames.
constexpr const char* kFamilyMembers = R"(
SELECT m.kind, (SELECT nspname FROM pg_namespace WHERE oid = f.opfnamespace), f.opfname, f.opfmethod, m.left_type,
  m.right_type, m.number, m.object, (SELECT nspname FROM pg_namespace WHERE oid = m.schema), m.name
FROM (SELECT 'c', opcfamily, opcintype, opcintype, 0, 0::oid, opcnamespace, opcname
      FROM pg_opclass WHERE oid >= 16384::oid AND opcdefault
      UNION ALL SELECT 'o', amopfamily, amoplefttype, amoprighttype, amopstrategy, amopopr, NULL, NULL
      FROM pg_amop WHERE oid >= 16384::oid
      UNION ALL SELECT 'f', amprocfamily, amproclefttype, amprocrighttype, amprocnum, amproc::oid, NULL, NULL
      FROM pg_amproc WHERE oid >= 16384::oid AND amprocnum IN (1, 3))
  AS m(kind, family, left_type, right_type, number, object, schema, name)
JOIN pg_opfamily f ON f.oid = m.family AND f.opfmethod IN (403::oid, 405::oid)
WHERE m.left_type = ANY ($1::oid[]) OR $2::boolean AND m.left_type < 10000::oid)";

constexpr const char* kExtensions = R"(
WITH RECURSIVE needed(oid, depth) AS (
  SELECT refobjid, 0 FROM pg_depend
  WHERE classid IN ('pg_class'::regclass, 'pg_type'::regclass, 'pg_proc'::regclass, 'pg_operator'::regclass,
                    'pg_ts_dict'::regclass)
    AND objid = ANY ($1::oid[]) AND deptype = 'e'
  UNION
  SELECT required.oid, depth + 1 FROM needed, LATERAL (
    SELECT refobjid FROM pg_depend
    WHERE classid = 'pg_extension'::regclass AND objid = needed.oid AND refclassid = classid OFFSET 0) AS required(oid))
SELECT (SELECT nspname FROM pg_namespace WHERE oid = e.extnamespace), e.extname, e.extversion
FROM (SELECT oid, max(depth) AS depth FROM needed GROUP BY oid) n JOIN pg_extension e USING (oid)
ORDER BY n.depth DESC, e.extname)";

std::vector<ColumnDefinition> read_columns(Fields& row) {
  const auto names = row.strings();
  const auto types = row.oids();
  const auto type_names = row.strings();
  const auto collations = row.oids();
  const auto collation_names = row.strings();
  const auto not_null = row.strings();
  std::vector<ColumnDefinition> columns;
  columns.reserve(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    columns.push_back({names[i], types[i], type_names[i], collations[i], collation_names[i], not_null[i] == "t"});
  }
  return columns;
}

}  // namespace

std::string oid_array_parameter(const Oids& oids) { return fmt::format("{{{}}}", fmt::join(oids, ",")); }

std::string quote_name(const QualifiedName& name) {
  return quote_identifier(name.schema) + "." + quote_identifier(name.name);
}

Catalog::Catalog(Session& session)
    : query_([&session](const char* sql, const Parameters& values) { return session.read_catalog(sql, values); }) {}

Catalog::Catalog(Connection& connection)
    : query_([&connection](const char* sql, const Parameters& values) { return connection.query(sql, values); }) {}

template <typename Read>
auto Catalog::read_each(const char* sql, const Oids& oids, Read read) const {
  using Values = std::vector<decltype(read(std::declval<Fields>()))>;
  return oids.empty() ? Values() : read_rows(query_(sql, {oid_array_parameter(oids)}), read);
}

std::vector<Oids> Catalog::find(const std::vector<ObjectName>& names) const {
  std::vector<Oids> found(names.size());
  if (names.empty()) {
    return found;
  }
  std::vector<std::string> kinds;
  std::vector<std::string> schemas;
  std::vector<std::string> bare_names;
  for (const auto& [kind, name] : names) {
    kinds.emplace_back(1, static_cast<char>(kind));
    schemas.push_back(name.schema);
    bare_names.push_back(name.name);
  }
  const Rows rows = query_(kFind, {array_parameter(kinds), array_parameter(schemas), array_parameter(bare_names)});
  for (int row = 0; row < rows.size(); ++row) {
    found.at(static_cast<std::size_t>(rows.integer(row, 0))).push_back(rows.oid(row, 1));
  }
  return found;
}

std::vector<RelationDefinition> Catalog::relations(const Oids& oids) const {
  return read_each(kRelations, oids, [](Fields row) {
    RelationDefinition relation{.oid = row.oid(),
                                .name = row.name(),
                                .kind = row.letter(),
                                .row_type = row.oid(),
                                .row_array_type = row.oid(),
                                .of_type = row.oid(),
                                .parents = row.oids(),
                                .primary_key = row.strings()};
    relation.columns = read_columns(row);
    return relation;
  });
}

std::vector<TypeDefinition> Catalog::types(const Oids& oids) const {
  return read_each(kTypes, oids, [](Fields row) {
    return TypeDefinition{.oid = row.oid(),
                          .name = row.name(),
                          .kind = row.letter(),
                          .category = row.letter(),
                          .preferred = row.boolean(),
                          .takes_modifier = row.boolean(),
                          .array = row.oid(),
                          .relation = row.oid(),
                          .owner_type = row.oid(),
                          .base = row.oid(),
                          .base_sql = row.string(),
                          .collation = row.oid(),
                          .collation_sql = row.string(),
                          .multirange_sql = row.string(),
                          .labels = row.strings()};
  });
}

std::vector<FunctionDefinition> Catalog::functions(const Oids& oids) const {
  return read_each(kFunctions, oids, [](Fields row) {
    return FunctionDefinition{.oid = row.oid(),
                              .name = row.name(),
                              .kind = row.letter(),
                              .volatility = row.letter(),
                              .strict = row.boolean(),
                              .leakproof = row.boolean(),
                              .returns_set = row.boolean(),
                              .result = row.oid(),
                              .variadic = row.oid(),
                              .arguments = row.oids(),
                              .all_arguments = row.oids(),
                              .modes = row.strings(),
                              .argument_names = row.strings(),
                              .default_count = row.integer(),
                              .defaults = row.string(),
                              .aggregate_kind = row.letter(),
                              .direct_arguments = row.integer()};
  });
}

std::vector<OperatorDefinition> Catalog::operators(const Oids& oids) const {
  return read_each(kOperators, oids, [](Fields row) {
    return OperatorDefinition{.oid = row.oid(),
                              .name = row.name(),
                              .left = row.oid(),
                              .right = row.oid(),
                              .result = row.oid(),
                              .function = row.oid(),
                              .merges = row.boolean(),
                              .hashes = row.boolean()};
  });
}

std::vector<CollationDefinition> Catalog::collations(const Oids& oids) const {
  return read_each(kCollations, oids, [](Fields row) {
    return CollationDefinition{.oid = row.oid(),
                               .name = row.name(),
                               .deterministic = row.boolean(),
                               .icu_locale = row.string(),
                               .by_bytes = row.boolean()};
  });
}

std::vector<std::pair<Oid, std::string>> Catalog::view_queries(const Oids& views) const {
  return read_each(kViewQueries, views, [](Fields row) { return std::pair{row.oid(), row.string()}; });
}

std::vector<CastDefinition> Catalog::casts(const Oids& types, bool builtin) const {
  if (types.empty() && !builtin) {
    return {};
  }
  return read_rows(query_(kCasts, {oid_array_parameter(types), builtin ? "t" : "f"}), [](Fields row) {
    return CastDefinition{.source = row.oid(),
                          .target = row.oid(),
                          .function = row.oid(),
                          .context = row.letter(),
                          .method = row.letter()};
  });
}

std::vector<FamilyMember> Catalog::family_members(const Oids& types, bool builtin) const {
  if (types.empty() && !builtin) {
    return {};
  }
  return read_rows(query_(kFamilyMembers, {oid_array_parameter(types), builtin ? "t" : "f"}), [](Fields row) {
    return FamilyMember{.kind = static_cast<FamilyMember::Kind>(row.letter()),
                        .family = row.name(),
                        .method = row.oid(),
                        .left = row.oid(),
                        .right = row.oid(),
                        .number = row.integer(),
                        .object = row.oid(),
                        .class_name = row.name()};
  });
}

std::vector<ExtensionDefinition> Catalog::extensions(const Oids& objects) const {
  return read_each(kExtensions, objects,
                   [](Fields row) { return ExtensionDefinition{.name = row.name(), .version = row.string()}; });
}

}  // namespace pgwhet::db
