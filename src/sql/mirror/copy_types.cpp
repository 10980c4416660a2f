#include "sql/mirror/copy_types.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "db/error.hpp"
#include "db/quote.hpp"
#include "sql/mirror/mirror_database.hpp"

namespace pgwhet::sql {
namespace {

using db::ObjectKind;

// The mirror has the type already if initdb, an extension or another type made it.
bool adopt_type(Replica& replica, const db::TypeDefinition& type) {
  const db::Rows found = replica.connection().query(
      "SELECT oid, typarray FROM pg_type WHERE oid = to_regtype($1)::oid AND typcategory = $2",
      {db::quote_name(type.name), std::string(1, type.category)});
  if (!found.empty()) {
    replica.link(ObjectKind::Type, type.oid, found.oid(0, 0));
    replica.link(ObjectKind::Type, type.array, found.oid(0, 1));
  }
  return !found.empty();
}

// An enum brings its array along, and has no functions of its own. It then becomes a type that holds text.
void create_stand_in(Replica& replica, const db::TypeDefinition& type) {
  const std::string name = db::quote_name(type.name);
  replica.connection().query(fmt::format("CREATE TYPE {} AS ENUM ()", name));
  replica.connection().query(fmt::format(R"(
    WITH shared AS (
      SELECT oid, typarray, CASE WHEN $4::boolean THEN 100 ELSE 0 END::oid AS collation_oid,
        CASE WHEN $5::boolean THEN '{0}.modifier_in' ELSE '-' END::regproc AS modifier_in,
        CASE WHEN $5::boolean THEN '{0}.modifier_out' ELSE '-' END::regproc AS modifier_out
      FROM pg_type WHERE oid = $1::regtype::oid),
    its_array AS (
      UPDATE pg_type t SET typcollation = collation_oid, typmodin = modifier_in, typmodout = modifier_out
      FROM shared WHERE t.oid = shared.typarray)
    UPDATE pg_type t SET typtype = 'b', typlen = -1, typbyval = false, typstorage = 'x', typinput = 'textin',
      typoutput = 'textout', typreceive = '-', typsend = '-', typcategory = $2, typispreferred = $3,
      typcollation = collation_oid, typmodin = modifier_in, typmodout = modifier_out
    FROM shared WHERE t.oid = shared.oid)",
                                         kPrivateSchema),
                             {name, std::string(1, type.category), type.preferred ? "t" : "f",
                              type.collation != 0 ? "t" : "f", type.takes_modifier ? "t" : "f"});
  replica.stand_in_types.insert(type.name.name);
}

std::string enum_definition(const db::TypeDefinition& type) {
  std::vector<std::string> labels;
  labels.reserve(type.labels.size());
  for (const std::string& label : type.labels) {
    labels.push_back(db::quote_literal(label));
  }
  return fmt::format("CREATE TYPE {} AS ENUM ({})", db::quote_name(type.name), fmt::join(labels, ", "));
}

// Without its constraints, which would run the user's functions on literals.
std::string domain_definition(const db::TypeDefinition& type) {
  return fmt::format("CREATE DOMAIN {} AS {}{}", db::quote_name(type.name), type.base_sql,
                     type.collation == 0 ? "" : " COLLATE " + type.collation_sql);
}

std::string range_definition(const db::TypeDefinition& type) {
  return fmt::format("CREATE TYPE {} AS RANGE (subtype = {}, multirange_type_name = {}{})", db::quote_name(type.name),
                     type.base_sql, type.multirange_sql,
                     type.collation == 0 ? "" : ", collation = " + type.collation_sql);
}

void create_type(Replica& replica, const db::TypeDefinition& type) {
  replica.ensure_schema(type.name.schema);
  switch (type.kind) {
    case 'e':
      replica.connection().query(enum_definition(type));
      break;
    case 'd':
      replica.connection().query(domain_definition(type));
      break;
    case 'r':
      replica.connection().query(range_definition(type));
      break;
    default:
      create_stand_in(replica, type);
  }
}

// With no parser or template, they raise an error when used.
void copy_search_object(Replica& replica, const db::ObjectName& object) {
  replica.ensure_schema(object.name.schema);
  replica.connection().query(
      object.kind == ObjectKind::SearchConfiguration
          ? "INSERT INTO pg_ts_config SELECT pg_nextoid('pg_ts_config', 'oid', 'pg_ts_config_oid_index'), $2, oid, "
            "nspowner, 0 FROM pg_namespace WHERE nspname = $1"
          : "INSERT INTO pg_ts_dict SELECT pg_nextoid('pg_ts_dict', 'oid', 'pg_ts_dict_oid_index'), $2, oid, "
            "nspowner, 0 FROM pg_namespace WHERE nspname = $1",
      {object.name.schema, object.name.name});
}

bool has_object(const Replica& replica, const db::ObjectName& name) {
  return !replica.catalog().find({name}).front().empty();
}

}  // namespace

void install_extension(Replica& replica, const db::ExtensionDefinition& extension) {
  const db::Rows version = replica.connection().query(R"(
    SELECT coalesce((SELECT version FROM pg_available_extension_versions WHERE name = $1 AND version = $2),
                    default_version)
    FROM pg_available_extensions WHERE name = $1 AND name <> 'pgwhet' AND installed_version IS NULL)",
                                                      {extension.name.name, extension.version});
  if (!version.empty()) {
    replica.ensure_schema(extension.name.schema);
    replica.connection().query(
        fmt::format("CREATE EXTENSION {} SCHEMA {} VERSION {}", db::quote_identifier(extension.name.name),
                    db::quote_identifier(extension.name.schema), db::quote_literal(version.text(0, 0))));
  }
}

void copy_collation(Replica& replica, const db::CollationDefinition& collation) {
  replica.ensure_schema(collation.name.schema);
  const std::string create = "CREATE COLLATION IF NOT EXISTS " + db::quote_name(collation.name);
  const auto create_in_icu = [&](std::string_view locale) {
    replica.connection().query(fmt::format("{} (provider = icu, locale = {}, deterministic = {})", create,
                                           db::quote_literal(locale), collation.deterministic));
  };
  if (collation.by_bytes) {
    replica.connection().query(create + " FROM \"C\"");
    return;
  }
  try {
    create_in_icu(collation.icu_locale.empty() ? "und" : collation.icu_locale);
  } catch (const db::ServerError&) {
    create_in_icu("und");  // Our ICU is another version, and does not know the locale.
  }
}

bool copy_type(Replica& replica, const db::TypeDefinition& type) {
  if (replica.has_types({type.oid})) {
    return true;
  }
  const bool is_multirange = type.kind == 'm';
  if (type.relation != 0 || (type.owner_type != 0 && !is_multirange) ||
      !replica.has_types({type.base, type.owner_type})) {
    return false;
  }
  if (adopt_type(replica, type)) {
    return true;
  }
  if (!is_multirange) {
    create_type(replica, type);
  }
  return adopt_type(replica, type);
}

void add_placeholder_type(Replica& replica, db::Oid target_type) {
  const std::string name = fmt::format("{}.missing_{}", kPrivateSchema, target_type);
  replica.connection().query(fmt::format("CREATE TYPE {} AS ()", name));
  replica.link_placeholder(ObjectKind::Type, target_type,
                           replica.connection().query("SELECT $1::regtype::oid", {name}).oid(0, 0));
}

void copy_name(Replica& replica, const db::ObjectName& name) {
  if (name.kind == ObjectKind::Schema) {
    replica.ensure_schema(name.name.name);
  } else if (name.kind == ObjectKind::Role) {
    ensure_role(replica.connection(), name.name.name);
  } else if ((name.kind == ObjectKind::SearchConfiguration || name.kind == ObjectKind::SearchDictionary) &&
             !has_object(replica, name)) {
    copy_search_object(replica, name);
  }
}

}  // namespace pgwhet::sql
