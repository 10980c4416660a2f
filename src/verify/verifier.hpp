#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sql/binder.hpp"
#include "verify/counterexample.hpp"
#include "verify/prover.hpp"

namespace pgwhet::verify {

enum class Verdict : std::uint8_t {
  Proved,
  Different,
  Tested,  // No difference was found, and some database gave rows.
  Unknown,
};

struct Options {
  bool values_only = false;                    // Ignores column names, types and errors.
  bool real_data = false;                      // The mirror's target is a user's database, and not a schema file.
  std::vector<db::Parameters> parameter_sets;  // For the real data.
  std::chrono::milliseconds time_limit = std::chrono::seconds(60);
};

struct Tally {
  int databases = 0;
  int with_rows = 0;
};

struct Verification {
  Verdict verdict = Verdict::Unknown;
  std::string reason;              // The difference, or why there is no proof.
  std::optional<Witness> witness;  // Only ever of generated rows.
  bool prover_fault = false;       // The difference contradicts a proof.
  Tally generated;
  Tally real;
  std::vector<std::string> notes;
  db::Milliseconds proof_time{};
  db::Milliseconds elapsed{};
};

// Decides whether two statements are the same. Throws only db::Interrupted and db::ConnectionError.
Verification verify(sql::Binder& binder, const sql::Statement& a, const sql::Statement& b, const Options& options = {});

struct Proofs {
  bool same_rows = false;
  ProofOutcome all;  // The rows, and unless only values count, the errors in both directions.
};

// The first step of verify(), which runs neither statement.
Proofs prove(sql::Binder& binder, const sql::Statement& a, const sql::Statement& b, const Options& options = {});

// Completes "on a generated database, ...".
std::string describe(Witness::Difference difference);

}  // namespace pgwhet::verify
