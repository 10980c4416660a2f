#pragma once

#include <optional>
#include <string>
#include <vector>

#include "db/connection.hpp"
#include "db/settings.hpp"

// Timing and comparing that share no code with the tuner's, so that they can check it.
namespace pgwhet::bench {

constexpr int kCapSeconds = 60;

struct Version {
  std::string sql;
  db::Settings settings;
};

struct Measurement {
  double ms = 0;                 // The cap, if it did not finish.
  std::optional<db::Rows> rows;  // Missing if it did not finish.
};

// The median of three interleaved runs of each version, or one run of any that takes over ten seconds.
// Throws ServerError.
std::vector<Measurement> remeasure(db::Connection& connection, const std::vector<Version>& versions,
                                   const db::Parameters& parameters);

// "same"; "order" for the same bag in another order; "rounding" if numbers differ by no more than a float sum may;
// or "different".
std::string compare_rows(const db::Rows& a, const db::Rows& b);

// For `rows` that are the reference's in another order: "order" if its ORDER BY allows that, "different" if not, or
// "not compared". Throws ServerError.
std::string judge_order(db::Connection& connection, const Version& reference, const db::Parameters& parameters,
                        const db::Rows& rows);

}  // namespace pgwhet::bench
