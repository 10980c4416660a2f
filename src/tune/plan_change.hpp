#pragma once

#include "db/plan.hpp"

namespace pgwhet::tune {

// The share of a plan's time, from 0 to 1, that is spent in parts which the other plan does not have. Where `before`
// is no profile, its costs stand in for times.
double share_changed(const db::Plan& before, const db::Plan& after);

}  // namespace pgwhet::tune
