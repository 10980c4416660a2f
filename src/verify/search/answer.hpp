#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sql/tree/query.hpp"
#include "verify/search/shape.hpp"

namespace pgwhet::verify::search {

// What a statement gave on one database.
struct Answer {
  enum class Outcome : std::uint8_t {
    Rows,
    Error,    // One that comes of the data.
    Refused,  // Any other error, which says nothing about what the statement means.
    TooMuch,  // Out of time, or too many rows to compare.
  };

  Outcome outcome = Outcome::TooMuch;
  std::vector<std::vector<Value>> rows;
  std::string message;

  [[nodiscard]] bool has_result() const { return outcome == Outcome::Rows; }
  [[nodiscard]] bool failed() const { return outcome == Outcome::Error; }
};

// As a table for a person, or as the error.
std::string describe(const Answer& answer, const sql::Query& statement);

// Compares rows, up to what the original leaves open in each column. The statements have equally many columns.
class RowMatcher {
 public:
  RowMatcher(const sql::Query& original, const sql::Query& candidate, bool values_only);

  [[nodiscard]] bool same_bag(const Answer& a, const Answer& b) const;
  [[nodiscard]] bool same_sequence(const Answer& a, const Answer& b) const;

 private:
  enum class Reading : std::uint8_t { Text, Unpadded, Unscaled, Position, Rounded, Presence };

  struct Rule {
    Reading reading = Reading::Text;
    Shape shape;
    Number tolerance = 0;
  };

  struct Normal {
    std::string exact;
    std::vector<Number> rounded;  // Finite; one for each Rounded column.
  };

  static Rule rule_for_values(const Shape& original, const Shape& candidate);
  static std::string read(const Rule& rule, std::string text);
  [[nodiscard]] std::vector<Normal> normalise(const Answer& answer) const;
  [[nodiscard]] bool same_row(const Normal& a, const Normal& b) const;

  std::vector<Rule> rules_;
  std::vector<Number> tolerances_;
};

// Whether it adds up floats, in an order that is the server's to choose.
bool sums_floats(const sql::Query& statement);

}  // namespace pgwhet::verify::search
