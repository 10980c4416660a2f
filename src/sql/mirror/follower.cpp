#include "sql/mirror/follower.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "db/error.hpp"
#include "db/quote.hpp"
#include "sql/mirror/server_parser.hpp"

namespace pgwhet::sql {
namespace {

using db::ObjectKind;

void set(db::Connection& connection, const std::string& name, const std::string& value) {
  connection.query("SELECT pg_catalog.set_config($1, $2, false)", {name, value});
}

}  // namespace

Follower::Follower(db::Session& target, Replica& replica) : target_(&target), replica_(&replica) {
  for (const std::string& schema : search_path()) {
    replica.ensure_schema(schema);
    search_path_sql_ += (search_path_sql_.empty() ? "" : ", ") + db::quote_identifier(schema);
  }
  replica.view_search_path = search_path_sql_;
  set_up_connection();
}

void Follower::set_up_connection() {
  for (const auto& [name, value] : target_->server().parser_settings) {
    try {
      set(replica_->connection(), name, value);
    } catch (const db::ServerError&) {
      // A time zone or locale that we lack changes the values of literals at most, and the mirror runs none of them.
      continue;
    }
  }
  use_search_path(search_path_sql_);
}

void Follower::use_search_path(const std::string& path) { replica_->connection().execute("SET search_path = " + path); }

Closure Follower::read(const Names& names) {
  const ViewReader read_view = [this](const std::string& query) {
    try {
      return names_in_tree(parse_statements(replica_->connection(), query).root(), search_path()).certain;
    } catch (const StatementError&) {
      return Names();  // A table will stand in for the view.
    }
  };
  try {
    return read_closure(db::Catalog(*target_), names, known_, read_view);
  } catch (const db::ServerError& error) {
    throw StatementError(StatementError::Kind::Unsupported, fmt::format("cannot read the catalog: {}", error.what()));
  }
}

bool Follower::follow(const Names& names) {
  if (std::ranges::all_of(names, [this](const db::ObjectName& name) { return known_.names.contains(name); })) {
    return false;
  }
  Closure closure = read(names);
  // With the closure half copied, none of its objects can be trusted.
  const auto spoil = [&](const std::exception& error) {
    for (const Object& object : closure.objects) {
      failures_.try_emplace(object, error.what());
    }
  };
  use_search_path("pg_catalog");
  try {
    failures_.merge(copy_closure(*replica_, closure));
  } catch (const db::ServerError& error) {
    spoil(error);
  } catch (const db::ConnectionError& error) {
    spoil(error);
    throw;
  }
  use_search_path(search_path_sql_);
  for (const auto& [name, oids] : closure.names) {
    if (name.kind == ObjectKind::Function) {
      named_functions_.insert(oids.begin(), oids.end());
    }
  }
  known_.names.merge(closure.names);
  known_.objects.merge(closure.objects);
  return true;
}

void Follower::require_copied(const Names& names) const {
  for (const db::ObjectName& name : names) {
    for (const db::Oid oid : known_.names.at(name)) {
      if (const auto failure = failures_.find({name.kind, oid}); failure != failures_.end()) {
        throw StatementError(
            StatementError::Kind::Unsupported,
            fmt::format("cannot copy {}.{} to the mirror: {}", name.name.schema, name.name.name, failure->second));
      }
    }
  }
}

bool Follower::has_users_function(const std::string& name) const {
  return std::ranges::any_of(search_path(), [&](const std::string& schema) {
    const auto found = known_.names.find({ObjectKind::Function, {schema, name}});
    return schema != "pg_catalog" && found != known_.names.end() && !found->second.empty();
  });
}

bool Follower::was_named(db::Oid mirror_function) const {
  return named_functions_.contains(replica_->to_target(ObjectKind::Function, mirror_function).value_or(0));
}

// The server finds its catalogs by OID, so it does not mind that one of them has another name for a moment.
NodeTree Follower::analyse(std::string_view text, const Names& names) {
  db::Connection& connection = replica_->connection();
  std::string renames;
  for (const auto& [name, second_name] : replica_->catalog_stand_ins) {
    if (names.contains({ObjectKind::Relation, name})) {
      renames += fmt::format("ALTER TABLE {} RENAME TO {}; ALTER TABLE {} RENAME TO {};", db::quote_name(name),
                             db::quote_identifier(second_name + ", ours"), db::quote_name({name.schema, second_name}),
                             db::quote_identifier(name.name));
    }
  }
  if (renames.empty()) {
    return analyse_select(connection, text);
  }
  try {
    connection.execute("BEGIN; " + renames);
    NodeTree tree = analyse_select(connection, text);
    connection.execute("ROLLBACK");
    return tree;
  } catch (const db::ServerError&) {
    connection.execute("ROLLBACK");
    throw;
  }
}

}  // namespace pgwhet::sql
