// pgwhet sees a database through a connection of its own, which shows neither temporary tables nor uncommitted work.
// So every statement commits and every table is permanent, and what would have vanished is dropped at that point.
#include "replay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "checker.hpp"
#include "db/embedded_server.hpp"
#include "db/error.hpp"

namespace pgwhet::bench {
namespace {

constexpr const char* kReset = "SET statement_timeout = '3s'";

constexpr const char* kSettings = R"(
SELECT name, pg_catalog.current_setting(name)
FROM pg_catalog.unnest('{DateStyle,IntervalStyle,TimeZone,standard_conforming_strings,xmloption}'::pg_catalog.text[]) name
UNION ALL SELECT 'search_path', pg_catalog.string_agg(pg_catalog.quote_ident(name), ',')
FROM pg_catalog.unnest(pg_catalog.current_schemas(true)) name WHERE NOT pg_catalog.starts_with(name, 'pg_temp'))";

constexpr const char* kDropCommands = R"(
SELECT format('DROP %s IF EXISTS %s CASCADE', replace(type, 'composite type', 'type'), identity)
FROM (SELECT tableoid, oid FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'S')
      UNION ALL SELECT tableoid, oid FROM pg_type WHERE typcategory <> 'A' AND typtype <> 'm'
        AND (typrelid = 0 OR (SELECT relkind FROM pg_class WHERE oid = typrelid) = 'c')
      UNION ALL SELECT tableoid, oid FROM pg_proc UNION ALL SELECT tableoid, oid FROM pg_operator
      UNION ALL SELECT tableoid, oid FROM pg_cast UNION ALL SELECT tableoid, oid FROM pg_opfamily
      UNION ALL SELECT tableoid, oid FROM pg_namespace) AS object(catalog, oid),
  pg_identify_object(catalog, oid, 0)
WHERE oid BETWEEN $1 AND $2 ORDER BY oid DESC)";

// These would wait for input, write files, reach for another server, or only take time.
bool is_left_out(const Words& words) {
  return (words.at(0) == "copy" && (words.has("stdin") || !words.has("from") || words.has("to"))) ||
         words.is(1, {"subscription", "system", "database"}) ||
         words.is(0, {"explain", "vacuum", "reindex", "cluster", "checkpoint"});
}

db::ConnectionOptions create_database(const db::EmbeddedServer& server) {
  db::Connection(server.connection()).execute("CREATE DATABASE regression");
  return server.connection("regression");
}

class Replay {
 public:
  Replay() : options_(create_database(server_)), admin_(options_), checker_(options_) {}

  void run_script(const std::vector<workload::Entry>& statements, Tally* tally) {
    script_.emplace(options_);
    script_->execute(kReset);
    for (const workload::Entry& statement : statements) {
      if (statement.fault.empty()) {
        step(statement, tally);
      }
    }
    block_start_.reset();
    drop_temporary();
  }

  [[nodiscard]] int mirrors_made() const { return checker_.mirrors_made(); }

 private:
  using OidRange = std::pair<std::string, std::string>;

  void step(const workload::Entry& statement, Tally* tally) {
    const Words words(statement.sql);
    const std::string query = words.without_explain();
    if (Words(query).is_select()) {
      // Many scripts explain a query and then run it.
      const bool is_repeat = std::exchange(last_query_, query) == query;
      const bool may_write =
          tally != nullptr && !is_repeat ? check(query, statement.location(), *tally) : words.has("into");
      if (!may_write) {
        return;
      }
    }
    if (!handle_transaction(words) && !is_left_out(words)) {
      run(statement.sql, words);
    }
  }

  // Gives whether the statement must also be run, for its effects.
  bool check(const std::string& query, const std::string& location, Tally& tally) {
    if (!attempt(*script_, "EXPLAIN " + query)) {
      return false;
    }
    const Verdict verdict = checker_.check(query, settings());
    tally.add(verdict, location, query);
    return verdict.kind == Verdict::Kind::Unsafe;
  }

  bool handle_transaction(const Words& words) {
    if (words.is(0, {"begin", "start"})) {
      block_start_ = next_oid();
    } else if (words.is(0, {"rollback", "abort"}) && !words.has("to") && block_start_) {
      drop({*std::exchange(block_start_, std::nullopt), next_oid()});
    } else if (words.is(0, {"commit", "end"})) {
      block_start_.reset();
    } else {
      // A block may drop or spoil what later scripts need, counting on its ROLLBACK.
      return block_start_ && (words.at(0) == "drop" || (words.is(0, {"update", "delete"}) && names_a_catalog(words)));
    }
    return true;
  }

  static bool names_a_catalog(const Words& words) {
    return words.at(1).starts_with("pg_") || words.at(2).starts_with("pg_");
  }

  void run(const std::string& original, const Words& words) {
    settings_.reset();
    const std::string text = words.made_permanent();
    const std::string first_oid = text == original ? "" : next_oid();
    if (attempt(*script_, text)) {
      checker_.notice(Words(text));
    }
    if (!first_oid.empty()) {
      temporary_.emplace_back(first_oid, next_oid());
    }
    if (words.at(0) == "discard" && words.is(1, {"all", "temp"})) {
      drop_temporary();
    }
    if (words.is(0, {"discard", "reset"})) {
      script_->execute(kReset);
    }
  }

  // The suite is full of statements that are meant to fail.
  static bool attempt(db::Connection& connection, const std::string& text) {
    try {
      connection.query(text);
      return true;
    } catch (const db::ServerError&) {
      return false;
    }
  }

  const db::Settings& settings() {
    if (!settings_) {
      const db::Rows rows = script_->query(kSettings);
      settings_.emplace();
      for (int row = 0; row < rows.size(); ++row) {
        settings_->emplace(rows.string(row, 0), rows.string(row, 1));
      }
    }
    return *settings_;
  }

  std::string next_oid() {
    return admin_.query("SELECT pg_nextoid('pg_class', 'oid', 'pg_class_oid_index')").string(0, 0);
  }

  void drop(const OidRange& range) {
    const db::Rows commands = admin_.query(kDropCommands, {range.first, range.second});
    for (int row = 0; row < commands.size(); ++row) {
      attempt(admin_, commands.string(row, 0));
      checker_.forget();
    }
  }

  void drop_temporary() {
    for (const OidRange& range : std::exchange(temporary_, {})) {
      drop(range);
    }
    settings_.reset();
  }

  db::EmbeddedServer server_{{.load_extension = false, .settings = {{"autovacuum", "off"}, {"jit", "off"}}}};
  db::ConnectionOptions options_;
  db::Connection admin_;
  Checker checker_;
  std::optional<db::Connection> script_;
  std::optional<db::Settings> settings_;
  std::optional<std::string> block_start_;  // The first OID of the open transaction block.
  std::vector<OidRange> temporary_;
  std::string last_query_;
};

}  // namespace

Tally replay_suite(const Suite& suite, const std::vector<std::string>& chosen) {
  const auto is_chosen = [&](const std::string& script) {
    return chosen.empty() || std::ranges::find(chosen, script) != chosen.end();
  };
  std::vector<std::string> scripts = suite.schedule();
  for (const std::string& script : chosen) {
    if (std::ranges::find(scripts, script) == scripts.end()) {
      throw workload::InputError("the schedule has no script named " + script);
    }
  }
  scripts.erase(std::ranges::find_if(scripts.rbegin(), scripts.rend(), is_chosen).base(), scripts.end());

  Tally tally("regression");
  Replay replay;
  for (const std::string& script : scripts) {
    replay.run_script(suite.read(script), is_chosen(script) ? &tally : nullptr);
    if (is_chosen(script)) {
      fmt::print(stderr, "{}: {:.2f}% kept so far, with {} mirrors\n", script, 100 * tally.kept_share(),
                 replay.mirrors_made());
    }
  }
  return tally;
}

}  // namespace pgwhet::bench
