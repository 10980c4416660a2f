#include "verify/search/judge.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace pgwhet::verify::search {
namespace {

using Difference = Witness::Difference;

constexpr int kFirstSamples = 6;

// Enough to meet an answer that has one chance in as many as there are rows, unless those are very many.
int samples_for(const Database& database) {
  return static_cast<int>(database.rows.size() > 100 ? 24 : 40 + 8 * database.rows.size());
}

bool leaves_no_choice(const Database& database) {
  std::set<std::size_t> tables;
  return !database.rows.empty() &&
         std::ranges::all_of(database.rows, [&](const Row& row) { return tables.insert(row.table).second; });
}

}  // namespace

Judge::Judge(Case pair, Testbed& testbed, Random random) : case_(std::move(pair)), testbed_(&testbed), random_(random) {
  if (case_.shaken.sql) {
    shaken_ = case_.original;
    shaken_->text = *case_.shaken.sql;
  }
}

std::optional<Difference> Judge::compare(const Answer& original, const Answer& candidate) const {
  if (original.has_result() && candidate.has_result()) {
    if (!case_.matcher.same_bag(original, candidate)) {
      return Difference::Rows;
    }
    if (case_.shaken.settles_order && !case_.matcher.same_sequence(original, candidate)) {
      return Difference::Order;
    }
  } else if ((original.has_result() && candidate.failed() && case_.candidate_errors_count) ||
             (original.failed() && candidate.has_result() && case_.original_errors_count)) {
    return Difference::Error;
  }
  return std::nullopt;
}

// Whether another of the original's answers is the same as the first, in what the difference rests on.
bool Judge::agrees(const Trial& trial, const Answer& another) const {
  if (another.outcome != trial.original.outcome || trial.difference == Difference::Error) {
    return another.outcome == trial.original.outcome;
  }
  if (trial.original.rows.size() != trial.candidate.rows.size()) {
    return another.rows.size() == trial.original.rows.size();
  }
  return trial.difference == Difference::Order ? case_.matcher.same_sequence(another, trial.original)
                                               : case_.matcher.same_bag(another, trial.original);
}

bool Judge::survives_shaking(const Trial& trial, int samples) {
  if (case_.shaken.is_only_order && trial.difference != Difference::Order) {
    samples = 0;
  }
  for (; shaken_ && samples > 0; --samples) {
    const Answer another = testbed_->run(*shaken_);
    if (another.outcome == Answer::Outcome::Refused) {
      shaken_.reset();
      case_.shaken.is_complete = false;
    } else if (!agrees(trial, another)) {
      return false;
    }
  }
  return case_.shaken.is_complete || leaves_no_choice(trial.database);
}

std::optional<Trial> Judge::examine(Database database) {
  if (!testbed_->load_what_fits(database)) {
    return std::nullopt;
  }
  Trial trial{.database = std::move(database), .original = testbed_->run(case_.original)};
  if (trial.original.outcome != Answer::Outcome::TooMuch) {
    trial.candidate = testbed_->run(case_.candidate);
  }
  trial.difference = compare(trial.original, trial.candidate);
  if (trial.difference &&
      (!survives_shaking(trial, kFirstSamples) || !case_.collation.accepts(trial.database, *testbed_))) {
    trial.difference.reset();
  }
  return trial;
}

// The first run is as the witness's script will be: in new tables, under the server's own settings.
bool Judge::confirm(const Trial& trial) {
  testbed_->sweep();
  if (!testbed_->load(trial.database) ||
      compare(testbed_->run(case_.original), testbed_->run(case_.candidate)) != trial.difference ||
      !survives_shaking(trial, samples_for(trial.database))) {
    return false;
  }
  Database moved = trial.database;
  for (std::size_t planner = 0; planner < Testbed::kPlanners; ++planner) {
    if (planner % 2 == 0) {
      std::ranges::reverse(moved.rows);
    } else {
      random_.shuffle(moved.rows);
    }
    if (!testbed_->load(moved) || !agrees(trial, testbed_->run(case_.original, planner))) {
      return false;
    }
  }
  return true;
}

}  // namespace pgwhet::verify::search
