#pragma once

#include <chrono>

#include "sql/binder.hpp"
#include "verify/prover.hpp"

namespace pgwhet::verify {

// Tries to show that `candidate` raises no error that `original` could not: no fallible expression is new, leaves its
// guard, or reaches rows that the planner was not already free to bring it. Throws only db::Interrupted and
// db::ConnectionError.
ProofOutcome prove_no_new_errors(sql::Binder& binder, const sql::Query& original, const sql::Query& candidate,
                                 std::chrono::milliseconds time_limit = std::chrono::seconds(2));

}  // namespace pgwhet::verify
