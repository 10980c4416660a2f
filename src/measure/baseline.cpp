#include "measure/baseline.hpp"

#include <algorithm>

namespace pgwhet::measure {

void Baseline::record(const Timed& run, bool warm) {
  switch (run.outcome) {
    case Outcome::Finished:
      best = std::min(best.value_or(run.elapsed), run.elapsed);
      if (warm) {
        warm_runs.push_back(run.elapsed.count());
      }
      break;
    case Outcome::TimedOut:
      lower_bound = std::max(lower_bound, run.elapsed);
      hit_timeout = hit_timeout || run.hit_timeout;
      break;
    case Outcome::Failed:
      error = run.message;
      break;
    case Outcome::NoVerdict:
      break;
  }
}

}  // namespace pgwhet::measure
