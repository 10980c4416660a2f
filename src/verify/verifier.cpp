#include "verify/verifier.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "measure/runner.hpp"
#include "verify/errors.hpp"
#include "verify/real_data.hpp"

namespace pgwhet::verify {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kLongestProof{10'000};
constexpr milliseconds kSearchAfterProof{1000};
constexpr int kDatabasesAfterProof = 25;
constexpr milliseconds kSecondSearch{2000};
constexpr int kDatabasesOfSecondSearch = 800;
constexpr milliseconds kLongestCancellation{250};

class Countdown {
 public:
  explicit Countdown(milliseconds limit) : limit_(limit) {}

  [[nodiscard]] db::Milliseconds elapsed() const { return stopwatch_.elapsed(); }
  [[nodiscard]] milliseconds left() const {
    return std::max(milliseconds::zero(), limit_ - std::chrono::ceil<milliseconds>(elapsed()));
  }

 private:
  milliseconds limit_;
  measure::Stopwatch stopwatch_;
};

// Empty if a proof about the two trees would be one about the two statements.
std::string obstacle_to_proof(sql::Binder& binder, const sql::Statement& a, const sql::Statement& b,
                              const Options& options) {
  for (const auto& [statement, which] : {std::pair(&a, "first"), std::pair(&b, "second")}) {
    const std::string why =
        options.real_data ? binder.reprint(*statement, options.parameter_sets).why_not : statement->why_no_tree;
    if (!why.empty() || !statement->tree) {
      return fmt::format("the {} statement is beyond the prover: {}", which, why);
    }
  }
  for (std::size_t i = 0; i < std::min(a.parameter_types.size(), b.parameter_types.size()); ++i) {
    const sql::Type* first = a.parameter_types[i];
    const sql::Type* second = b.parameter_types[i];
    if (first != nullptr && second != nullptr && first->oid != second->oid) {
      return fmt::format("${} is {} in one statement and {} in the other", i + 1, first->sql, second->sql);
    }
  }
  return "";
}

void search(sql::Binder& binder, const sql::Statement& a, const sql::Statement& b, const SearchOptions& options,
            Verification& result) {
  SearchOutcome found = find_counterexample(binder, a, b, options);
  result.generated.databases += found.databases;
  result.generated.with_rows += found.databases_with_rows;
  result.witness = std::move(found.witness);
  if (!found.why_not_run.empty()) {
    result.notes.push_back(fmt::format("The counterexample search could not run: {}.", found.why_not_run));
  }
}

// A modifier changes no value that a client reads, but it is in the result's description, and so in a view or a table
// that is made from it.
void note_modifiers(const sql::Query& a, const sql::Query& b, Verification& result) {
  for (std::size_t i = 0; i < std::min(a.outputs.size(), b.outputs.size()); ++i) {
    const sql::Type& first = *a.outputs[i].expr.type->base;
    const sql::Type& second = *b.outputs[i].expr.type->base;
    if (first.oid == second.oid && first.typmod != second.typmod) {
      result.notes.push_back(fmt::format("The column {} is {} in the first statement and {} in the second.",
                                         a.outputs[i].name, first.sql, second.sql));
    }
  }
}

void conclude_from_witness(const Proofs& proofs, Verification& result) {
  const bool is_error = result.witness->difference == Witness::Difference::Error;
  result.verdict = Verdict::Different;
  result.reason = "on a generated database, " + describe(result.witness->difference);
  result.prover_fault = is_error ? proofs.all.proved : proofs.same_rows;
  if (result.prover_fault) {
    result.notes.emplace_back(
        is_error ? "The error check had passed them: either it is at fault, or the planner is free to raise this error "
                   "in both. The witness stands."
                 : "The prover had shown the same rows. That is a fault in pgwhet, and the witness stands.");
  }
}

}  // namespace

Proofs prove(sql::Binder& binder, const sql::Statement& a, const sql::Statement& b, const Options& options) {
  const Countdown time(options.time_limit);
  if (std::string obstacle = obstacle_to_proof(binder, a, b, options); !obstacle.empty()) {
    return {.all = {.why_not = std::move(obstacle)}};
  }
  ProofOutcome rows =
      prove_same_rows(binder, *a.tree, *b.tree, {.values_only = options.values_only, .time_limit = time.left()});
  if (!rows.proved || options.values_only) {
    return {.same_rows = rows.proved, .all = std::move(rows)};
  }
  for (const auto& [known, other, which] : {std::tuple(&a, &b, "second"), std::tuple(&b, &a, "first")}) {
    if (const ProofOutcome errors = prove_no_new_errors(binder, *known->tree, *other->tree, time.left());
        !errors.proved) {
      return {.same_rows = true,
              .all = {.why_not = fmt::format("they give the same rows where both succeed, but in the {} statement {}",
                                             which, errors.why_not)}};
    }
  }
  return {.same_rows = true, .all = {.proved = true}};
}

Verification verify(sql::Binder& binder, const sql::Statement& a, const sql::Statement& b, const Options& options) {
  const Countdown time(options.time_limit);
  Options for_proof = options;
  for_proof.time_limit = std::min(kLongestProof, options.time_limit / 2);
  const Proofs proofs = prove(binder, a, b, for_proof);
  Verification result{.reason = proofs.all.why_not, .proof_time = time.elapsed()};

  if (a.tree && b.tree && !options.values_only) {
    note_modifiers(*a.tree, *b.tree, result);
  }
  SearchOptions for_search{.values_only = options.values_only, .time_limit = time.left() / (options.real_data ? 2 : 1)};
  if (proofs.all.proved) {
    for_search.time_limit = std::min(for_search.time_limit, kSearchAfterProof);
    for_search.most_databases = kDatabasesAfterProof;
  }
  const Countdown search_time(for_search.time_limit);
  search(binder, a, b, for_search, result);
  // Without a proof the search is all the evidence, and small statements get through its databases in a moment.
  if (!proofs.all.proved && !result.witness && result.generated.databases > 1 && search_time.left() >= kSecondSearch) {
    search(binder, a, b,
           {.values_only = options.values_only,
            .time_limit = kSecondSearch,
            .most_databases = kDatabasesOfSecondSearch,
            .seed = for_search.seed + 1},
           result);
  }

  RealDataOutcome real;
  if (options.real_data && !result.witness) {
    const milliseconds allowed = time.left() - std::min(time.left() / 8, kLongestCancellation);
    real = compare_on_real_data(
        binder, a, b,
        {.values_only = options.values_only, .parameter_sets = options.parameter_sets, .time_limit = allowed});
    result.real = {.databases = real.databases, .with_rows = real.databases_with_rows};
    result.notes.insert(result.notes.end(), real.notes.begin(), real.notes.end());
  }

  if (result.witness) {
    conclude_from_witness(proofs, result);
  } else if (!real.difference.empty()) {
    result.verdict = Verdict::Different;
    result.reason = real.difference;
    result.prover_fault = proofs.all.proved;
    if (result.prover_fault) {
      result.notes.emplace_back(
          "They had been proved the same: either pgwhet is at fault, or the data breaks a constraint.");
    }
  } else if (proofs.all.proved) {
    result.verdict = Verdict::Proved;
  } else if (!real.doubtful && result.generated.with_rows + result.real.with_rows > 0) {
    result.verdict = Verdict::Tested;
  }
  result.elapsed = time.elapsed();
  return result;
}

std::string describe(Witness::Difference difference) {
  switch (difference) {
    case Witness::Difference::Columns:
      return "the columns differ";
    case Witness::Difference::Order:
      return "the rows come in another order";
    case Witness::Difference::Error:
      return "only one of the two fails";
    case Witness::Difference::Rows:
      break;
  }
  return "the rows differ";
}

}  // namespace pgwhet::verify
