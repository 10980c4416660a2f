#include "verify/search/shape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <map>
#include <utility>

#include "sql/parse/lexer.hpp"

namespace pgwhet::verify::search {
namespace {

constexpr Number kMicrosecond = 1e-6L;
constexpr Number kFirstMoment = -719162 * kDay;  // The years 1 and 9999.
constexpr Number kLastMoment = 2932896 * kDay;
constexpr int kTypmodHeader = 4;

const std::map<std::string, Shape, std::less<>>& builtin_shapes() {
  static const std::map<std::string, Shape, std::less<>> kShapes = {
      {"int2", {.kind = Kind::Integer, .low = -32768, .high = 32767}},
      {"int4", {.kind = Kind::Integer, .low = -2147483648.0L, .high = 2147483647}},
      {"int8", {.kind = Kind::Integer, .low = -9223372036854775808.0L, .high = 9223372036854775807.0L}},
      {"oid", {.kind = Kind::Integer, .low = 0, .high = 4294967295.0L}},
      {"numeric", {.kind = Kind::Decimal, .unit = 1e-4L, .low = -1e20L, .high = 1e20L}},
      {"float4", {.kind = Kind::Float, .unit = 1.0L / 64, .low = -1e30L, .high = 1e30L}},
      {"float8", {.kind = Kind::Float, .unit = 1.0L / 1024, .low = -1e300L, .high = 1e300L}},
      {"date", {.kind = Kind::Date, .unit = kDay, .low = kFirstMoment, .high = kLastMoment}},
      {"timestamp", {.kind = Kind::Timestamp, .unit = kMicrosecond, .low = kFirstMoment, .high = kLastMoment}},
      {"timestamptz", {.kind = Kind::TimestampTz, .unit = kMicrosecond, .low = kFirstMoment, .high = kLastMoment}},
      {"time", {.kind = Kind::Time, .unit = kMicrosecond, .low = 0, .high = kDay}},
      {"timetz", {.kind = Kind::Time, .unit = kMicrosecond, .low = 0, .high = kDay}},
      {"interval", {.kind = Kind::Interval, .unit = kMicrosecond, .low = -1e11L, .high = 1e11L}},
      {"bool", {.kind = Kind::Boolean, .low = 0, .high = 1}},
      {"text", {.kind = Kind::Text}},
      {"varchar", {.kind = Kind::Text}},
      {"bpchar", {.kind = Kind::Text}},
      {"char", {.kind = Kind::Text, .length = 1}},
      {"json", {.kind = Kind::Json}},
      {"jsonb", {.kind = Kind::Json}}};
  return kShapes;
}

void apply_modifier(Shape& shape, int typmod) {
  if (shape.kind == Kind::Decimal) {
    const auto bits = static_cast<unsigned>(typmod - kTypmodHeader);
    const int scale = static_cast<int>((bits & 0x7FFU) ^ 1024U) - 1024;
    const int digits = std::min(static_cast<int>(bits >> 16U), 18);
    shape.unit = std::pow(10.0L, -std::min(scale, 8));
    shape.high = (std::pow(10.0L, digits) - 1) * std::pow(10.0L, -scale);
    shape.low = -shape.high;
    shape.fixed_scale = true;
  } else if (shape.kind == Kind::Text) {
    shape.length = static_cast<std::size_t>(std::max(typmod - kTypmodHeader, 1));
  } else if (shape.kind == Kind::Timestamp || shape.kind == Kind::TimestampTz || shape.kind == Kind::Time) {
    shape.unit = std::pow(10.0L, -typmod);
  } else if (shape.kind == Kind::Other) {
    shape.length = static_cast<std::size_t>(typmod);
  }
}

Shape scalar_shape(const std::string& type, char category, int typmod, const std::vector<std::string>& labels) {
  const auto known = builtin_shapes().find(type);
  Shape shape = known == builtin_shapes().end() ? Shape() : known->second;
  shape.type = type;
  if (!labels.empty()) {
    shape = {.kind = Kind::Enum, .type = type, .low = 0, .high = static_cast<Number>(labels.size() - 1)};
    shape.labels = labels;
  } else if (category == 'S') {
    shape.kind = Kind::Text;
  }
  if (typmod >= 0) {
    apply_modifier(shape, typmod);
  }
  return shape;
}

Shape container_shape(Kind kind, const std::string& type, Shape element) {
  return {.kind = kind, .type = type, .element = std::make_shared<const Shape>(std::move(element))};
}

// Reads numbers and the marks between them from left to right.
class Scanner {
 public:
  explicit Scanner(const std::string& text) : next_(text.c_str()) {}

  std::optional<Number> number() {
    char* end = nullptr;
    const Number value = std::strtold(next_, &end);
    return std::exchange(next_, end) == end ? std::nullopt : std::optional(value);
  }

  bool skip(std::string_view mark) {
    const bool found = std::string_view(next_).starts_with(mark);
    next_ += found ? mark.size() : 0;
    return found;
  }

  [[nodiscard]] bool at_end() const { return *next_ == '\0'; }

  // What follows the hours and their colon.
  Number rest_of_clock(Number hours) {
    const Number minutes = number().value_or(0);
    const Number seconds = skip(":") ? number().value_or(0) : 0;
    return std::copysign(std::abs(hours) * kHour + minutes * 60 + seconds, hours);
  }

  std::optional<Number> clock() {
    const std::optional<Number> hours = number();
    return hours && skip(":") ? std::optional(rest_of_clock(*hours)) : std::nullopt;
  }

 private:
  const char* next_;
};

std::optional<Number> moment_of(const std::string& text) {
  Scanner scanner(text);
  const std::optional<Number> year = scanner.number();
  if (!year || std::isinf(*year)) {
    return year;
  }
  const Number month = scanner.skip("-") ? scanner.number().value_or(0) : 0;
  const Number day = scanner.skip("-") ? scanner.number().value_or(0) : 0;
  const auto within = [](Number value, Number most) { return value >= 1 && value <= most; };
  if (!within(*year, 9999) || !within(month, 12) || !within(day, 31)) {
    return std::nullopt;
  }
  const std::chrono::sys_days date =
      std::chrono::year(static_cast<int>(*year)) / static_cast<int>(month) / static_cast<int>(day);
  return static_cast<Number>(date.time_since_epoch().count()) * kDay + scanner.clock().value_or(0);
}

// As intervals compare: a month has 30 days.
std::optional<Number> duration_of(const std::string& text) {
  Scanner scanner(text);
  Number total = 0;
  while (const std::optional<Number> count = scanner.number()) {
    if (scanner.skip(":")) {
      total += scanner.rest_of_clock(*count);
    } else if (scanner.skip(" year")) {
      total += *count * 360 * kDay;
    } else if (scanner.skip(" mon")) {
      total += *count * 30 * kDay;
    } else {
      total += *count * (scanner.skip(" day") ? kDay : 1);
    }
    scanner.skip("s");
  }
  return scanner.at_end() ? std::optional(total) : std::nullopt;
}

std::string decimal_text(Number value, int decimals) {
  std::string text = fmt::format("{:.{}f}", value, decimals);
  if (decimals > 0) {
    text.erase(text.find_last_not_of('0') + 1);
    text.erase(text.find_last_not_of('.') + 1);
  }
  return text == "-0" ? "0" : text;
}

std::chrono::sys_days day_of(Number moment) {
  return std::chrono::sys_days(std::chrono::days(static_cast<int>(std::floor(moment / kDay))));
}

std::string clock_text(Number seconds) {
  const auto micros = std::llround(seconds / kMicrosecond);
  const auto whole = micros / 1000000;
  const std::string fraction = decimal_text(static_cast<Number>(micros % 1000000) * kMicrosecond, 6);
  return fmt::format("{:02}:{:02}:{:02}{}", whole / 3600, whole / 60 % 60, whole % 60, fraction.substr(1));
}

std::string moment_text(const Shape& shape, Number moment) {
  const std::chrono::sys_days day = day_of(moment + kMicrosecond / 2);
  const std::chrono::year_month_day date(day);
  const std::string text = fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                                       static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
  const Number seconds = moment - static_cast<Number>(day.time_since_epoch().count()) * kDay;
  return shape.kind == Kind::Date ? text : text + " " + clock_text(std::max(seconds, 0.0L));
}

}  // namespace

bool Shape::is_like(const Shape& other) const {
  return (is_number() && other.is_number()) || (is_moment() && other.is_moment()) || type == other.type ||
         (kind == other.kind && (kind == Kind::Text || kind == Kind::Json));
}

Shape shape_of(const db::StoredColumn& column) {
  if (!column.element_type.empty() && (column.category == 'A' || column.category == 'R')) {
    return container_shape(column.category == 'A' ? Kind::Array : Kind::Range, column.base_type,
                           scalar_shape(column.element_type, 'U', column.typmod, column.labels));
  }
  return scalar_shape(column.base_type, column.category, column.typmod, column.labels);
}

Shape shape_of(const sql::Type& type) {
  const sql::Type& base = *type.base;
  return base.element != nullptr && base.category == 'A'
             ? container_shape(Kind::Array, base.name, shape_of(*base.element))
             : scalar_shape(base.name, base.category, base.typmod, {});
}

std::optional<Number> position_of(const Shape& shape, const std::string& text) {
  if (shape.is_moment()) {
    return moment_of(text);
  }
  if (shape.is_number()) {
    Scanner scanner(text);
    const std::optional<Number> number = scanner.number();
    return scanner.at_end() ? number : std::nullopt;
  }
  switch (shape.kind) {
    case Kind::Time:
      return Scanner(text).clock();
    case Kind::Interval:
      return duration_of(text);
    case Kind::Boolean:
      return text.starts_with('t') ? 1 : 0;
    case Kind::Enum:
      return static_cast<Number>(std::ranges::find(shape.labels, text) - shape.labels.begin());
    default:
      return std::nullopt;
  }
}

std::string text_at(const Shape& shape, Number position) {
  position = std::isnan(position) ? 0 : position;
  if (shape.kind != Kind::Float && (shape.kind != Kind::Decimal || shape.fixed_scale)) {
    position = std::round(position / shape.unit) * shape.unit;
  }
  position = std::clamp(position, shape.low, shape.high);
  if (shape.is_moment()) {
    return moment_text(shape, position);
  }
  switch (shape.kind) {
    case Kind::Float:
      return fmt::to_string(static_cast<double>(position));
    case Kind::Time:
      return clock_text(position);
    case Kind::Interval:
      return std::fmod(position, kDay) == 0 ? decimal_text(position / kDay, 0) + " days"
                                            : (position < 0 ? "-" : "") + clock_text(std::abs(position));
    case Kind::Boolean:
      return position > 0 ? "true" : "false";
    case Kind::Enum:
      return shape.labels.at(static_cast<std::size_t>(position));
    default:
      return decimal_text(position, shape.kind == Kind::Decimal ? 8 : 0);
  }
}

std::string fit(const Shape& shape, std::string text) {
  if (shape.kind == Kind::Text) {
    std::size_t end = 0;
    for (std::size_t count = 0; count < shape.length && end < text.size(); ++count) {
      end += std::max<std::size_t>(sql::utf8_length_at(text, end), 1);
    }
    text.resize(end);
  } else if (shape.kind == Kind::Integer || shape.fixed_scale) {
    const std::optional<Number> position = position_of(shape, text);
    if (position && (shape.kind == Kind::Integer || !std::isnan(*position))) {
      return text_at(shape, *position);
    }
  }
  return text;
}

Number field_of(Field field, Number moment) {
  moment = std::isnan(moment) ? 0 : std::clamp(moment, kFirstMoment, kLastMoment);
  const std::chrono::year_month_day date(day_of(moment));
  const auto month = static_cast<unsigned>(date.month());
  switch (field) {
    case Field::Year:
      return static_cast<int>(date.year());
    case Field::Quarter:
      return std::ceil(static_cast<Number>(month) / 3);
    case Field::Month:
      return month;
    case Field::Day:
      return static_cast<unsigned>(date.day());
    case Field::Weekday:
      return std::chrono::weekday(day_of(moment)).c_encoding();
    default:
      return std::floor((moment - std::floor(moment / kDay) * kDay) / kHour);
  }
}

std::vector<Value> elements_of(std::string_view array) {
  std::vector<Value> elements;
  for (std::size_t i = array.find('{'); i < array.size(); ++i) {
    if (array[i] == '"') {
      std::string text;
      for (++i; i + 1 < array.size() && array[i] != '"'; ++i) {
        i += array[i] == '\\' ? 1 : 0;
        text += array[i];
      }
      elements.emplace_back(std::move(text));
    } else if (const std::string_view word = array.substr(i, array.find_first_of("{},", i) - i); !word.empty()) {
      elements.push_back(word == "NULL" ? Value() : Value(word));
      i += word.size();
    }
  }
  return elements;
}

}  // namespace pgwhet::verify::search
