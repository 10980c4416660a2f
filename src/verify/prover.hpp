#pragma once

#include <chrono>
#include <string>

#include "sql/binder.hpp"

namespace pgwhet::verify {

struct ProofOptions {
  bool values_only = false;  // Ignores column names and types, and the difference between 1.0 and 1.00.
  std::chrono::milliseconds time_limit{2000};
};

struct ProofOutcome {
  bool proved = false;
  std::string why_not;  // Completes "not proved: ...". It never means that the queries differ.
};

// Tries to show that wherever both succeed, `candidate` gives rows that `original` allows, in an order that it allows:
// for every database that meets the enforced constraints, all parameters and any time zone. It does not look at which
// errors they can raise. Throws only db::Interrupted and db::ConnectionError.
ProofOutcome prove_same_rows(sql::Binder& binder, const sql::Query& original, const sql::Query& candidate,
                             const ProofOptions& options = {});

}  // namespace pgwhet::verify
