// Counts the SELECTs that bind, print and keep their plan: those of the public benchmarks, and those of PostgreSQL's
// regression suite.
#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "db/embedded_server.hpp"
#include "replay.hpp"
#include "support/public_data.hpp"
#include "support/run_benchmark.hpp"

namespace pgwhet::bench {
namespace {

namespace fs = std::filesystem;

struct Benchmark {
  const char* name;
  const char* queries;
  const char* schema;
};

constexpr auto kBenchmarks = std::to_array<Benchmark>({{"TPC-DS", "benchmarks/tpcds", "benchmarks/tpcds"},
                                                       {"TPC-H", "benchmarks/tpch", "benchmarks/tpch"},
                                                       {"JOB", "benchmarks/job", "benchmarks/job"},
                                                       {"JOB-light", "benchmarks/job_light", "benchmarks/job"},
                                                       {"STATS", "databases/stats", "databases/stats"}});

std::vector<Tally> check_benchmarks(const fs::path& folder) {
  const db::EmbeddedServer server({.load_extension = false});
  std::vector<Tally> tallies;
  for (const Benchmark& benchmark : kBenchmarks) {
    const std::string database = fs::path(benchmark.queries).filename();
    db::Connection(server.connection()).execute("CREATE DATABASE " + database);
    db::Connection admin(server.connection(database));
    run_script(admin, folder / benchmark.schema / "schema.sql");
    db::Session session(server.connection(database));
    sql::Mirror mirror(session);
    sql::Binder binder(mirror);
    Tally& tally = tallies.emplace_back(benchmark.name);
    for (const workload::Entry& entry : workload::read_inputs({folder / benchmark.queries / "queries"})) {
      tally.add(round_trip(binder, entry.sql), entry.location(), entry.sql);
    }
  }
  return tallies;
}

int parse_and_run(int argc, char** argv) {
  std::string data = default_data_folder();
  std::string regress;
  std::string library;
  std::vector<std::string> scripts;
  bool list_unsafe = false;
  CLI::App app("Counts the SELECTs that bind, print and keep their plan, and lists the others.");
  app.add_option("--data", data, "The public data")->capture_default_str();
  CLI::Option* suite = app.add_option("--regress", regress, "Check PostgreSQL's src/test/regress instead");
  suite->check(CLI::ExistingDirectory);
  app.add_option("--regress-library", library, "The folder of regress.so")->check(CLI::ExistingDirectory)->needs(suite);
  app.add_option("--script", scripts, "Check only these scripts; earlier ones are still replayed")->needs(suite);
  app.add_flag("--list-unsafe", list_unsafe, "Also list the statements that are skipped as unsafe");
  CLI11_PARSE(app, argc, argv);

  std::vector<Tally> tallies;
  if (regress.empty()) {
    tallies = check_benchmarks(data);
  } else {
    tallies.push_back(
        replay_suite({fs::absolute(regress), fs::absolute(library.empty() ? regress : library)}, scripts));
  }
  for (const Tally& tally : tallies) {
    tally.print_misses(list_unsafe);
    tally.print_reasons();
  }
  Tally::print_heading();
  for (const Tally& tally : tallies) {
    tally.print_counts();
  }
  return 0;
}

}  // namespace
}  // namespace pgwhet::bench

int main(int argc, char** argv) { return pgwhet::bench::run_benchmark(pgwhet::bench::parse_and_run, argc, argv); }
