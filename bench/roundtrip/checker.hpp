#pragma once

#include <optional>
#include <set>
#include <string>

#include "db/session.hpp"
#include "script.hpp"
#include "tally.hpp"

namespace pgwhet::bench {

// Checks SELECTs against a database that keeps changing. A mirror assumes that what it has copied stays as it is, so
// a new one is made after any statement that may have changed that.
class Checker {
 public:
  explicit Checker(db::ConnectionOptions target) : target_(std::move(target)) {}

  void notice(const Words& executed);
  void forget() { is_stale_ = true; }

  Verdict check(const std::string& text, const db::Settings& settings);

  [[nodiscard]] int mirrors_made() const { return mirrors_made_; }

 private:
  void remember(const Words& words);

  db::ConnectionOptions target_;
  std::optional<db::Session> session_;
  std::optional<sql::Mirror> mirror_;
  std::optional<sql::Binder> binder_;
  db::Settings settings_;
  std::set<std::string> words_seen_;  // All names that the mirror may have an opinion about.
  bool is_stale_ = true;
  int mirrors_made_ = 0;
};

}  // namespace pgwhet::bench
