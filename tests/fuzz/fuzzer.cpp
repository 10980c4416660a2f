#include "fuzz/fuzzer.hpp"

#include <fmt/ranges.h>

#include <random>
#include <utility>

#include "db/error.hpp"
#include "rewrite/rule_source.hpp"
#include "verify/prover.hpp"

namespace pgwhet::fuzz {
namespace {

constexpr std::uint64_t kCasesPerSchema = 16;
constexpr std::size_t kMostFirstSteps = 3;
constexpr int kFurtherSteps = 2;
constexpr int kDatabases = 24;
constexpr std::chrono::milliseconds kTimeLimit{500};

std::string script(const std::vector<std::string>& statements) {
  return fmt::format("{};\n", fmt::join(statements, ";\n"));
}

}  // namespace

std::string to_text(const Tally& tally) {
  std::string text = fmt::format("{:<32}{:>8}{:>8}{:>10}{:>11}\n", fmt::format("{} cases", tally.cases), "pairs",
                                 "proved", "searched", "with rows");
  const auto add_line = [&](const std::string& name, const Tally::Pairs& pairs) {
    text +=
        fmt::format("{:<32}{:>8}{:>8}{:>10}{:>11}\n", name, pairs.tried, pairs.proved, pairs.searched, pairs.with_rows);
  };
  for (const auto& [rule, pairs] : tally.rewrites) {
    add_line(rule, pairs);
  }
  add_line("mutants", tally.mutants);
  return text;
}

std::string Fuzzer::show(std::uint64_t seed, const std::string& rule) {
  const Schema schema = generate_schema(seed / kCasesPerSchema);
  Case each = generate_case(schema, seed, rule);
  each.mutants.insert(each.mutants.begin(), each.query);
  return fmt::format("-- Seed {}\n{}\n{}", seed, script(schema.statements), script(each.mutants));
}

std::vector<std::string> Fuzzer::run(std::uint64_t seed, const std::string& rule) {
  seed_ = seed;
  rule_ = rule;
  ++tally_.cases;
  try {
    queries_.clear();
    load_schema();
    const Case each = generate_case(schema_, seed, rule);
    queries_ = {each.query};
    if (const std::optional<sql::Statement> original = bind(each.query)) {
      check_rewrites(*original);
      for (const std::string& text : rule.empty() ? each.mutants : std::vector<std::string>()) {
        queries_ = {each.query, text};
        if (const std::optional<sql::Statement> mutant = bind(text)) {
          check_proof(*original, *mutant);
        }
      }
    }
  } catch (const db::Interrupted&) {
    throw;
  } catch (const db::StartupError&) {
    throw;
  } catch (const db::ConnectionError&) {
    throw;
  } catch (const std::exception& error) {
    report(fmt::format("an error was thrown: {}", error.what()));
  }
  return std::exchange(reports_, {});
}

void Fuzzer::load_schema() {
  if (schema_seed_ == seed_ / kCasesPerSchema) {
    return;
  }
  schema_seed_.reset();
  schema_ = generate_schema(seed_ / kCasesPerSchema);
  binder_.reset();
  mirror_.emplace();
  for (const std::string& statement : schema_.statements) {
    mirror_->load_schema(statement);
  }
  binder_.emplace(*mirror_);
  schema_seed_ = seed_ / kCasesPerSchema;
}

std::optional<sql::Statement> Fuzzer::bind(const std::string& text) {
  sql::Statement statement = binder_->bind(text);
  if (!statement.tree || !binder_->render(*statement.tree)) {
    report("the last query does not print back");
    return std::nullopt;
  }
  return statement;
}

// Rules meet what other rules have made, so one rewrite is followed through further steps.
void Fuzzer::check_rewrites(const sql::Statement& original) {
  const auto any_rule = rewrite::make_rule_source(*binder_);
  const auto first_rule = rewrite::make_rule_source(
      *binder_, [&](const rewrite::Rule& rule) { return rule_.empty() || rule.name == rule_; });
  const measure::Candidate start{.statement = std::make_shared<const sql::Statement>(original)};
  std::vector<measure::Candidate> passed = check_some(original, first_rule->propose(start, nullptr), kMostFirstSteps);
  for (int step = 0; step < kFurtherSteps && !passed.empty(); ++step) {
    passed = check_some(original, any_rule->propose(passed.front(), nullptr), 1);
  }
}

// Gives those that it tried and found no fault with.
std::vector<measure::Candidate> Fuzzer::check_some(const sql::Statement& original,
                                                   std::vector<measure::Candidate> candidates, std::size_t most) {
  std::vector<measure::Candidate> passed;
  std::mt19937_64 random(seed_);
  for (std::size_t tried = 0; tried < most && !candidates.empty(); ++tried) {
    std::swap(candidates[random() % candidates.size()], candidates.back());
    const measure::Candidate candidate = std::move(candidates.back());
    candidates.pop_back();
    const sql::Statement& rewritten = *candidate.statement;
    queries_ = {original.sql.text(), rewritten.sql.text()};
    const std::string& rule = candidate.steps.back().name;
    const bool proved = prove(original, rewritten, tally_.rewrites[rule]);
    if (const auto witness = search(original, rewritten, false, tally_.rewrites[rule])) {
      report(fmt::format("{} made a wrong rewrite, whose rows are {}", rule, proved ? "proved" : "not proved"),
             witness);
    } else {
      passed.push_back(candidate);
    }
  }
  return passed;
}

void Fuzzer::check_proof(const sql::Statement& original, const sql::Statement& mutant) {
  if (!prove(original, mutant, tally_.mutants)) {
    return;
  }
  std::optional<verify::Witness> witness = search(original, mutant, false, tally_.mutants);
  // A proof says nothing of errors, so look on past one.
  if (witness && witness->difference == verify::Witness::Difference::Error) {
    Tally::Pairs uncounted;
    witness = search(original, mutant, true, uncounted);
  }
  if (witness) {
    report("a proof is false", witness);
  }
}

bool Fuzzer::prove(const sql::Statement& original, const sql::Statement& other, Tally::Pairs& pairs) {
  const bool proved = verify::prove_same_rows(*binder_, *original.tree, *other.tree, {.time_limit = kTimeLimit}).proved;
  ++pairs.tried;
  pairs.proved += proved ? 1 : 0;
  return proved;
}

std::optional<verify::Witness> Fuzzer::search(const sql::Statement& original, const sql::Statement& other,
                                              bool values_only, Tally::Pairs& pairs) {
  verify::SearchOutcome outcome = verify::find_counterexample(
      *binder_, original, other,
      {.values_only = values_only, .may_remove_errors = true, .most_databases = kDatabases, .seed = seed_});
  pairs.searched += outcome.databases > 0 ? 1 : 0;
  pairs.with_rows += outcome.databases_with_rows > 0 ? 1 : 0;
  return std::move(outcome.witness);
}

void Fuzzer::report(const std::string& fault, const std::optional<verify::Witness>& witness) {
  reports_.push_back(fmt::format("-- Seed {}{}: {}\n{}\n{}", seed_, rule_.empty() ? "" : ", rule " + rule_, fault,
                                 script(schema_.statements), script(queries_)));
  if (witness) {
    reports_.back() += fmt::format("\n-- Witness\n{}\n-- The first gives\n{}\n-- The second gives\n{}\n", witness->sql,
                                   witness->original_result, witness->candidate_result);
  }
}

}  // namespace pgwhet::fuzz
