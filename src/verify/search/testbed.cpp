#include "verify/search/testbed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "db/error.hpp"
#include "db/quote.hpp"
#include "sql/mirror/replica.hpp"

namespace pgwhet::verify::search {
namespace {

constexpr int kMostResultRows = 20000;
constexpr std::size_t kMostDeadRows = 1500;
constexpr std::string_view kCancelled = "57014";

constexpr std::array<std::string_view, Testbed::kPlanners> kPlannerSettings = {
    "", "SET LOCAL enable_hashagg = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_seqscan = off;",
    "SET LOCAL enable_sort = off; SET LOCAL enable_nestloop = off; SET LOCAL enable_indexscan = off;",
    "SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL join_collapse_limit = 1;"};

// The second pass is for rows that refer to later ones.
constexpr std::string_view kInsertEach = R"(
  DECLARE inserts text[] := {}; waiting integer[] := ARRAY(SELECT pg_catalog.generate_subscripts(inserts, 1));
    kept integer[] := '{{}}'; orphans integer[]; i integer;
  BEGIN
    FOR pass IN 1..2 LOOP
      orphans := '{{}}';
      FOREACH i IN ARRAY waiting LOOP
        BEGIN
          EXECUTE inserts[i];
          kept := kept || i;
        EXCEPTION
          WHEN foreign_key_violation THEN orphans := orphans || i;
          WHEN data_exception OR integrity_constraint_violation OR plpgsql_error THEN NULL;
        END;
      END LOOP;
      waiting := orphans;
    END LOOP;
    PERFORM pg_catalog.set_config('pgwhet_search.kept', kept::text, true);
  END)";

// Bad cardinality, bad data, a broken constraint, and what a function raises.
bool comes_of_data(const db::ServerError& error) {
  const std::string_view group = std::string_view(error.sqlstate).substr(0, 2);
  return group == "21" || group == "22" || group == "23" || group == "P0";
}

void require_no_stand_in(const db::ServerError& error) {
  if (error.sqlstate == sql::kStandInState) {
    throw CannotRun("it would run a function for which the mirror has only a stand-in");
  }
}

Answer answer_of(const db::Rows& rows) {
  if (rows.size() > kMostResultRows) {
    return {};
  }
  Answer answer{.outcome = Answer::Outcome::Rows};
  for (int row = 0; row < rows.size(); ++row) {
    std::vector<Value>& values = answer.rows.emplace_back();
    for (int column = 0; column < rows.width(); ++column) {
      values.push_back(rows.is_null(row, column) ? Value() : rows.string(row, column));
    }
  }
  return answer;
}

}  // namespace

Testbed::Transaction::Transaction(db::Connection& connection) : connection_(&connection) {
  connection.execute("BEGIN; SET LOCAL client_min_messages = error");
}

// The last statement's time limit can strike the first attempt.
Testbed::Transaction::~Transaction() {
  for (int attempt = 0; attempt < 2; ++attempt) {
    try {
      connection_->execute("ROLLBACK; DEALLOCATE ALL");
      return;
    } catch (const std::exception&) {
      continue;
    }
  }
}

Testbed::Testbed(sql::Mirror& mirror, const Schema& schema, const Deadline& deadline)
    : connection_(schema.is_copy ? &mirror.connection() : mirror.schema_owner()),
      schema_(&schema),
      deadline_(&deadline),
      transaction_(*connection_) {
  try {
    set_up(mirror.target().server());
  } catch (const db::ServerError& error) {
    if (error.sqlstate == kCancelled) {
      throw OutOfTime();
    }
    throw CannotRun(std::string("a constraint cannot be reproduced: ") + error.what());
  }
  sweep();
}

// The savepoint `empty` is before a database's rows, and `loaded` after them.
void Testbed::set_up(const db::ServerInfo& server) {
  connection_->execute("SET LOCAL search_path = pg_catalog");
  for (const std::string& statement : schema_->setup) {
    connection_->execute(timeout(true));
    connection_->query(statement);
  }
  std::string script = fmt::format("SET LOCAL search_path = {};", search_path_of(server));
  if (!schema_->is_copy) {
    for (const auto& [name, value] : server.parser_settings) {
      script += fmt::format("SET LOCAL {} = {};", name, db::quote_literal(value));
    }
  }
  connection_->execute(script +
                       "SET LOCAL statement_timeout = 0; SET LOCAL max_parallel_workers_per_gather = 0;"
                       "SET LOCAL plan_cache_mode = force_custom_plan; SET CONSTRAINTS ALL DEFERRED;"
                       "SELECT pg_catalog.setseed(0); SAVEPOINT empty");
}

// TRUNCATE gives each table a new file, which goes with the transaction.
void Testbed::sweep() {
  std::string tables;
  for (const Table& table : schema_->tables) {
    tables += (tables.empty() ? "" : ", ") + table.sql_name;
  }
  connection_->execute(fmt::format("ROLLBACK TO empty; RELEASE empty; {} {} SET LOCAL statement_timeout = 0; {}",
                                   timeout(true), tables.empty() ? "" : "TRUNCATE " + tables + " CASCADE;",
                                   "SAVEPOINT empty; SAVEPOINT loaded"));
  dead_rows_ = 0;
}

// One database that blows a join up must not take all of the time.
std::string Testbed::timeout(bool is_patient) const {
  using std::chrono::milliseconds;
  deadline_->check();
  const milliseconds most = is_patient ? std::chrono::hours(1) : deadline_->limit() / 5;
  const milliseconds allowed = std::min({deadline_->left(), most, milliseconds(std::chrono::hours(1))});
  return fmt::format("SET LOCAL statement_timeout = {};", std::max(allowed, milliseconds(5)).count());
}

Destination Testbed::destination() const { return schema_->is_copy ? Destination::Copy : Destination::Original; }

bool Testbed::fill(const Database& database, const std::string& script) {
  if (dead_rows_ > kMostDeadRows) {
    sweep();
  }
  dead_rows_ += database.rows.size();
  is_empty_ = database.rows.empty();
  parameters_ = database.parameters;
  time_zone_ = database.time_zone;
  const std::string zone = time_zone_.empty() ? "" : "SET LOCAL TimeZone = " + db::quote_literal(time_zone_) + ";";
  const std::string role = database.restricted ? fmt::format("SET LOCAL ROLE {};", kRestrictedRole) : "";
  try {
    connection_->execute("ROLLBACK TO empty;" + timeout(true) + zone + script + role +
                         "SET LOCAL statement_timeout = 0; SAVEPOINT loaded");
    return true;
  } catch (const db::ServerError& error) {
    require_no_stand_in(error);
    if (!comes_of_data(error) && error.sqlstate != kCancelled) {
      obstacle_ = error.what();
    }
    connection_->execute("ROLLBACK TO empty; SAVEPOINT loaded");
    return false;
  }
}

// As one statement, since each has the time limit anew.
bool Testbed::load(const Database& database) {
  const std::string inserts = db::quote_literal(insert_statements(*schema_, database, destination()));
  return fill(database, fmt::format("DO {};", db::quote_literal("BEGIN EXECUTE " + inserts + "; END")));
}

bool Testbed::load_what_fits(Database& database) {
  if (load(database)) {
    return true;
  }
  std::ranges::stable_sort(database.rows, {}, &Row::table);
  std::vector<std::string> inserts;
  inserts.reserve(database.rows.size());
  for (const Row& row : database.rows) {
    inserts.push_back(insert_statement(schema_->tables[row.table], {&row}, destination()));
  }
  const std::string block = fmt::format(kInsertEach, db::quote_literal(db::array_parameter(inserts)));
  if (!fill(database, "DO " + db::quote_literal(block) + ";")) {
    return false;
  }
  std::vector<Row> kept;
  for (const std::string& number :
       connection_->query("SELECT pg_catalog.current_setting('pgwhet_search.kept')").array(0, 0)) {
    kept.push_back(database.rows.at(std::stoul(number) - 1));
  }
  database.rows = std::move(kept);
  return true;
}

Answer Testbed::ask(const std::string& settings, const std::string& sql, bool is_patient) {
  Answer answer;
  try {
    connection_->execute(settings + timeout(is_patient));
    answer = answer_of(connection_->query(sql));
    connection_->execute("ROLLBACK TO loaded");
    return answer;
  } catch (const db::ServerError& error) {
    require_no_stand_in(error);
    const bool is_too_much = error.sqlstate.starts_with('5');  // Resources, limits and time.
    const Answer::Outcome otherwise = is_too_much ? Answer::Outcome::TooMuch : Answer::Outcome::Refused;
    answer = {.outcome = comes_of_data(error) ? Answer::Outcome::Error : otherwise, .message = error.what()};
  }
  connection_->execute("ROLLBACK TO loaded");
  return answer;
}

// Literals are read in the time zone of the PREPARE, and the first EXECUTE makes the plan.
Answer Testbed::run(const Runnable& statement, std::size_t planner) {
  const std::string settings(kPlannerSettings.at(planner));
  std::string& name = prepared_[{&statement, planner, time_zone_}];
  const bool is_new = name.empty();
  if (is_new) {
    const std::string wish = fmt::format("pgwhet_search_{}", names_used_++);
    if (Answer answer = ask("", statement.prepare(wish), true); !answer.has_result()) {
      return answer;
    }
    name = wish;
  }
  return ask(settings, statement.execute(name, parameters_), is_new && is_empty_);
}

Answer Testbed::evaluate(const std::string& sql) { return ask("SET LOCAL DateStyle = ISO;", sql, false); }

}  // namespace pgwhet::verify::search
