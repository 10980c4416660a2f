#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "measure/runner.hpp"
#include "sql/constraint.hpp"

// What a rewrite relies on, set against today's data.
namespace pgwhet::tune {

// The constraints on single columns of the statement that the schema lacks, and that the target's statistics do not
// contradict. Throws as Session::read_catalog does.
std::vector<sql::Constraint> likely_constraints(db::Session& target, const sql::Query& statement);

// The declared foreign keys between the statement's tables. Replication mode lets in rows that break them.
std::vector<sql::Constraint> foreign_keys_in(const sql::Statement& statement);

// Those of `constraints` that the candidate's steps name.
std::vector<sql::Constraint> relied_on(const measure::Candidate& candidate, std::vector<sql::Constraint> constraints);

enum class Probe : std::uint8_t {
  Holds,
  Broken,
  Unknown,  // The check fails, or cannot finish within the timeout.
  OutOfTime,
  NoVerdict,
};

// Checks constraints on the target. Each check scans a table, so its answer is kept for the whole run.
class Prober {
 public:
  explicit Prober(sql::Binder& binder) : binder_(&binder) {}

  Probe probe(const sql::Constraint& constraint, measure::Runner& runner);
  [[nodiscard]] bool has_failed(const sql::Constraint& constraint) const;

 private:
  sql::Binder* binder_;
  std::map<std::string, Probe> answers_;  // By their SQL.
};

}  // namespace pgwhet::tune
