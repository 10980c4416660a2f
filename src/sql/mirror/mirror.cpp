#include "sql/mirror/mirror.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>

#include "db/error.hpp"
#include "sql/mirror/follower.hpp"
#include "sql/mirror/mirror_database.hpp"
#include "sql/mirror/plain_select.hpp"
#include "sql/mirror/schema_loader.hpp"
#include "sql/mirror/server_parser.hpp"

namespace pgwhet::sql {
namespace {

using Kind = StatementError::Kind;

// The value of the string constant that starts at an offset, if one does.
std::string literal_at(Node raw, std::optional<std::size_t> offset) {
  std::string value;
  raw.for_each_struct([&](Node node) {
    if (node.is("A_CONST") && offset == static_cast<std::size_t>(node["location"].integer())) {
      value = node["val"].string();
    }
  });
  return value;
}

}  // namespace

struct Mirror::State {
  explicit State(db::Session* session) : target(session), replica(database.connection()) {
    install_parser(database.connection());
  }

  db::Session& session() { return schema ? schema->session() : *target; }

  // A schema file is complete only when the first statement comes.
  Follower& follower() {
    if (!started_follower) {
      started_follower.emplace(session(), replica);
    }
    return *started_follower;
  }

  NodeTree parse_select(std::string_view text) {
    follower();
    NodeTree raw = parse_statements(database.connection(), text);
    require_plain_select(raw.root(), session().server().version_number);
    return raw;
  }

  // Only `t.f` calls a function whose name has not been followed.
  bool calls_unnamed_function(Node analysed) {
    bool found = false;
    analysed.for_each_struct([&](Node node) {
      const bool is_call = node.is("FUNCEXPR") && node["funcformat"].integer() == 0;
      const Node aggregate = node.is("AGGREF") ? node["aggfnoid"] : Node();
      const Node function = is_call ? node["funcid"] : aggregate;
      found = found || (function && !follower().was_named(function.oid()));
    });
    return found;
  }

  bool follow(const Names& names) {
    const bool is_news = follower().follow(names);
    follower().require_copied(names);
    return is_news;
  }

  // An error that the target would not raise comes from a stand-in, or from something that our server lacks.
  [[nodiscard]] Kind blame(const db::ServerError& error) const {
    const std::string_view message = error.what();
    const bool subscripts_stand_in =
        message.starts_with("cannot subscript") && std::ranges::any_of(replica.stand_in_types, [&](const auto& type) {
          return message.find(type) != std::string_view::npos;
        });
    const bool is_ours = error.sqlstate == kStandInState || error.sqlstate.starts_with("XX") ||
                         error.sqlstate.starts_with("53") || error.sqlstate.starts_with("58") ||
                         message.starts_with("PL/pgSQL functions cannot") || subscripts_stand_in;
    return is_ours ? Kind::Unsupported : Kind::Invalid;
  }

  // From PostgreSQL 16 on, the grammar turns these words into calls of built-ins. To 15 they are ordinary names.
  void refuse_newer_keywords(Node raw) {
    constexpr int kFirstWithKeywords = 160000;
    if (session().server().version_number >= kFirstWithKeywords) {
      return;
    }
    raw.for_each_struct([this](Node node) {
      const Node name = node.is("FUNCCALL") ? node["funcname"] : Node();
      const std::string word = name.at(0).string() == "pg_catalog" ? name.at(1).string() : "";
      if (word == "system_user" || (word == "json_object" && follower().has_users_function(word))) {
        throw StatementError(Kind::Unsupported,
                             word + " is a keyword in PostgreSQL 16 and later; put it in double quotes",
                             static_cast<std::size_t>(node["location"].integer()));
      }
    });
  }

  // Names in strings, and `t.f` as a call, are too rare to ask the target about until they turn out to matter.
  NodeTree bind(std::string_view text, Node raw) {
    const UsedNames names = names_in_tree(raw, follower().search_path());
    follow(names.certain);
    refuse_newer_keywords(raw);
    while (true) {
      try {
        NodeTree analysed = follower().analyse(text, names.certain);
        if (!calls_unnamed_function(analysed.root()) || !follow(names.fields)) {
          return analysed;
        }
      } catch (const db::ServerError& error) {
        const StatementError fault = statement_error(blame(error), error, text);
        Names more = names_in_literal(literal_at(raw, fault.offset), follower().search_path());
        if (!follow(more.empty() ? names.fields : more)) {
          throw StatementError(fault);
        }
      }
    }
  }

  ServerTrees analyse(std::string_view statement) {
    NodeTree raw = parse_select(statement);
    const std::string text = without_database_names(statement, raw.root(), session().server().database);
    if (text != statement) {
      raw = parse_select(text);
    }
    NodeTree analysed = bind(text, raw.root());
    return {.raw = std::move(raw), .analysed = std::move(analysed)};
  }

  // False if the connection that was lost is not the mirror's.
  bool recover() {
    if (!database.reconnect()) {
      return false;
    }
    replica.set_up_connection();
    follower().set_up_connection();
    return true;
  }

  // For all that have been copied since the last time.
  void read_tables() {
    db::Oids unread = replica.relations();
    std::erase_if(unread, [this](db::Oid oid) { return tables.contains(oid); });
    try {
      tables.merge(db::read_tables(session(), unread));
    } catch (const db::ServerError& error) {
      throw StatementError(Kind::Unsupported, std::string("cannot read the catalog: ") + error.what());
    }
  }

  std::pair<const db::Oid, db::Table>& entry_of(const db::Table& table) {
    return *std::ranges::find(tables, &table, [](const auto& each) { return &each.second; });
  }

  db::Session* target;
  MirrorDatabase database;
  Replica replica;
  std::optional<SchemaLoader> schema;
  std::optional<Follower> started_follower;
  std::map<db::Oid, db::Table> tables;  // By the target's OIDs.
  std::map<const db::Table*, db::TableSql> table_sql;
};

Mirror::Mirror(db::Session& target) : state_(std::make_unique<State>(&target)) { state_->follower(); }

Mirror::Mirror() : state_(std::make_unique<State>(nullptr)) { state_->schema.emplace(); }

Mirror::~Mirror() = default;

void Mirror::load_schema(std::string_view statement) {
  if (!state_->schema || state_->started_follower) {
    throw std::logic_error("a schema is loaded into a mirror with no target, before anything is analysed");
  }
  try {
    const NodeTree raw = parse_statements(connection(), statement);
    if (raw.root().size() == 0) {
      return;
    }
    if (raw.root().size() > 1) {
      throw StatementError(Kind::Invalid, "it is more than one statement");
    }
    state_->schema->load(statement, raw.root().at(0)["stmt"]);
  } catch (const db::ServerError& error) {
    const bool is_beyond_us = error.sqlstate == "42501" || error.sqlstate == "0A000";
    throw statement_error(is_beyond_us ? Kind::Unsupported : Kind::Invalid, error, statement);
  } catch (const db::ConnectionError& error) {
    throw db::StartupError(std::string("the embedded server was lost while loading the schema: ") + error.what());
  }
}

void Mirror::prepare(const std::vector<std::string_view>& statements) {
  Follower& follower = state_->follower();
  Names names;
  for (const std::string_view statement : statements) {
    try {
      names.merge(names_in_tree(state_->parse_select(statement).root(), follower.search_path()).certain);
    } catch (const StatementError&) {
      continue;
    }
  }
  try {
    follower.follow(names);
  } catch (const StatementError&) {
    return;  // Each statement will try again, and say what went wrong.
  }
}

ServerTrees Mirror::analyse(std::string_view statement) {
  // The first crash may have been another statement's doing.
  for (int attempt = 0; attempt < 2; ++attempt) {
    try {
      return state_->analyse(statement);
    } catch (const db::ConnectionError&) {
      if (!state_->recover()) {
        throw;
      }
    }
  }
  throw StatementError(Kind::Unsupported, "the embedded server crashed while reading it");
}

const db::Table& Mirror::table(db::Oid mirror_oid) {
  const db::Oid oid = target_oid(db::ObjectKind::Relation, mirror_oid).value_or(0);
  if (!state_->tables.contains(oid)) {
    state_->read_tables();
  }
  const auto found = state_->tables.find(oid);
  if (found == state_->tables.end()) {
    throw StatementError(Kind::Invalid, "one of its tables no longer exists");
  }
  return found->second;
}

const db::TableSql& Mirror::sql_of(const db::Table& table) {
  if (const auto known = state_->table_sql.find(&table); known != state_->table_sql.end()) {
    return known->second;
  }
  return state_->table_sql[&table] = db::read_table_sql(target(), state_->entry_of(table).first);
}

void Mirror::redefine(const db::Table& table, db::Table definition) {
  state_->entry_of(table).second = std::move(definition);
}

std::optional<db::Oid> Mirror::target_oid(db::ObjectKind kind, db::Oid mirror_oid) const {
  return state_->replica.to_target(kind, mirror_oid);
}

db::Connection& Mirror::connection() { return state_->database.connection(); }

db::Session& Mirror::target() { return state_->session(); }

db::Connection* Mirror::schema_owner() { return state_->schema ? &state_->schema->owner() : nullptr; }

}  // namespace pgwhet::sql
