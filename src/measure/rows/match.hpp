#pragma once

#include <cstdint>
#include <string>

#include "measure/candidate.hpp"
#include "measure/runner.hpp"
#include "sql/binder.hpp"

namespace pgwhet::measure {

struct Match {
  enum class Verdict : std::uint8_t { Same, Different, ReferenceUnfinished, NoVerdict, OutOfTime };

  // How two complete results differ. Text and Order are what was seen where no probe could look for a harmless cause.
  enum class Mismatch : std::uint8_t { None, Count, Text, Order, Probed };

  Verdict verdict = Verdict::NoVerdict;
  std::string remark;  // The open answer that was accepted, the difference, or why there is no verdict.
  Mismatch mismatch = Mismatch::None;
  std::int64_t rows = 0;
  Timed reference;
  Timed candidate;
};

// How long each side may run.
struct Patience {
  Milliseconds reference{};
  Milliseconds candidate = Milliseconds::max();
};

// Runs both on one snapshot, the reference first, and says whether the candidate gives an answer that the reference
// allows.
Match match_rows(Runner& runner, sql::Binder& binder, const Candidate& reference, const Candidate& candidate,
                 const db::Parameters& parameters, Patience patience);

}  // namespace pgwhet::measure
