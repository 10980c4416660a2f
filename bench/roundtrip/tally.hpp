#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "sql/binder.hpp"

namespace pgwhet::bench {

struct Verdict {
  enum class Kind : std::uint8_t { Kept, Unsafe, Unrewritten, Unsupported };

  Kind kind = Kind::Kept;
  std::string reason;
};

// Whether a SELECT that is valid on the target binds, prints and keeps its plan.
Verdict round_trip(sql::Binder& binder, const std::string& text);

class Tally {
 public:
  explicit Tally(std::string name) : name_(std::move(name)) {}

  void add(const Verdict& verdict, const std::string& location, const std::string& text);

  void print_misses(bool with_unsafe) const;
  void print_reasons() const;
  static void print_heading();
  void print_counts() const;

  // Of the safe statements; 1 if there are none.
  [[nodiscard]] double kept_share() const;

 private:
  struct Miss {
    Verdict verdict;
    std::string location;
    std::string text;
  };

  [[nodiscard]] int count(Verdict::Kind kind) const;

  std::string name_;
  int kept_ = 0;
  std::vector<Miss> misses_;
};

}  // namespace pgwhet::bench
