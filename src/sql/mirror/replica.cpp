#include "sql/mirror/replica.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "db/quote.hpp"

namespace pgwhet::sql {
namespace {

// A stand-in type keeps its modifiers, such as (Point,4326), as they are spelt. The server wants them back as a C
// string, which PL/pgSQL cannot return; a `name` is laid out as one. Likewise textsend copies a text's bytes, and so
// can make the pg_node_tree that has no input function.
constexpr std::string_view kHelpers = R"(
CREATE SCHEMA {0};
CREATE TABLE {0}.modifiers (spelling name);
CREATE FUNCTION {0}.modifier_in(cstring[]) RETURNS integer LANGUAGE plpgsql SET search_path = pg_catalog AS $$
  DECLARE spelt name := '(' || array_to_string($1, ',') || ')';
  BEGIN
    INSERT INTO {0}.modifiers SELECT spelt EXCEPT TABLE {0}.modifiers;
    RETURN hashname(spelt) & 2147483647;
  END $$;
CREATE FUNCTION {0}.modifier_out(integer) RETURNS name LANGUAGE sql SET search_path = pg_catalog AS $$
  SELECT coalesce((SELECT spelling FROM {0}.modifiers WHERE hashname(spelling) & 2147483647 = $1 LIMIT 1), '(?)') $$;
CREATE FUNCTION {0}.node_tree(text) RETURNS pg_node_tree LANGUAGE internal STRICT AS 'textsend';
CREATE FUNCTION {0}.stand_in() RETURNS integer LANGUAGE plpgsql AS $$
  BEGIN RAISE 'this would run code that only the target has' USING ERRCODE = '{1}'; END $$)";

std::optional<db::Oid> look_up(const std::map<Object, db::Oid>& links, db::ObjectKind kind, db::Oid oid) {
  if (const auto found = links.find({kind, oid}); found != links.end()) {
    return found->second;
  }
  return oid < db::kFirstVariableOid ? std::optional(oid) : std::nullopt;
}

}  // namespace

Replica::Replica(db::Connection& connection) : connection_(&connection) {
  set_up_connection();
  connection.execute(fmt::format(kHelpers, kPrivateSchema, kStandInState));
}

void Replica::set_up_connection() {
  connection_->execute(R"(
    SET allow_system_table_mods = on;
    SET check_function_bodies = off;
    SET client_min_messages = error;
    SET search_path = pg_catalog)");
}

void Replica::ensure_schema(const std::string& name) {
  if (!schemas_.contains(name)) {
    connection_->query("CREATE SCHEMA IF NOT EXISTS " + db::quote_identifier(name));
    schemas_.insert(name);
  }
}

void Replica::link(db::ObjectKind kind, db::Oid target, db::Oid mirror) {
  if (target != 0 && mirror != 0) {
    to_mirror_[{kind, target}] = mirror;
    to_target_[{kind, mirror}] = target;
  }
}

void Replica::link_placeholder(db::ObjectKind kind, db::Oid target, db::Oid mirror) {
  to_mirror_.try_emplace({kind, target}, mirror);
}

std::optional<db::Oid> Replica::to_mirror(db::ObjectKind kind, db::Oid target) const {
  return look_up(to_mirror_, kind, target);
}

std::optional<db::Oid> Replica::to_target(db::ObjectKind kind, db::Oid mirror) const {
  return look_up(to_target_, kind, mirror);
}

bool Replica::is_linked(db::ObjectKind kind, db::Oid mirror) const { return to_target_.contains({kind, mirror}); }

bool Replica::has_types(const db::Oids& target_types) const {
  return std::ranges::all_of(target_types,
                             [this](db::Oid oid) { return to_mirror(db::ObjectKind::Type, oid).has_value(); });
}

db::Oids Replica::relations() const {
  db::Oids oids;
  for (auto link = to_mirror_.lower_bound({db::ObjectKind::Relation, 0});
       link != to_mirror_.end() && link->first.first == db::ObjectKind::Relation; ++link) {
    oids.push_back(link->first.second);
  }
  return oids;
}

}  // namespace pgwhet::sql
