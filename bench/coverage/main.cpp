// Counts the TPC-DS queries for which the counterexample search builds a database on which they return rows.

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <filesystem>

#include "support/public_data.hpp"
#include "support/run_benchmark.hpp"
#include "verify/counterexample.hpp"
#include "workload/workload.hpp"

namespace pgwhet {
namespace {

constexpr double kTargetPercent = 90;

// A search begins the same way however long it is, so a short one that gives rows spares the full one.
verify::SearchOutcome search_for_rows(sql::Binder& binder, const sql::Statement& query, verify::SearchOptions options) {
  verify::SearchOutcome outcome;
  for (const int databases : {4, 20, options.most_databases}) {
    options.most_databases = databases;
    outcome = verify::find_counterexample(binder, query, query, options);
    if (outcome.databases_with_rows > 0) {
      break;
    }
  }
  return outcome;
}

int run(int argc, char** argv) {
  CLI::App app("Counts the TPC-DS queries for which the counterexample search builds a database with rows.");
  std::filesystem::path data = bench::default_data_folder();
  verify::SearchOptions options;
  app.add_option("--data", data, "The public data")->check(CLI::ExistingDirectory);
  app.add_option("--seed", options.seed, "Of the search")->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  const std::filesystem::path folder = data / "benchmarks" / "tpcds";
  sql::Mirror mirror;
  for (const workload::Entry& statement : workload::read_inputs({folder / "schema.sql"})) {
    mirror.load_schema(statement.sql);
  }
  sql::Binder binder(mirror);
  const std::vector<workload::Entry> queries = workload::read_inputs({folder / "queries"});
  int covered = 0;
  int refuted = 0;
  for (const workload::Entry& query : queries) {
    const verify::SearchOutcome outcome = search_for_rows(binder, binder.bind(query.sql), options);
    covered += outcome.databases_with_rows > 0 ? 1 : 0;
    if (outcome.databases_with_rows == 0) {
      fmt::print("{}: no rows on {} databases {}\n", query.name, outcome.databases, outcome.why_not_run);
    }
    if (outcome.witness) {
      ++refuted;
      fmt::print("{}: differs from itself\n{}", query.name, outcome.witness->sql);
    }
  }
  const double percent = 100.0 * covered / static_cast<double>(queries.size());
  fmt::print("rows for {} of {} queries ({:.0f}%; the target is {}%)\n", covered, queries.size(), percent,
             kTargetPercent);
  return percent >= kTargetPercent && refuted == 0 ? 0 : 1;
}

}  // namespace
}  // namespace pgwhet

int main(int argc, char** argv) { return pgwhet::bench::run_benchmark(pgwhet::run, argc, argv); }
