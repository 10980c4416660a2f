#include "trial.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "db/error.hpp"
#include "db/plan.hpp"
#include "remeasure.hpp"
#include "report/output_folder.hpp"
#include "support/command.hpp"
#include "workload/directive.hpp"
#include "workload/text.hpp"
#include "workload/workload.hpp"

namespace pgwhet::bench {
namespace {

using Json = nlohmann::json;

// One SELECT, after any number of SET LOCAL name = value.
Version read_known_fix(const std::filesystem::path& file) {
  Version version;
  for (const workload::Entry& entry : workload::read_inputs({file})) {
    constexpr std::string_view kSet = "SET LOCAL ";
    const std::string_view text = entry.sql;
    if (text.starts_with(kSet)) {
      const std::size_t equals = text.find('=');
      version.settings.emplace(workload::trim(text.substr(kSet.size(), equals - kSet.size())),
                               workload::trim(text.substr(equals + 1)));
    } else {
      version.sql = text;
    }
  }
  return version;
}

double planner_cost(db::Connection& connection, const Version& version, const db::Parameters& parameters) {
  const Version explain{"EXPLAIN (FORMAT JSON) " + version.sql, version.settings};
  return db::read_plan(remeasure(connection, {explain}, parameters)[0].rows.value().text(0, 0)).root.cost;
}

void tune(Json& result, const Query& query, const std::string& connection, const std::string& input,
          const std::string& budget) {
  const std::string values =
      query.parameters ? fmt::format("-- params: {}\n", workload::format_values(*query.parameters)) : "";
  report::write_atomically(input, values + query.sql + '\n');
  const CommandResult command = run_command({pgwhet_program(), "tune", "-d", connection, "--format", "json",
                                             "--timeout", fmt::format("{}s", kCapSeconds), "--budget", budget, input});
  result["tuner"] = Json::parse(command.output).at("queries").at(0);
  result["status"] = result["tuner"].at("status");
  result["tuning_ms"] = command.ms;
}

void check(Json& result, const Suite& suite, const Query& query, db::Connection& connection) {
  const bool improved = result["status"] == "improved";
  const db::Parameters parameters = query.parameters.value_or(db::Parameters{});
  std::vector<Version> versions = {{query.sql}};
  if (improved) {
    const Json& tuned = result["tuner"].at("tuned");
    versions.push_back({tuned.at("sql"), tuned.at("settings")});
  }
  const bool times_fix = suite.times_known_fixes && query.known_fix;
  if (times_fix) {
    versions.push_back(read_known_fix(*query.known_fix));
  }
  std::vector<Measurement> measured = remeasure(connection, versions, parameters);
  const Measurement& after = measured[improved ? 1 : 0];
  result.update({{"before_ms", measured[0].ms}, {"capped", !measured[0].rows}, {"after_ms", after.ms}});
  if (times_fix) {
    result["fixed_ms"] = measured.back().ms;
  }
  if (!improved) {
    return;
  }
  result.update({{"before_cost", planner_cost(connection, versions[0], parameters)},
                 {"after_cost", planner_cost(connection, versions[1], parameters)}});
  std::optional<db::Rows> expected = std::move(measured[0].rows);
  result["rows_against"] = expected ? "original" : "known fix";
  Version reference = versions[0];
  if (!expected && query.known_fix) {
    reference = read_known_fix(*query.known_fix);
    expected = std::move(remeasure(connection, {reference}, parameters)[0].rows);
  }
  result["rows"] = expected && after.rows ? compare_rows(*expected, *after.rows) : "not compared";
  if (result["rows"] == "order") {
    result["rows"] = judge_order(connection, reference, parameters, *after.rows);
  }
}

}  // namespace

Json run_trial(const Suite& suite, const Query& query, const db::EmbeddedServer& server, const std::string& stem,
               const std::string& budget) {
  Json result = {{"name", query.name}};
  db::Connection connection(server.connection(query.database));
  try {
    tune(result, query, server.connection_string(query.database), stem + ".sql", budget);
    check(result, suite, query, connection);
  } catch (const db::Interrupted&) {
    throw;
  } catch (const std::exception& error) {
    result.update({{"status", "failed"}, {"error", workload::valid_utf8(error.what())}});
  }
  return result;
}

}  // namespace pgwhet::bench
