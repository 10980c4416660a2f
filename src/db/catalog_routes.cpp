#include "db/catalog_routes.hpp"

#include <map>
#include <utility>

#include "db/catalog_fields.hpp"
#include "db/session.hpp"

namespace pgwhet::db {
namespace {

// Each query gives: the object's OID, `through`, `hazard`, `tree`, and the kind and OID of the use that it leads to.

// Some functions that are declared STABLE run SQL or read objects that only their arguments name. They are known by
// their C symbols, which an alias shares.
constexpr const char* kCalls = R"(
SELECT p.oid, r.* FROM pg_proc p, LATERAL (SELECT format('%s()', coalesce(
  (SELECT quote_ident(nspname) || '.' FROM pg_namespace WHERE oid = p.pronamespace AND nspname <> 'pg_catalog'), '')
  || quote_ident(p.proname)) OFFSET 0) AS n(name),
LATERAL (
  SELECT '', CASE
    WHEN p.provolatile = 'v' THEN 'calls the volatile function ' || n.name
    WHEN p.prolang NOT IN (12::oid, 13::oid) THEN NULL
    WHEN p.prosrc ~ '^((table|schema|database|query|cursor)_to_xml|crosstab|connectby_text|xpath_table$)'
      THEN 'calls ' || n.name || ', which runs SQL that cannot be checked'
    WHEN p.prosrc = 'pg_current_xact_id' THEN 'calls ' || n.name || ', which takes a transaction ID'
    WHEN p.prosrc IN ('pg_input_is_valid', 'pg_input_error_info', 'domain_in', 'array_in', 'record_in', 'range_in',
                      'multirange_in')
      THEN 'calls ' || n.name || ', which runs the checks of any type that it is told' END, NULL, NULL, 0::oid
  UNION ALL SELECT 'the function ' || n.name, NULL, p.prosqlbody::text, NULL, 0 WHERE p.prosqlbody IS NOT NULL
  UNION ALL SELECT 'the aggregate ' || n.name, NULL, NULL, support.kind, support.oid
  FROM pg_aggregate a, LATERAL (VALUES ('f', aggtransfn::oid), ('f', aggfinalfn), ('f', aggcombinefn),
    ('f', aggserialfn), ('f', aggdeserialfn), ('f', aggmtransfn), ('f', aggminvtransfn), ('f', aggmfinalfn),
    ('o', aggsortop), ('c', CASE WHEN agginitval IS NOT NULL THEN aggtranstype END),
    ('c', CASE WHEN aggminitval IS NOT NULL THEN aggmtranstype END)) AS support(kind, oid)
  WHERE p.prokind = 'a' AND a.aggfnoid::oid = p.oid AND support.oid <> 0::oid) AS r
WHERE p.oid = ANY ($1::oid[]))";

constexpr const char* kDefaults = R"(
SELECT oid, 'a default argument of ' || oid::regproc::text || '()', NULL,
  '(' || repeat('<> ', pronargs - pronargdefaults) || substr(proargdefaults::text, 2), NULL, 0
FROM pg_proc WHERE oid = ANY ($1::oid[]))";

// The planner may put an operator's commutator or negator in its place, and sorts, hashes and searches indexes by
// the other members of its families.
constexpr const char* kOperators = R"(
SELECT o.oid, 'the operator ' || o.oid::regoperator::text, NULL, NULL, r.* FROM pg_operator o, LATERAL (
  VALUES ('f', o.oprcode::oid), ('o', o.oprcom), ('o', o.oprnegate)
  UNION SELECT 'f', amproc FROM pg_amproc
  WHERE oid >= 16384::oid AND amprocfamily = ANY (ARRAY(
    SELECT amopfamily FROM pg_amop WHERE amopopr = o.oid AND amopmethod IN (403::oid, 405::oid)))
  UNION SELECT 'o', amopopr FROM pg_amop
  WHERE oid >= 16384::oid AND amopfamily = ANY (ARRAY(
    SELECT amopfamily FROM pg_amop WHERE amopopr = o.oid AND amopmethod IN (403::oid, 405::oid)))) AS r
WHERE o.oid = ANY ($1::oid[]))";

// Policies count whichever role they are for, since a view's owner may be reading. Those of a table's children do not
// apply through it.
constexpr const char* kScans = R"(
SELECT c.oid, r.* FROM pg_class c, LATERAL (
  SELECT '', NULL, NULL, NULL, 0
  UNION ALL SELECT 'the view ' || c.oid::regclass::text, NULL, ev_action::text, NULL, 0
  FROM pg_rewrite WHERE c.relkind = 'v' AND ev_class = c.oid AND ev_type = '1'
  UNION ALL SELECT format('the policy %I on %s', polname, c.oid::regclass), NULL, polqual::text, NULL, 0
  FROM pg_policy WHERE c.relrowsecurity AND polrelid = c.oid AND polcmd IN ('r', '*')
  UNION ALL (
    WITH RECURSIVE above(program, oid) AS (
      SELECT ftrelid, ftrelid FROM pg_foreign_table
      WHERE EXISTS (SELECT FROM unnest(ftoptions) AS setting WHERE setting LIKE 'program=%')
      UNION SELECT program, unnest(ARRAY(SELECT inhparent FROM pg_inherits WHERE inhrelid = above.oid)) FROM above)
    SELECT '', format('reads the foreign table %s, which runs a program', program::regclass), NULL, NULL, 0
    FROM above WHERE (c.relkind = 'f' OR c.relhassubclass) AND above.oid = c.oid)) AS r
WHERE c.oid = ANY ($1::oid[]))";

// to_json and its kin use a type's cast to json, unasked.
constexpr const char* kValues = R"(
SELECT t.oid, CASE WHEN r.kind = 'v' THEN '' ELSE 'the type ' || t.oid::regtype::text END, NULL, NULL, r.*
FROM pg_type t, LATERAL (
  VALUES ('f', CASE WHEN t.typoutput::oid >= 16384::oid THEN t.typoutput::oid ELSE 0 END),
    ('v', t.typbasetype), ('v', t.typelem)
  UNION SELECT 'v', atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0
  UNION SELECT 'v', rngtypid FROM pg_range WHERE rngmultitypid = t.oid
  UNION SELECT part.* FROM pg_range, LATERAL (VALUES ('v', rngsubtype), ('f', rngcanonical), ('f', rngsubdiff))
    AS part WHERE rngtypid = t.oid
  UNION SELECT 'f', castfunc FROM pg_cast WHERE oid >= 16384::oid AND castsource = t.oid AND casttarget = 114::oid
  UNION SELECT 'o', amopopr FROM pg_amop WHERE oid >= 16384::oid AND amopfamily = ANY (ARRAY(
    SELECT opcfamily FROM pg_opclass WHERE opcmethod IN (403::oid, 405::oid)
      AND (opcdefault AND opcintype = t.oid OR oid = (SELECT rngsubopc FROM pg_range WHERE rngtypid = t.oid))))
  ) AS r(kind, oid)
WHERE t.oid = ANY ($1::oid[]))";

constexpr const char* kConversions = R"(
SELECT t.oid, r.* FROM pg_type t, LATERAL (
  SELECT 'the type ' || t.oid::regtype::text, NULL, NULL, 'f', function
  FROM (VALUES (t.typinput::oid), (t.typmodin)) AS f(function) WHERE function >= 16384::oid
  UNION ALL SELECT '', NULL, NULL, 'c', part FROM (
    VALUES (t.typbasetype), (t.typelem)
    UNION SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0
    UNION SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)) AS parts(part)
  UNION ALL SELECT 'a check of the domain ' || t.oid::regtype::text, NULL, conbin::text, NULL, 0
  FROM pg_constraint WHERE contypid = t.oid AND contype = 'c') AS r
WHERE t.oid = ANY ($1::oid[]))";

const char* query_for(Use::Kind kind) {
  switch (kind) {
    case Use::Kind::Call:
      return kCalls;
    case Use::Kind::Defaults:
      return kDefaults;
    case Use::Kind::Operator:
      return kOperators;
    case Use::Kind::Scan:
      return kScans;
    case Use::Kind::Value:
      return kValues;
    case Use::Kind::Convert:
      break;
  }
  return kConversions;
}

Route read_route(Fields& row) {
  return {.through = row.string(),
          .hazard = row.string(),
          .tree = row.string(),
          .to = {.kind = static_cast<Use::Kind>(row.letter()), .oid = row.oid()}};
}

}  // namespace

std::vector<Route> read_routes(Session& session, const std::vector<Use>& uses) {
  std::map<Use::Kind, Oids> oids;
  std::multimap<std::pair<Use::Kind, Oid>, Use> askers;
  for (const Use& use : uses) {
    oids[use.kind].push_back(use.oid);
    askers.emplace(std::pair(use.kind, use.oid), use);
  }
  std::vector<Route> routes;
  for (const auto& [kind, objects] : oids) {
    const Rows rows = session.read_catalog(query_for(kind), {oid_array_parameter(objects)});
    for (int row = 0; row < rows.size(); ++row) {
      Fields fields(rows, row);
      const Oid oid = fields.oid();
      Route route = read_route(fields);
      for (auto [asker, end] = askers.equal_range({kind, oid}); asker != end; ++asker) {
        route.from = asker->second;
        routes.push_back(route);
      }
    }
  }
  return routes;
}

}  // namespace pgwhet::db
