#include "tally.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sql/statement_error.hpp"

namespace pgwhet::bench {
namespace {

using Kind = Verdict::Kind;

constexpr std::string_view kLayout = "{:<12} {:>8} {:>8} {:>8} {:>12} {:>12} {:>13}\n";

std::string_view label(Kind kind) {
  if (kind == Kind::Unsafe) {
    return "unsafe";
  }
  return kind == Kind::Unrewritten ? "unrewritten" : "unsupported";
}

}  // namespace

Verdict round_trip(sql::Binder& binder, const std::string& text) {
  try {
    const sql::Binder::Reprint reprint = binder.reprint(binder.bind(text));
    return {reprint.statement ? Kind::Kept : Kind::Unrewritten, reprint.why_not};
  } catch (const sql::StatementError& error) {
    // The target takes the statement, so even one that the mirror calls invalid is the mirror's failure.
    return {error.kind == sql::StatementError::Kind::Unsafe ? Kind::Unsafe : Kind::Unsupported, error.what()};
  }
}

void Tally::add(const Verdict& verdict, const std::string& location, const std::string& text) {
  if (verdict.kind == Kind::Kept) {
    ++kept_;
  } else {
    misses_.push_back({verdict, location, text});
  }
}

void Tally::print_misses(bool with_unsafe) const {
  for (const auto& [verdict, location, text] : misses_) {
    if (with_unsafe || verdict.kind != Kind::Unsafe) {
      fmt::print("-- {} {}: {}\n{};\n\n", location, label(verdict.kind), verdict.reason, text);
    }
  }
}

void Tally::print_reasons() const {
  std::map<std::string, int> reasons;
  for (const Miss& miss : misses_) {
    if (miss.verdict.kind == Kind::Unrewritten) {
      ++reasons[miss.verdict.reason];
    }
  }
  for (const auto& [reason, times] : reasons) {
    fmt::print("{}: {} left unrewritten: {}\n", name_, times, reason);
  }
}

void Tally::print_heading() {
  fmt::print(kLayout, "", "SELECTs", "kept", "unsafe", "unrewritten", "unsupported", "kept of safe");
}

void Tally::print_counts() const {
  fmt::print(kLayout, name_, kept_ + static_cast<int>(misses_.size()), kept_, count(Kind::Unsafe),
             count(Kind::Unrewritten), count(Kind::Unsupported), fmt::format("{:.2f}%", 100 * kept_share()));
}

double Tally::kept_share() const {
  const int safe = kept_ + count(Kind::Unrewritten) + count(Kind::Unsupported);
  return safe == 0 ? 1 : static_cast<double>(kept_) / safe;
}

int Tally::count(Kind kind) const {
  return static_cast<int>(std::ranges::count_if(misses_, [&](const Miss& miss) { return miss.verdict.kind == kind; }));
}

}  // namespace pgwhet::bench
