#include "tune/gate.hpp"

#include <algorithm>
#include <chrono>

#include "verify/errors.hpp"
#include "verify/verifier.hpp"

namespace pgwhet::tune {
namespace {

constexpr db::Milliseconds kLongestSearch{1000};
constexpr double kSearchShareOfTime = 0.1;

}  // namespace

const Clearance& Gate::check(const sql::Statement& rewrite, db::Milliseconds time_left) {
  const std::string& text = rewrite.sql.text();
  if (!known_.contains(text)) {
    known_.emplace(text, examine(rewrite, time_left));
  }
  return known_.at(text);
}

Clearance Gate::examine(const sql::Statement& rewrite, db::Milliseconds time_left) {
  const auto limit = std::chrono::ceil<std::chrono::milliseconds>(
      std::clamp(time_left * kSearchShareOfTime, db::Milliseconds::zero(), kLongestSearch));
  const verify::SearchOutcome search =
      verify::find_counterexample(*binder_, *original_, rewrite, {.may_remove_errors = true, .time_limit = limit});
  if (search.witness) {
    return {.refutation = "on a generated database, " + verify::describe(search.witness->difference)};
  }
  Clearance clearance{.why_not_searched = search.why_not_run};
  if (search.databases == 0 && search.why_not_run.empty()) {
    clearance.why_not_searched = "there was no time for it";
  }
  clearance.proved =
      original_->tree && rewrite.tree &&
      verify::prove_same_rows(*binder_, *original_->tree, *rewrite.tree, {.time_limit = limit / 2}).proved &&
      verify::prove_no_new_errors(*binder_, *original_->tree, *rewrite.tree, limit / 2).proved;
  return clearance;
}

}  // namespace pgwhet::tune
