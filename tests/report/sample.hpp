#pragma once

#include <string>
#include <utility>

#include "tune/finding.hpp"

namespace pgwhet::report {

inline tune::Finding win(std::string name) {
  return {.name = std::move(name),
          .location = "slow.sql:3",
          .status = tune::Status::Improved,
          .reason = "NOT IN rescanned its subquery for each row.",
          .notes = {"Ties under LIMIT leave the answer open."},
          .sql = "select a from t where a not in (select b from u)",
          .printed_sql = "SELECT a\nFROM t\nWHERE a NOT IN (SELECT b FROM u)",
          .original = tune::Timing{.ms = 812.4},
          .tuned = tune::Proposal{.sql = "SELECT a\nFROM t\nWHERE NOT EXISTS (SELECT FROM u WHERE b = a)",
                                  .settings = {{"enable_nestloop", "off"}},
                                  .steps = {{.name = "NotInToNotExists", .relies_on = {"u.b is NOT NULL"}},
                                            {.name = "NoNestedLoops", .fragile = true}},
                                  .evidence = measure::Evidence::Derived},
          .tuned_timing = tune::Timing{.ms = 9.1},
          .speedup = 89.3,
          .tuning_ms = 5100};
}

inline tune::Finding failure(std::string name) {
  return {.name = std::move(name),
          .location = "slow.sql:9",
          .status = tune::Status::Failed,
          .reason = "column \"x\" does not exist",
          .sql = "SELECT x"};
}

}  // namespace pgwhet::report
