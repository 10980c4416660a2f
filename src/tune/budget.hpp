#pragma once

#include <cstddef>
#include <vector>

#include "db/session.hpp"

// How a run's time is shared between its queries. What one leaves unused goes to those after it.
namespace pgwhet::tune {

// What is known of a query after the survey, for all of its sets of parameters together.
struct Demand {
  db::Milliseconds time{};
  bool finished = true;  // If not, `time` is a lower bound.
};

// How long a query may run in a survey that began with `budget` left and has `waiting` to go, this one included.
db::Milliseconds survey_allowance(db::Milliseconds budget, db::Milliseconds spent, std::size_t waiting);

// The time for tuning the first of `queue`, which has the costliest first.
db::Milliseconds tuning_allowance(db::Milliseconds left, const std::vector<Demand>& queue, db::Milliseconds timeout);

}  // namespace pgwhet::tune
