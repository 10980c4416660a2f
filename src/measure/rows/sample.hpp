#pragma once

#include <optional>
#include <string>
#include <vector>

#include "measure/candidate.hpp"
#include "measure/rows/sample_keys.hpp"

namespace pgwhet::measure {

// Makes two queries read the same part of their big tables. Rows are chosen by a hash of a join key, so a row that is
// kept still finds its partners, and the part meets the foreign keys that the whole does.
class Sampler {
 public:
  Sampler(const sql::Query& a, const sql::Query& b);

  // Of the biggest table that is sampled; 0 if there is none.
  [[nodiscard]] double most_rows() const;

  // Whether all that the queries read is in sight. A view or a function sees its tables whole, and then even queries
  // that are the same can differ on a sample.
  [[nodiscard]] bool is_faithful() const { return faithful_; }

  // One of the queries, on the sample that has about `rows` rows of the biggest table. Nothing if it does not print.
  [[nodiscard]] std::optional<Candidate> apply(sql::Binder& binder, sql::Query statement, double rows, int seed) const;

  // "orders (2.5%)" for each table that apply() cuts down, by name.
  [[nodiscard]] std::vector<std::string> describe(double rows) const;

 private:
  SampleKeys keys_;
  bool faithful_;
};

}  // namespace pgwhet::measure
