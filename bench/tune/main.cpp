// Tunes public workloads with the real command, and checks its results apart from the tuner.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <nlohmann/json.hpp>

#include "report/output_folder.hpp"
#include "suite.hpp"
#include "summary.hpp"
#include "support/command.hpp"
#include "support/public_data.hpp"
#include "support/run_benchmark.hpp"
#include "trial.hpp"
#include "workload/workload.hpp"

namespace pgwhet::bench {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

struct Options {
  std::vector<std::string> workloads;
  std::vector<std::string> only;
  std::string data = default_data_folder();
  std::string generated = checkout_path("build/data");
  std::string queries;
  std::string work = checkout_path("build/bench");
  std::string budget = "10m";
  std::string format = "text";
  bool fresh = false;
  bool load_only = false;
};

std::vector<Suite> choose_suites(const Options& options) {
  std::vector<Suite> suites;
  std::vector<std::string> unknown = options.only;
  for (const std::string& name : options.workloads) {
    Suite& suite = suites.emplace_back(find_suite(name, options.data, options.generated));
    if (!options.queries.empty()) {
      replace_queries(suite, options.queries);
    }
    std::erase_if(suite.queries, [&](const Query& query) {
      std::erase(unknown, query.name);
      return !options.only.empty() && std::ranges::count(options.only, query.name) == 0;
    });
  }
  if (!unknown.empty()) {
    throw workload::InputError("--only: there is no query " + unknown.front());
  }
  return suites;
}

// Runs the trials that have no result file yet.
void complete(const Suite& suite, const Options& options, const fs::path& folder) {
  const auto stem = [&](const Query& query) { return (folder / "results" / query.name).string(); };
  const auto is_done = [&](const Query& query) { return fs::exists(stem(query) + ".json"); };
  if (!options.load_only && !options.fresh && std::ranges::all_of(suite.queries, is_done)) {
    return;
  }
  fs::create_directories(folder / "results");
  db::Settings settings = suite.settings;
  settings.insert({{"autovacuum", "off"}, {"max_wal_size", "4GB"}});
  const db::EmbeddedServer server({.data_directory = folder / "data", .load_extension = false, .settings = settings});
  load_databases(suite, server, folder);
  if (options.load_only) {
    return;
  }
  run_command({pgwhet_program(), "tune", "--budget", options.budget, "--help"});  // Fails now if it would for each.
  for (const Query& query : suite.queries) {
    if (options.fresh) {
      fs::remove(stem(query) + ".json");
    }
  }
  for (const Query& query : suite.queries) {
    if (!is_done(query)) {
      const Json trial = run_trial(suite, query, server, stem(query), options.budget);
      report::write_atomically(stem(query) + ".json", trial.dump(2));
      std::cerr << trial_lines(trial);
    }
  }
}

Json saved_trials(const Suite& suite, const fs::path& folder) {
  Json trials = Json::array();
  for (const Query& query : suite.queries) {
    trials.push_back(Json::parse(workload::read_bytes(folder / "results" / (query.name + ".json"))));
  }
  return trials;
}

void run(const Options& options) {
  Json report = Json::object();
  std::string text;
  for (const Suite& suite : choose_suites(options)) {
    const fs::path folder = fs::absolute(options.work) / suite.name;
    complete(suite, options, folder);
    if (options.load_only) {
      continue;
    }
    const Json trials = saved_trials(suite, folder);
    report[suite.name] = {{"queries", trials}, {"totals", totals(trials)}};
    text += fmt::format("\n{}\n{}", suite.name, heading_line());
    for (const Json& trial : trials) {
      text += trial_lines(trial);
    }
    text += totals_lines(trials);
  }
  std::cout << (options.format == "json" ? report.dump(2) + '\n' : text);
}

int parse_and_run(int argc, char** argv) {
  Options options;
  CLI::App app("Tunes a workload with pgwhet, then measures and compares the results apart from the tuner.");
  app.option_defaults()->always_capture_default();
  app.add_option("WORKLOAD", options.workloads, "tpcds, tpch, cases, or a folder of DATA/databases, such as stats")
      ->required();
  app.add_option("--only", options.only, "Just these queries")->delimiter(',')->allow_extra_args(false);
  app.add_option("--data", options.data, "The public data");
  app.add_option("--generated", options.generated, "Where make tpcds-data and make tpch-data have put their folders");
  app.add_option("--queries", options.queries, "Tune those in this folder's queries/ instead, on the same data")
      ->check(CLI::ExistingDirectory);
  app.add_option("--work", options.work, "Where loaded databases and results are kept");
  app.add_option("--budget", options.budget, "pgwhet's budget for each query");
  app.add_option("--format", options.format)->check(CLI::IsMember({"text", "json"}));
  app.add_flag("--fresh", options.fresh, "Discard the saved results of the chosen queries; loaded data stays");
  app.add_flag("--load-only", options.load_only, "Load the databases, and tune nothing");
  CLI11_PARSE(app, argc, argv);
  run(options);
  return 0;
}

}  // namespace
}  // namespace pgwhet::bench

int main(int argc, char** argv) { return pgwhet::bench::run_benchmark(pgwhet::bench::parse_and_run, argc, argv); }
