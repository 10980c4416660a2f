#include "verify/logic/calendar.hpp"

#include <chrono>

namespace pgwhet::verify {
namespace {

namespace chrono = std::chrono;

constexpr const char* kYear = "calendar year";
constexpr const char* kPeriod = "calendar period";
constexpr int kLastYear = 9999;

std::int64_t first_day(chrono::year_month month) { return chrono::sys_days(month / 1).time_since_epoch().count(); }
std::int64_t new_year(std::int64_t year) { return first_day(chrono::year(static_cast<int>(year)) / 1); }

std::int64_t next_period_after(std::int64_t day, int months) {
  const chrono::year_month_day date{chrono::sys_days(chrono::days(day))};
  const int into_period = static_cast<int>(static_cast<unsigned>(date.month()) - 1) % months;
  return first_day(date.year() / date.month() + chrono::months(months - into_period));
}

// The call has the value from the start of one day until the start of another.
Term has_value_between(Algebra& algebra, Term call, std::int64_t value, std::int64_t from, std::int64_t until) {
  const auto is_before = [&](std::int64_t day) {
    return algebra.less(call->args.front(), algebra.number(day * kMicrosecondsPerDay));
  };
  const Term below = algebra.less(call, algebra.number(value));
  const Term above = algebra.less(algebra.number(value), call);
  return algebra.all({algebra.branch(is_before(from), below, algebra.negate(below)),
                      algebra.branch(is_before(until), algebra.negate(above), above)});
}

}  // namespace

// It is no integer, since the year of an infinite moment is infinite.
Term year_of(Algebra& algebra, Term moment) { return algebra.apply(kYear, {moment}, false, false); }

Term first_day_of_period(Algebra& algebra, Term moment, int months) {
  return algebra.apply(kPeriod, {moment, algebra.number(months)}, true, false);
}

bool is_calendar_call(Term term) { return term->op == Op::Apply && (term->name == kYear || term->name == kPeriod); }

Term calendar_lemma(Algebra& algebra, Term call, std::int64_t number) {
  if (call->name == kYear) {
    return number >= 1 && number <= kLastYear
               ? has_value_between(algebra, call, number, new_year(number), new_year(number + 1))
               : algebra.truth(true);
  }
  // The number may be a date or a timestamp. The lemma is true of any day, so a wrong guess does no harm.
  const std::int64_t day = number % kMicrosecondsPerDay == 0 ? number / kMicrosecondsPerDay : number;
  if (day <= new_year(1) || day >= new_year(kLastYear)) {
    return algebra.truth(true);
  }
  const auto months = static_cast<int>(small_number(call->args.back()).value());
  return has_value_between(algebra, call, day, next_period_after(day - 1, months), next_period_after(day, months));
}

}  // namespace pgwhet::verify
