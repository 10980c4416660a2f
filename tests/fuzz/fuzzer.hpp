#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/generator.hpp"
#include "measure/candidate.hpp"
#include "sql/binder.hpp"
#include "verify/counterexample.hpp"

namespace pgwhet::fuzz {

struct Tally {
  struct Pairs {
    int tried = 0;
    int proved = 0;
    int searched = 0;
    int with_rows = 0;  // Searched on some database that gave rows.
  };

  int cases = 0;
  std::map<std::string, Pairs> rewrites;  // By their last rule.
  Pairs mutants;
};

std::string to_text(const Tally& tally);

// Sets the counterexample search on the rules and on the prover.
class Fuzzer {
 public:
  // The case's schema, query and mutants, as SQL.
  static std::string show(std::uint64_t seed, const std::string& rule = "");

  // Gives a report for each fault that the case shows. Neighbouring seeds share a schema, so run them in order.
  // With a rule's name, the case is aimed at that rule; without, at all rules and at the prover.
  std::vector<std::string> run(std::uint64_t seed, const std::string& rule = "");

  [[nodiscard]] const Tally& tally() const { return tally_; }

 private:
  void load_schema();
  std::optional<sql::Statement> bind(const std::string& text);
  void check_rewrites(const sql::Statement& original);
  std::vector<measure::Candidate> check_some(const sql::Statement& original, std::vector<measure::Candidate> candidates,
                                             std::size_t most);
  void check_proof(const sql::Statement& original, const sql::Statement& mutant);
  bool prove(const sql::Statement& original, const sql::Statement& other, Tally::Pairs& pairs);
  std::optional<verify::Witness> search(const sql::Statement& original, const sql::Statement& other, bool values_only,
                                        Tally::Pairs& pairs);
  void report(const std::string& fault, const std::optional<verify::Witness>& witness = {});

  std::uint64_t seed_ = 0;
  std::string rule_;
  std::optional<std::uint64_t> schema_seed_;
  Schema schema_;
  std::optional<sql::Mirror> mirror_;
  std::optional<sql::Binder> binder_;
  std::vector<std::string> queries_;  // Those being checked: the case's own, and perhaps one made from it.
  std::vector<std::string> reports_;
  Tally tally_;
};

}  // namespace pgwhet::fuzz
