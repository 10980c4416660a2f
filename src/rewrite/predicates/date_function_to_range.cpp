// WHERE placed::date = d  =>  WHERE placed >= d AND placed < d + 1
//
// A cast, date_trunc, extract or to_char hides a column from its index, its statistics and its partitions. The range
// replaces the test where it is exact, and joins it otherwise. With a time zone it is never exact, and is a day wider
// on each side: in America/Havana midnight comes twice on 2023-11-05, and the date converts to the later one.
//
// NULLs: the range is NULL for a NULL column, as the test is. Errors: arithmetic on a value that may be infinite or
// near the end of its type stands under a CASE that opens the range for such values.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "rewrite/predicates/bounds.hpp"
#include "rewrite/predicates/operands.hpp"
#include "rewrite/predicates/rules.hpp"
#include "sql/tree/compare.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace predicates;

namespace {

// A zone with a name is under a day from UTC, but one such as 'UTC+167' may be a week.
constexpr int kAnyOffsetDays = 8;
constexpr std::int64_t kFirstYear = 1000;
constexpr std::int64_t kLastYear = 9998;
constexpr std::int64_t kMonths = 12;

bool is_zoned(const Expr& expr) { return has_type(expr, {type_oid::kTimestampTz}); }
bool is_date(const Expr& expr) { return has_type(expr, {type_oid::kDate}); }

std::string unit_of(const Expr& call) {
  std::string unit(text_of(call.args.front()).value_or(""));
  std::ranges::transform(unit, unit.begin(), [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; });
  if (unit.ends_with('s')) {
    unit.pop_back();
  }
  return unit;
}

// The most whole days that truncating takes from a date.
std::optional<int> days_lost(std::string_view unit) {
  constexpr std::array<std::pair<std::string_view, int>, 8> kUnits{{{"second", 0},
                                                                    {"minute", 0},
                                                                    {"hour", 0},
                                                                    {"day", 0},
                                                                    {"week", 6},
                                                                    {"month", 30},
                                                                    {"quarter", 91},
                                                                    {"year", 365}}};
  const auto* found = std::ranges::find(kUnits, unit, &std::pair<std::string_view, int>::first);
  return found == kUnits.end() ? std::nullopt : std::optional(found->second);
}

// What the casts, truncations and changes of zone around a column do to it.
struct Clock {
  const Expr* column = nullptr;
  int layers = 0;
  int lost_days = 0;
  int zone_days = 0;      // How far the zones that it names can move it.
  int session_casts = 0;  // Conversions by the session's zone.
  int shift_days = 0;     // How far added intervals can move it.
  bool zoned = false;
  bool truncated = false;  // By date_trunc.
  bool cut_to_date = false;

  bool add_zone(const Expr& zone) {
    const std::optional<std::string_view> name = text_of(zone);
    zone_days += name && name->find_first_of("0123456789") == std::string_view::npos ? 1 : kAnyOffsetDays;
    return is_string(zone);
  }

  // Only for hours or days, as '-03:00:00' and '1 day'.
  bool add_shift(const Expr& amount) {
    constexpr int kHours = 24;
    const std::string text(is_small_amount(amount) ? text_of(amount).value_or("") : "");
    const std::size_t unit = text.find_first_not_of("-0123456789");
    if (unit == 0 || unit == std::string::npos) {
      return false;
    }
    const bool in_days = text.substr(unit) == " day" || text.substr(unit) == " days";
    shift_days += std::abs(std::stoi(text)) / (in_days ? 1 : kHours) + 1;
    return in_days || text[unit] == ':';
  }

  // What is inside one layer, or null.
  const Expr* peel(const Expr& expr) {
    const Function* cast = expr.is<Cast>() && expr.type->typmod < 0 ? function_of(expr) : nullptr;
    if ((cast != nullptr && cast->is_builtin()) || calls(expr, {"date"})) {
      cut_to_date = cut_to_date || is_date(expr);
      session_casts += is_zoned(expr) == is_zoned(expr.args.front()) ? 0 : 1;
      return &expr.args.front();
    }
    if (calls(expr, {"timezone"}) && expr.args.size() == 2) {
      return add_zone(expr.args.front()) ? &expr.args.back() : nullptr;
    }
    if (calls(expr, {"+", "-"})) {
      return add_shift(expr.args.back()) ? &expr.args.front() : nullptr;
    }
    const std::optional<int> lost = calls(expr, {"date_trunc"}) ? days_lost(unit_of(expr)) : std::nullopt;
    if (!lost || (expr.args.size() > 2 && !add_zone(expr.args.back()))) {
      return nullptr;
    }
    truncated = true;
    lost_days += *lost;
    session_casts += zone_days > 0 && is_zoned(expr) ? 1 : 0;
    return &expr.args.at(1);
  }
};

std::optional<Clock> clock_of(const Expr& expr) {
  Clock clock;
  for (const Expr* layer = &expr; layer != nullptr && is_moment(*layer); ++clock.layers) {
    layer = &unlabelled(*layer);
    clock.zoned = clock.zoned || is_zoned(*layer);
    if (layer->is<ColumnRef>()) {
      clock.column = layer;
      return clock;
    }
    layer = clock.peel(*layer);
  }
  return std::nullopt;
}

// A range of what the clock shows: from `start` until `days` after `last`.
struct Period {
  std::string start;
  std::string last;
  int days = 0;
  std::string guard;
  bool of_dates = true;
  bool by_session_zone = false;  // That zone has a say in how the clock is read.
  const Expr* month = nullptr;   // {2} in the patterns.
};

int zone_slack_days(const Clock& clock, const Period& period) {
  if (clock.zone_days == 0) {
    return clock.zoned || period.by_session_zone ? 1 : 0;
  }
  const bool meets_session = clock.session_casts > 0 || period.by_session_zone;
  return clock.zone_days + (meets_session ? kAnyOffsetDays * (clock.session_casts + 2) : 0);
}

int slack_days(const Clock& clock, const Period& period) { return clock.shift_days + zone_slack_days(clock, period); }

std::optional<Expr> column_within(const Filter& filter, const Compared& compared, const Clock& clock,
                                  const Period& period) {
  const int slack = slack_days(clock, period);
  TimeRange range{.start = days_later(period.start, -slack, period.of_dates),
                  .end = days_later(period.last, period.days + slack, period.of_dates),
                  .guard = period.guard};
  if (clock.zone_days > 0 && zone_slack_days(clock, period) == clock.zone_days && is_zoned(*clock.column)) {
    range.start = "(" + range.start + ")::timestamp AT TIME ZONE 'UTC'";
    range.end = "(" + range.end + ")::timestamp AT TIME ZONE 'UTC'";
  }
  const Expr& month = period.month != nullptr ? *period.month : compared.value;
  return within(filter.subject, compared.how, range, {*clock.column, typed(compared.value), typed(month)});
}

// For a test of whole periods, `> this` is `>= the next`, and `< this` is `<= the last`.
Improved by_whole_periods(const Filter& filter, const Compared& compared, const Clock& clock, Period period) {
  if (compared.how == Comparison::Greater) {
    period.start = days_later(period.last, period.days, true);
  } else if (compared.how == Comparison::Less) {
    period.last = period.start;
    period.days = 0;
  }
  std::optional<Expr> range = column_within(filter, compared, clock, period);
  return slack_days(clock, period) == 0 ? instead(std::move(range)) : besides(std::move(range));
}

Improved against_moment(const Filter& filter, const Compared& compared, const Clock& clock) {
  const Expr& value = compared.value;
  const Period period{.start = "{1}",
                      .last = "{1}",
                      .days = clock.lost_days + 1,
                      .guard = guard_for_moment(value),
                      .of_dates = is_date(value),
                      .by_session_zone = is_zoned(value) || is_zoned(compared.operand)};
  if (!clock.truncated && !clock.cut_to_date && slack_days(clock, period) == 0) {
    return instead(
        filter.subject.compose(fmt::format("{{0}} {} {{1}}", symbol_of(compared.how)), {*clock.column, typed(value)}));
  }
  if (!clock.truncated && is_date(compared.operand) && is_date(value) && period.guard.empty()) {
    return by_whole_periods(filter, compared, clock, period);
  }
  // Truncating to less than a day keeps the offset from UTC.
  if (clock.layers == 1 && clock.truncated && clock.lost_days == 0 && clock.zone_days == 0 &&
      unit_of(compared.operand) != "day" && value.type->oid == compared.operand.type->oid) {
    const TimeRange range{
        .start = "{1}", .end = "{1} + interval '1 " + unit_of(compared.operand) + "'", .guard = period.guard};
    return besides(within(filter.subject, compared.how, range, {*clock.column, typed(value)}));
  }
  return besides(column_within(filter, compared, clock, period));
}

// The call of extract or date_part, under casts that keep a whole number as it is.
const Expr* extraction(const Expr& expr) {
  const Function* cast = expr.is<Cast>() && expr.type->typmod < 0 ? function_of(expr) : nullptr;
  if (cast != nullptr && cast->is_builtin() &&
      (is_integer(expr) || has_type(expr, {type_oid::kNumeric, type_oid::kFloat8}))) {
    return extraction(expr.args.front());
  }
  return calls(expr, {"extract", "date_part"}) ? &expr : nullptr;
}

// What another conjunct says that a field of the moment is, or null.
const Expr* field_beside(const Filter& filter, const Expr& moment, std::string_view unit) {
  for (const Expr& test : filter.beside) {
    for (const Compared& other : readings(test)) {
      const Expr* call = other.how == Comparison::Equal ? extraction(other.operand) : nullptr;
      if (call != nullptr && unit_of(*call) == unit && same(call->args.back(), moment) && is_fixed(other.value)) {
        return &other.value;
      }
    }
  }
  return nullptr;
}

std::int64_t number_or_zero(const Expr* value) { return value != nullptr ? integer_of(*value).value_or(0) : 0; }

// A year, a month or a day, by which fields are 0. A day that does not exist does not bind.
Period calendar_period(std::int64_t year, std::int64_t month, std::int64_t day) {
  const auto date = [](std::int64_t y, std::int64_t m, std::int64_t d) {
    return fmt::format("date '{}-{:02}-{:02}'", y, m, d);
  };
  if (month < 1 || month > kMonths) {
    return {.start = date(year, 1, 1), .last = date(year + 1, 1, 1)};
  }
  if (day < 1) {
    return {.start = date(year, month, 1), .last = date(year + month / kMonths, month % kMonths + 1, 1)};
  }
  return {.start = date(year, month, day), .last = date(year, month, day), .days = 1};
}

Improved against_year(const Filter& filter, const Compared& compared, const Clock& clock, const Expr& moment) {
  const std::int64_t year = number_or_zero(&compared.value);
  const Expr* month = compared.how == Comparison::Equal ? field_beside(filter, moment, "month") : nullptr;
  if (year >= kFirstYear && year <= kLastYear && (month == nullptr || integer_of(*month))) {
    Period period = calendar_period(year, number_or_zero(month), number_or_zero(field_beside(filter, moment, "day")));
    period.by_session_zone = is_zoned(moment);
    return by_whole_periods(filter, compared, clock, period);
  }
  // A cast rounds, which moves the value past no whole year.
  Period period{.start = "make_date({1}::int, 1, 1)",
                .last = "make_date({1}::int + 1, 1, 1)",
                .guard = "{1} BETWEEN 1 AND 9998",
                .by_session_zone = is_zoned(moment),
                .month = month};
  if (month != nullptr) {
    period.start = period.last = "make_date({1}::int, {2}::int, 1)";
    period.days = days_lost("month").value() + 1;
    period.guard += " AND {2} BETWEEN 1 AND 12";
  }
  return besides(column_within(filter, compared, clock, period));
}

// A second either way allows for rounding.
Improved against_epoch(const Filter& filter, const Compared& compared, const Expr& column) {
  constexpr std::int64_t kLastSecond = 250'000'000'000;
  const std::int64_t second = integer_of(compared.value).value_or(-1);
  const std::string zone = is_zoned(column) ? "" : " AT TIME ZONE 'UTC'";
  const TimeRange range{
      .start = "to_timestamp({1}::float8 - 1)" + zone,
      .end = "to_timestamp({1}::float8 + 1)" + zone,
      .guard = second >= 0 && second <= kLastSecond ? "" : fmt::format("{{1}} BETWEEN 1 AND {}", kLastSecond),
      .closed = true};
  return besides(within(filter.subject, compared.how, range, {column, typed(compared.value)}));
}

bool is_sortable_format(std::string_view format) {
  constexpr std::array<std::string_view, 7> kFormats{"YYYY",       "YYYY-MM",    "YYYY/MM", "YYYYMM",
                                                     "YYYY-MM-DD", "YYYY/MM/DD", "YYYYMMDD"};
  return std::ranges::count(kFormats, format) > 0;
}

// A field is written in one case: Yyyy is the last digit of the year, and then its last three.
std::string with_capital_fields(std::string format) {
  for (const std::string_view field : {"yyyy", "mm", "dd"}) {
    if (const std::size_t at = format.find(field); at != std::string::npos) {
      format.replace(at, field.size(), field.size(), static_cast<char>(field.front() - 'a' + 'A'));
    }
  }
  return format;
}

std::optional<Period> written_period(std::string_view format, std::string_view text) {
  const bool fits = std::ranges::equal(
      format, text, [](char mark, char c) { return mark == '-' || mark == '/' ? c == mark : c >= '0' && c <= '9'; });
  const auto field = [&](std::string_view mark) -> std::int64_t {
    const std::size_t at = format.find(mark);
    return !fits || at == std::string_view::npos ? 0 : std::stoi(std::string(text.substr(at, mark.size())));
  };
  const std::int64_t year = field("YYYY");
  return year >= kFirstYear && year <= kLastYear ? std::optional(calendar_period(year, field("MM"), field("DD")))
                                                 : std::nullopt;
}

// The period that {1} names when the statement runs.
Period parsed_period(std::string_view format) {
  const std::size_t month = format.find("MM");
  const std::size_t day = format.find("DD");
  std::string shape = "^[1-9][0-9]{{3}}";
  Period period{.start = "make_date(left({1}, 4)::int, 1, 1)", .days = days_lost("year").value() + 1};
  if (month != std::string_view::npos) {
    const std::string separator(format.substr(4, month - 4));
    shape += separator + "(0[1-9]|1[0-2])";
    period.start = fmt::format("make_date(left({{1}}, 4)::int, substr({{1}}, {}, 2)::int, 1)", month + 1);
    period.days = days_lost("month").value() + 1;
    if (day != std::string_view::npos) {
      shape += separator + "[0-9]{{2}}";
      period.start += " + right({1}, 2)::int - 1";
      period.days = 1;
    }
  }
  period.last = period.start;
  period.guard = "{1} ~ '" + shape + "$'";
  return period;
}

// to_char shows 2020 BC as 2020, and the year 10000 sorts before 2020, so such moments are let through.
Improved against_text(const Filter& filter, const Compared& compared, const Clock& clock) {
  const std::string format = with_capital_fields(std::string(text_of(compared.operand.args.back()).value_or("")));
  const bool equal = compared.how == Comparison::Equal;
  const Collation* collation = compared.test.input_collation;
  if (!is_sortable_format(format) || !compares_by_bytes(compared.test) ||
      (!equal && (collation == nullptr || !collation->is_builtin()))) {
    return std::nullopt;
  }
  std::optional<Period> period;
  if (const std::optional<std::string_view> text = text_of(compared.value)) {
    period = written_period(format, *text);
  } else if (equal) {
    period = parsed_period(format);
  }
  if (!period) {
    return std::nullopt;
  }
  period->by_session_zone = is_zoned(compared.operand.args.front());
  const std::optional<Expr> range = column_within(filter, compared, clock, *period);
  const std::optional<Expr> remote = filter.subject.compose(
      bounds_below(compared.how) ? "{0} < date '1000-01-01'" : "{0} > date '9999-01-01'", {*clock.column});
  return range && remote ? besides(make_logic(Logic::Or, {*range, *remote})) : std::nullopt;
}

Improved improve(const Filter& filter, const Compared& compared) {
  const Expr* field = extraction(compared.operand);
  const bool formats = calls(compared.operand, {"to_char"});
  const Expr* moment = formats ? &compared.operand.args.front() : &compared.operand;
  moment = field != nullptr ? &field->args.back() : moment;
  const std::optional<Clock> clock = clock_of(*moment);
  if (!clock || (moment == &compared.operand && clock->layers == 0) ||
      !can_search(*clock->column, compared.value, filter.subject.facts)) {
    return std::nullopt;
  }
  if (moment == &compared.operand) {
    const bool only_shifts = clock->shift_days > 0 && !clock->truncated && !clock->cut_to_date;  // For IsolateColumn.
    return is_moment(compared.value) && !only_shifts ? against_moment(filter, compared, *clock) : std::nullopt;
  }
  if (clock->truncated) {
    return std::nullopt;
  }
  if (field == nullptr) {
    return against_text(filter, compared, *clock);
  }
  if (unit_of(*field) == "epoch" && clock->layers == 0) {
    return against_epoch(filter, compared, *clock->column);
  }
  return unit_of(*field) == "year" ? against_year(filter, compared, *clock, *moment) : std::nullopt;
}

}  // namespace

std::vector<Match> date_function_to_range(Subject& subject) {
  return improve_filters(subject,
                         "A date function hid a column from its index and statistics; the column itself is now "
                         "compared with a range.",
                         [](const Filter& filter) { return improve_comparison(filter, improve); });
}

}  // namespace pgwhet::rewrite
