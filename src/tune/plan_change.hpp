#pragma once

#include "db/plan.hpp"

namespace pgwhet::tune {

// The share of a profile's time, from 0 to 1, that is spent in parts which the other plan does not have.
double share_changed(const db::Plan& before, const db::Plan& after);

}  // namespace pgwhet::tune
