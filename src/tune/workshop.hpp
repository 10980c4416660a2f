#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "sql/binder.hpp"
#include "tune/constraints.hpp"
#include "tune/sources.hpp"

namespace pgwhet::tune {

// How many times over a rewrite may be rewritten.
constexpr int kMostRewrites = 6;

// What all of a run's queries share.
struct Workshop {
  sql::Binder* binder = nullptr;
  std::vector<ActiveSource> sources;
  bool drop_repeated_plans = true;
  std::function<void(std::string_view activity)> report;
  std::map<std::string, Probe> probes;  // By their SQL: each is a scan of a table, and is made once in a run.
};

}  // namespace pgwhet::tune
