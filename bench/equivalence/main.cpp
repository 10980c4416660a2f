// Runs the verifier on labelled pairs of queries, and counts its false verdicts and its misses.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <map>
#include <memory>

#include "measure/runner.hpp"
#include "measure/statistics.hpp"
#include "pairs.hpp"
#include "sql/statement_error.hpp"
#include "support/public_data.hpp"
#include "support/run_benchmark.hpp"
#include "verify/verifier.hpp"
#include "workload/workload.hpp"

namespace pgwhet::bench {
namespace {

using verify::Verdict;
using verify::Verification;

struct Choices {
  std::vector<std::string> only;
  bool prove_only = false;
  bool search_only = false;
  bool verbose = false;
  int time_limit_ms = 10'000;
};

struct Schema {
  explicit Schema(const std::string& script) {
    for (const workload::Entry& statement : workload::read_script(script, "schema")) {
      mirror.load_schema(statement.sql);
    }
    binder = std::make_unique<sql::Binder>(mirror);
  }

  sql::Mirror mirror;
  std::unique_ptr<sql::Binder> binder;
};

Verification decide(sql::Binder& binder, const Pair& pair, const Choices& choices) {
  const sql::Statement a = binder.bind(pair.a);
  const sql::Statement b = binder.bind(pair.b);
  const verify::Options options{.values_only = pair.values_only,
                                .time_limit = std::chrono::milliseconds(choices.time_limit_ms)};
  if (!choices.prove_only && !choices.search_only) {
    return verify::verify(binder, a, b, options);
  }
  const measure::Stopwatch stopwatch;
  Verification result;
  if (choices.prove_only) {
    const verify::ProofOutcome proof = verify::prove(binder, a, b, options).all;
    result = {.verdict = proof.proved ? Verdict::Proved : Verdict::Unknown, .reason = proof.why_not};
  } else {
    const verify::SearchOutcome found = verify::find_counterexample(
        binder, a, b, {.values_only = options.values_only, .time_limit = options.time_limit});
    result = {.verdict = found.witness ? Verdict::Different : Verdict::Unknown,
              .reason = found.witness ? verify::describe(found.witness->difference) : found.why_not_run,
              .witness = found.witness,
              .generated = {found.databases, found.databases_with_rows}};
  }
  result.proof_time = result.elapsed = stopwatch.elapsed();
  return result;
}

class Score {
 public:
  Score(std::string set, const Choices& choices) : set_(std::move(set)), choices_(&choices) {}

  void add(const Pair& pair, const Verification& result) {
    const bool proved = result.verdict == Verdict::Proved;
    const bool refuted = result.verdict == Verdict::Different;
    const bool to_prove = pair.label == Label::Equivalent && !pair.one_sided_error && !choices_->search_only;
    const bool to_refute = pair.label == Label::Different && !choices_->prove_only;
    longest_ms_ = std::max(longest_ms_, result.elapsed.count());
    to_prove_ += to_prove ? 1 : 0;
    to_refute_ += to_refute ? 1 : 0;
    if ((proved && pair.label == Label::Different) || (result.prover_fault && pair.label != Label::Equivalent)) {
      ++false_proofs_;
      print("FALSE PROOF", pair, result, true);
    } else if (refuted && pair.label == Label::Equivalent) {
      ++false_refutations_;
      print("FALSE REFUTATION", pair, result, true);
    } else if ((to_prove && !proved) || (to_refute && !refuted)) {
      print(to_prove ? "not proved" : "not refuted", pair, result, choices_->verbose);
    } else if (choices_->verbose) {
      print("as labelled", pair, result, true);
    }
    if (to_prove && proved) {
      proof_times_.push_back(result.proof_time.count());
    } else if (to_refute && refuted) {
      refutation_times_.push_back(result.elapsed.count());
    }
  }

  [[nodiscard]] bool has_false_verdict() const { return false_proofs_ + false_refutations_ > 0; }

  static void print_heading() {
    fmt::print("\n{:<8} {:>12} {:>17} {:>14} {:>14} {:>11} {:>12} {:>14}\n", "set", "false proofs", "false refutations",
               "proved", "refuted", "ms to prove", "ms to refute", "most ms over");
  }

  void print_figures() const {
    const auto share = [](const std::vector<double>& hits, int all) {
      return all == 0 ? "-"
                      : fmt::format("{}/{} {:3.0f}%", hits.size(), all, 100.0 * static_cast<double>(hits.size()) / all);
    };
    const auto median = [](const std::vector<double>& times) {
      return times.empty() ? "-" : fmt::format("{:.1f}", measure::median(times));
    };
    fmt::print("{:<8} {:>12} {:>17} {:>14} {:>14} {:>11} {:>12} {:>14.0f}\n", set_, false_proofs_, false_refutations_,
               share(proof_times_, to_prove_), share(refutation_times_, to_refute_), median(proof_times_),
               median(refutation_times_), std::max(0.0, longest_ms_ - choices_->time_limit_ms));
  }

 private:
  void print(std::string_view what, const Pair& pair, const Verification& result, bool in_full) const {
    fmt::print("{} {}: {}: {} ({:.0f} ms, {} of {} databases gave rows)\n", set_, pair.name, what, result.reason,
               result.elapsed.count(), result.generated.with_rows, result.generated.databases);
    if (in_full) {
      fmt::print("  a: {}\n  b: {}\n", pair.a, pair.b);
    }
    if (in_full && result.witness) {
      fmt::print("{}\n{}\n{}\n", result.witness->sql, result.witness->original_result,
                 result.witness->candidate_result);
    }
    std::fflush(stdout);
  }

  std::string set_;
  const Choices* choices_;
  int false_proofs_ = 0;
  int false_refutations_ = 0;
  int to_prove_ = 0;
  int to_refute_ = 0;
  double longest_ms_ = 0;
  std::vector<double> proof_times_;
  std::vector<double> refutation_times_;
};

void run_pairs(const std::vector<Pair>& pairs, const Choices& choices, Score& score) {
  std::map<std::string, std::vector<const Pair*>> by_schema;
  for (const Pair& pair : pairs) {
    if (choices.only.empty() || std::ranges::count(choices.only, pair.name) > 0) {
      by_schema[pair.schema].push_back(&pair);
    }
  }
  for (const auto& [script, group] : by_schema) {
    std::unique_ptr<Schema> schema;
    for (const Pair* pair : group) {
      try {
        if (!schema) {
          schema = std::make_unique<Schema>(script);
        }
        score.add(*pair, decide(*schema->binder, *pair, choices));
      } catch (const sql::StatementError& error) {
        score.add(*pair, {.reason = std::string("not bound: ") + error.what()});
      }
    }
  }
}

int parse_and_run(int argc, char** argv) {
  std::string data = default_data_folder();
  std::vector<std::string> sets{"traps", "calcite", "spark", "tpcc", "tpch", "tpcds"};
  Choices choices;
  CLI::App app("Verifies labelled pairs of queries, and lists the misses. Fails on any false verdict.");
  app.add_option("--data", data, "The public data")->capture_default_str();
  app.add_option("--set", sets, "The sets of pairs")->delimiter(',')->capture_default_str();
  app.add_option("--only", choices.only, "Just these pairs")->delimiter(',');
  CLI::Option* prove_only = app.add_flag("--prove-only", choices.prove_only, "Run only the prover and the error check");
  app.add_flag("--search-only", choices.search_only, "Run only the counterexample search")->excludes(prove_only);
  app.add_option("--time-limit", choices.time_limit_ms, "For each pair, in ms")->capture_default_str();
  app.add_flag("--verbose", choices.verbose, "Print every pair, with its SQL and its witness");
  CLI11_PARSE(app, argc, argv);

  std::vector<Score> scores;
  for (const std::string& set : sets) {
    run_pairs(read_pairs(data, set), choices, scores.emplace_back(set, choices));
  }
  Score::print_heading();
  std::ranges::for_each(scores, &Score::print_figures);
  return std::ranges::any_of(scores, &Score::has_false_verdict) ? 1 : 0;
}

}  // namespace
}  // namespace pgwhet::bench

int main(int argc, char** argv) { return pgwhet::bench::run_benchmark(pgwhet::bench::parse_and_run, argc, argv); }
