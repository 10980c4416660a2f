// How often does the loop call a query faster than itself, on a machine that is busy with something else?

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <array>
#include <cstddef>
#include <exception>
#include <memory>
#include <stop_token>
#include <string_view>
#include <thread>
#include <vector>

#include "db/embedded_server.hpp"
#include "db/interrupt.hpp"
#include "measure/statistics.hpp"
#include "tune/tuner.hpp"

namespace pgwhet {
namespace {

constexpr double kTargetPercent = 1;

constexpr const char* kSetUp = R"(
  CREATE TABLE readings AS
  SELECT id, id % 1000 AS sensor, id::bigint * 7919 % 10007 AS level FROM generate_series(1, 400000) AS id;
  ALTER TABLE readings ADD PRIMARY KEY (id);
  ANALYZE readings;
)";

constexpr std::array<std::string_view, 5> kQueries{
    "SELECT sum(level) FROM readings WHERE id <= 15000",
    "SELECT sensor, max(level) FROM readings WHERE id <= 30000 GROUP BY sensor",
    "SELECT count(*) FROM readings WHERE level < 5000",
    "SELECT sensor, avg(level) FROM readings GROUP BY sensor ORDER BY 2 DESC, 1 LIMIT 10",
    "SELECT count(DISTINCT b.level) FROM readings a JOIN readings b ON b.id = a.level + a.sensor",
};

class TwinSource : public measure::CandidateSource {
 public:
  std::vector<measure::Candidate> propose(const measure::Candidate& base, const db::Plan* /*plan*/) override {
    if (!base.steps.empty()) {
      return {};
    }
    measure::Candidate twin = base;
    twin.steps.push_back({.name = "Twin", .cause = "Nothing differs."});
    return {twin};
  }
};

// Walks more memory than the caches hold, so that it competes for those too.
void keep_busy(const std::stop_token& stop) {
  std::vector<std::size_t> memory(std::size_t{1} << 23, 1);
  for (std::size_t at = 0; !stop.stop_requested(); at = (at + memory[at] * 4099) % memory.size()) {
    ++memory[at];
  }
}

struct Tally {
  int trials = 0;
  int raced = 0;
  int wins = 0;
  std::vector<double> times;

  void add(const tune::Finding& finding) {
    ++trials;
    raced += finding.candidates_raced > 0 ? 1 : 0;
    wins += finding.tuned ? 1 : 0;
    if (finding.original) {
      times.push_back(finding.original->ms);
    }
  }
};

int run(std::size_t trials) {
  db::catch_interrupts();
  const db::EmbeddedServer server({.load_extension = false});
  db::Connection(server.connection()).execute(kSetUp);
  db::Session session(server.connection());

  std::vector<workload::Entry> workload;
  workload.reserve(trials);
  for (std::size_t trial = 0; trial < trials; ++trial) {
    workload.push_back({.name = fmt::format("trial_{}", trial + 1),
                        .sql = std::string(kQueries.at(trial % kQueries.size())),
                        .file = "false_wins"});
  }
  const tune::Options options{
      .budget = std::chrono::hours(24),
      .registry = {{"twin", tune::Source::Kind::Plans, [](sql::Binder&) { return std::make_unique<TwinSource>(); }}},
      .drop_repeated_plans = false};
  const std::jthread neighbour(keep_busy);
  const tune::Findings findings = tune::tune(session, workload, options);

  std::array<Tally, kQueries.size()> tallies;
  Tally total;
  for (std::size_t trial = 0; trial < trials; ++trial) {
    tallies.at(trial % kQueries.size()).add(findings.queries[trial]);
    total.add(findings.queries[trial]);
  }
  fmt::print("{:>10} {:>7} {:>6} {:>5}\n", "query ms", "trials", "raced", "wins");
  for (const Tally& tally : tallies) {
    fmt::print("{:>10.1f} {:>7} {:>6} {:>5}\n", measure::median(tally.times), tally.trials, tally.raced, tally.wins);
  }
  const double percent = total.raced == 0 ? 0 : 100.0 * total.wins / total.raced;
  fmt::print("{} false wins in {} raced trials ({:.2f}%; the target is under {}%), in {:.0f} s\n", total.wins,
             total.raced, percent, kTargetPercent, findings.elapsed_ms / 1000);
  return !findings.interrupted && total.raced > 0 && percent < kTargetPercent ? 0 : 1;
}

}  // namespace
}  // namespace pgwhet

int main(int argc, char** argv) try {
  CLI::App app("Counts the wins that the tuner reports for a candidate identical to the original.");
  std::size_t trials = 300;
  app.add_option("--trials", trials, "How many queries to tune")->check(CLI::PositiveNumber)->capture_default_str();
  CLI11_PARSE(app, argc, argv);
  return pgwhet::run(trials);
} catch (const std::exception& error) {
  fmt::print(stderr, "bench-false-wins: {}\n", error.what());
  return 1;
}
