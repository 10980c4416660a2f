#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "db/catalog_rules.hpp"
#include "sql/tree/symbol.hpp"

// What values a type has. Values are text, and those of most types also have a position on a line. None of this has
// to be exact: it aims rows, and the server judges them.
namespace pgwhet::verify::search {

using Value = std::optional<std::string>;  // nullopt is NULL.
using Number = long double;                // Holds every bigint, and every microsecond of our time.

constexpr Number kHour = 3600;
constexpr Number kDay = 24 * kHour;

enum class Kind : std::uint8_t {
  Integer,
  Decimal,
  Float,
  Date,  // The position of a time is in seconds, on the wall clock.
  Timestamp,
  TimestampTz,
  Time,
  Interval,
  Boolean,
  Enum,
  Text,
  Json,
  Array,
  Range,
  Other,
};

struct Shape {
  Kind kind = Kind::Other;
  std::string type;
  Number unit = 1;  // Between one position and the next.
  Number low = -1e15L;
  Number high = 1e15L;
  bool fixed_scale = false;
  std::size_t length = std::numeric_limits<std::size_t>::max();  // In characters or bits.
  std::vector<std::string> labels;
  std::shared_ptr<const Shape> element;

  [[nodiscard]] bool is_number() const { return kind <= Kind::Float; }
  [[nodiscard]] bool is_moment() const { return kind >= Kind::Date && kind <= Kind::TimestampTz; }
  [[nodiscard]] bool is_on_a_line() const { return kind <= Kind::Enum; }

  // Whether a value of one is worth trying as a value of the other.
  [[nodiscard]] bool is_like(const Shape& other) const;
};

Shape shape_of(const db::StoredColumn& column);
Shape shape_of(const sql::Type& type);

std::optional<Number> position_of(const Shape& shape, const std::string& text);

// The nearest value that the type has.
std::string text_at(const Shape& shape, Number position);

// Cut to the type's length, or moved into its range.
std::string fit(const Shape& shape, std::string text);

enum class Field : std::uint8_t { Year, Quarter, Month, Day, Weekday, Hour };

Number field_of(Field field, Number moment);

// The elements of an array's text, in all of its dimensions.
std::vector<Value> elements_of(std::string_view array);

}  // namespace pgwhet::verify::search
