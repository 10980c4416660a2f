// Hunts wrong rewrites and false proofs among generated queries.

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <cstdio>
#include <random>

#include "db/error.hpp"
#include "fuzz/fuzzer.hpp"
#include "rewrite/rule.hpp"
#include "support/run_benchmark.hpp"

namespace pgwhet::bench {
namespace {

// Of four cases, one is aimed at no rule in particular.
std::string aim_of(std::uint64_t seed, const std::vector<std::string>& chosen) {
  if (!chosen.empty()) {
    return chosen[seed % chosen.size()];
  }
  const std::vector<std::string> all = rewrite::rule_names();
  return seed % 4 == 0 ? "" : all[(seed - seed / 4) % all.size()];
}

int parse_and_run(int argc, char** argv) {
  double minutes = 60;
  std::uint64_t first = std::random_device()();
  std::uint64_t cases = UINT64_MAX;
  std::vector<std::string> rules;
  bool show = false;
  CLI::App app("Hunts wrong rewrites and false proofs among generated queries.");
  app.add_option("--minutes", minutes, "When to stop")->check(CLI::PositiveNumber)->capture_default_str();
  app.add_option("--seed", first, "That of the first case; a random one by default")->check(CLI::NonNegativeNumber);
  app.add_option("--cases", cases, "Stop after so many; 1 replays a seed")->check(CLI::PositiveNumber);
  app.add_option("--rule", rules, "Aim every case at one of these rules")
      ->delimiter(',')
      ->check(CLI::IsMember(rewrite::rule_names()));
  app.add_flag("--show", show, "Print each case before it runs");
  CLI11_PARSE(app, argc, argv);

  fmt::print(stderr, "Starting from seed {}\n", first);
  const auto start = std::chrono::steady_clock::now();
  const std::chrono::duration<double, std::ratio<60>> limit(minutes);
  fuzz::Fuzzer fuzzer;
  int faults = 0;
  try {
    for (std::uint64_t done = 0; done < cases && std::chrono::steady_clock::now() - start < limit; ++done) {
      const std::string rule = aim_of(first + done, rules);
      if (show) {
        fmt::print(stderr, "{}\n", fuzz::Fuzzer::show(first + done, rule));
      }
      for (const std::string& report : fuzzer.run(first + done, rule)) {
        fmt::print("{}\n", report);
        std::fflush(stdout);
        ++faults;
      }
    }
  } catch (const db::Interrupted&) {
    fmt::print(stderr, "Interrupted\n");
  }
  fmt::print("{}Faults: {}\n", fuzz::to_text(fuzzer.tally()), faults);
  if (faults > 0) {
    return 1;
  }
  return db::interrupt_requested() ? 130 : 0;
}

}  // namespace
}  // namespace pgwhet::bench

int main(int argc, char** argv) { return pgwhet::bench::run_benchmark(pgwhet::bench::parse_and_run, argc, argv); }
