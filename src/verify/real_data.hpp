#pragma once

#include <string>
#include <vector>

#include "db/session.hpp"
#include "sql/binder.hpp"

namespace pgwhet::verify {

struct RealDataOptions {
  bool values_only = false;
  std::vector<db::Parameters> parameter_sets;
  db::Milliseconds time_limit{};
};

// Each sample, and the whole, counts as one database for each set of parameters.
struct RealDataOutcome {
  std::string difference;  // Empty if none was found. It holds no rows.
  bool doubtful = false;   // Results differed in a way that the statements may leave open.
  int databases = 0;
  int databases_with_rows = 0;
  std::vector<std::string> notes;
};

// Compares the statements on the mirror's target: on samples, and then in full on one snapshot. Throws only
// db::Interrupted and db::ConnectionError.
RealDataOutcome compare_on_real_data(sql::Binder& binder, const sql::Statement& a, const sql::Statement& b,
                                     const RealDataOptions& options);

}  // namespace pgwhet::verify
