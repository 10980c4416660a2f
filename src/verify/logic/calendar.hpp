#pragma once

#include <cstdint>

#include "verify/logic/algebra.hpp"

// Years and months are uninterpreted functions of a moment, which lemmas tie to the constants at hand. A moment is a
// timestamp without a zone, in microseconds since 1970.
namespace pgwhet::verify {

// An infinite date or timestamp is a whole number of days beyond all others, which keeps their casts exact.
constexpr std::int64_t kMicrosecondsPerDay = 86'400'000'000;

Term year_of(Algebra& algebra, Term moment);

// The first day of its month, quarter or year: a period of 1, 3 or 12 months.
Term first_day_of_period(Algebra& algebra, Term moment, int months);

bool is_calendar_call(Term term);

// The moments for which the call is below the number, and above it. Just true for a number outside the calendar.
Term calendar_lemma(Algebra& algebra, Term call, std::int64_t number);

}  // namespace pgwhet::verify
