#include "verify/search/palette.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>

#include "db/quote.hpp"

namespace pgwhet::verify::search {
namespace {

using Texts = std::vector<std::string>;

// For types that have no line to move along. {} stands for a number.
const std::map<std::string, Texts, std::less<>>& samples() {
  static const std::map<std::string, Texts, std::less<>> kSamples = {
      {"uuid", {"00000000-0000-0000-0000-{:012}", "ffffffff-ffff-ffff-ffff-ffffffffffff"}},
      {"bytea", {"{}", "", "\\x00", "\\xff"}},
      {"money", {"{}", "0", "-1", "0.01"}},
      {"inet", {"::{}", "10.0.0.1", "10.0.0.1/8", "10.0.0.0/8", "9.0.0.1", "0.0.0.0/0"}},
      {"cidr", {"::{}/128", "10.0.0.0/8", "10.0.0.0/24", "0.0.0.0/0"}},
      {"macaddr", {"{:012}"}},
      {"macaddr8", {"{:016}"}},
      {"varbit", {"{:b}", "", "01"}},
      {"xml", {"<a>{}</a>", "<a/>", ""}},
      {"tsvector", {"w{}", "", "a:1 b:2"}},
      {"tsquery", {"w{}", "!a"}},
      {"jsonpath", {"$.k{}", "$"}},
      {"pg_lsn", {"0/{}"}},
      {"point", {"({},0)", "(0,0)", "(-1,0.5)"}},
      {"box", {"({},1),(0,0)"}},
      {"circle", {"<(0,0),{}>"}},
      {"lseg", {"[(0,0),({},1)]"}},
      {"path", {"[(0,0),({},1)]"}},
      {"polygon", {"((0,0),({},0),(0,1))"}},
      {"hstore", {"a=>{}", "", "a=>NULL"}},
      {"ltree", {"a.n{}", "a", ""}},
      {"cube", {"({})"}}};
  return kSamples;
}

const Texts& awkward_texts(Kind kind) {
  static const std::map<Kind, Texts> kTexts = {
      {Kind::Integer, {"0", "0", "-1", "-1", "-2", "-3", "-7", "10", "100"}},
      {Kind::Decimal,
       {"0", "-1", "0.5", "-0.5", "1.5", "2.5", "-2.5", "1.0", "1.00", "0.005", "0.01", "1.249", "NaN", "NaN",
        "Infinity", "-Infinity", "3000000000"}},
      {Kind::Float, {"0", "-0", "-1", "0.5", "2.5", "-1.5", "NaN", "NaN", "Infinity", "-Infinity"}},
      {Kind::Interval,
       {"0", "1 mon", "30 days", "1 day", "24:00:00", "-1 day", "1 year", "360 days", "1 mon -30 days", "00:00:00.5"}},
      {Kind::Time, {"00:00:00", "24:00:00", "23:59:59.999999", "12:00:00", "23:30:00"}},
      {Kind::Text, {"",   "",   " ",    "a ", " a", "A", "B", "ab", "aB", "a b", "a,b", "%",   "_",  "a%",
                    "a_", "\\", "a\\b", "'",  "\n", "é", "É", "ß",  "0",  "01",  "-1",  "1.5", "10", "null"}},
      {Kind::Json, {"null", "{}", "[]", "1", "1.0", "\"1\"", "\"a\"", "true", "[null]", "[1, 1]"}},
      {Kind::Array, {"{}", "{NULL}"}},
      {Kind::Range, {"empty", "(,)"}}};
  static const Texts kNone;
  const auto found = kTexts.find(kind);
  return found == kTexts.end() ? kNone : found->second;
}

std::string word(std::size_t number, char alphabet) {
  constexpr std::size_t kLetters = 26;
  if (alphabet == '1') {
    return std::to_string(number + 1);
  }
  const std::string last(1, static_cast<char>(alphabet + static_cast<char>(number % kLetters)));
  return number < kLetters ? last : word(number / kLetters - 1, alphabet) + last;
}

std::string json_string(const std::string& text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const bool is_special = c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' ';
    quoted += is_special ? fmt::format("\\u{:04x}", static_cast<int>(c)) : std::string(1, c);
  }
  return quoted + '"';
}

bool is_json_number(const std::string& text) {
  return !text.empty() && (text == "0" || text[0] != '0') &&
         std::ranges::all_of(text, [](unsigned char c) { return std::isdigit(c) != 0; });
}

std::string with_other_case(std::string text, std::size_t count) {
  for (std::size_t i = 0; i < std::min(count, text.size()); ++i) {
    if ((text[i] >= 'a' && text[i] <= 'z') || (text[i] >= 'A' && text[i] <= 'Z')) {
      text[i] = static_cast<char>(text[i] + (text[i] >= 'a' ? 'A' - 'a' : 'a' - 'A'));
    }
  }
  return text;
}

// A document that contains this one and is not equal to it, if it has an array or an object.
std::string with_another_member(std::string json, Random& random) {
  const std::size_t end = json.find_first_of("]}", random.below(json.size() + 1) / 2);
  if (end != std::string::npos && end > 0) {
    const bool is_first = json[end - 1] == '[' || json[end - 1] == '{';
    json.insert(end, fmt::format("{}{}7", is_first ? "" : ", ", json[end] == '}' ? R"("z": )" : ""));
  }
  return json;
}

std::string without_last_character(std::string text) {
  constexpr unsigned kContinuationMask = 0xC0;
  constexpr unsigned kContinuation = 0x80;
  for (bool is_inside = true; is_inside && !text.empty(); text.pop_back()) {
    is_inside = (static_cast<unsigned char>(text.back()) & kContinuationMask) == kContinuation;
  }
  return text;
}

}  // namespace

Value simple_value(const Shape& shape, std::size_t number, const Style& style) {
  const auto n = static_cast<Number>(number);
  if (shape.is_number()) {
    return text_at(shape, n + 1 <= shape.high ? n + 1 : std::fmod((n + 1) * shape.unit, shape.high));
  }
  switch (shape.kind) {
    case Kind::Date:
    case Kind::Timestamp:
      return text_at(shape, style.day + n * kDay);
    case Kind::TimestampTz:
      return text_at(shape, style.day + n * kDay) + style.offset;
    case Kind::Time:
      return text_at(shape, std::fmod(n * (kHour + 1), kDay));
    case Kind::Interval:
      return text_at(shape, (n + 1) * kDay);
    case Kind::Boolean:
    case Kind::Enum:
      return text_at(shape, std::fmod(n, shape.high + 1));
    case Kind::Text:
      return fit(shape, word(number, style.alphabet));
    case Kind::Json:
      return std::to_string(number + 1);
    case Kind::Array:
      return db::array_parameter({simple_value(*shape.element, number, style).value_or("")});
    case Kind::Range:
      return fmt::format(R"(["{0}","{0}"])", simple_value(*shape.element, number, style).value_or(""));
    default:
      break;
  }
  if (!shape.labels.empty()) {
    return shape.labels[number % shape.labels.size()];
  }
  if (shape.type == "bit") {
    return fmt::format("{:0{}b}", number % 2, shape.length < 1000 ? shape.length : 1);
  }
  if (shape.type.ends_with("multirange")) {
    return "{}";
  }
  const auto known = samples().find(shape.type);
  return known == samples().end() ? Value() : fmt::format(fmt::runtime(known->second.front()), number + 1);
}

std::string Palette::at(const Shape& shape, Number position) const {
  return text_at(shape, position) + (shape.kind == Kind::TimestampTz ? style.offset : "");
}

Value Palette::any(const Shape& shape, bool nullable) {
  if (nullable && random.chance(style.null_rate)) {
    return std::nullopt;
  }
  if (random.chance(style.awkward_rate)) {
    return awkward(shape);
  }
  return random.chance(style.constant_rate) ? constant(shape) : plain(shape);
}

Value Palette::plain(const Shape& shape) {
  if (shape.kind == Kind::Json) {
    return json(0);
  }
  if (shape.element) {
    return shape.kind == Kind::Array ? array(*shape.element) : range(*shape.element);
  }
  if (shape.is_moment() && style.spread > 1 && style.spread < 10) {
    const auto hours = random.one_of<Number>({0, 0, 0.5, 1.5, 2.5, 12, 23.5});
    const Number day = style.day + kDay * random.one_of<Number>({0, 0, -1, 1});
    return at(shape, shape.kind == Kind::Date ? day : day + hours * kHour);
  }
  const Value value = simple_value(shape, random.below(style.spread), style);
  const Constants::Literal* literal = value ? nullptr : literal_like(shape);
  return literal != nullptr ? literal->text : value;
}

Value Palette::awkward(const Shape& shape) {
  if (shape.kind == Kind::Integer && random.chance(0.3)) {
    return at(shape, random.one_of({shape.low, shape.high, shape.high - 1}));
  }
  if (shape.fixed_scale && random.chance(0.2)) {
    return at(shape, random.one_of({shape.low, shape.high, shape.unit, -shape.unit}));
  }
  if (shape.kind == Kind::Float && !style.tame_floats && random.chance(0.6)) {
    return random.one_of<std::string>({"0.1", "0.2", "0.3", "0.7", "1e20", "-1e20", "1e-20", "16777217",
                                       "9007199254740992", shape.type == "float4" ? "3e38" : "1e308"});
  }
  if (shape.is_moment()) {
    const auto offset = random.one_of<Number>({-shape.unit, kDay - 0.5L, kDay - shape.unit, -31 * kDay, 365 * kDay});
    return random.chance(0.2) ? random.one_of<std::string>({"infinity", "-infinity", "1969-12-31", "0001-01-01"})
                              : at(shape, style.day + offset);
  }
  if (const auto known = samples().find(shape.type); known != samples().end()) {
    return fmt::format(fmt::runtime(random.pick(known->second)), 0);
  }
  if (const Value element = shape.kind == Kind::Array ? plain(*shape.element) : Value();
      element && random.chance(0.4)) {
    const std::string one = db::array_parameter({*element});
    return random.one_of({"[0:0]=" + one, "{" + one + "," + one + "}"});
  }
  const Texts& texts = awkward_texts(shape.kind);
  return texts.empty() ? plain(shape) : fit(shape, random.pick(texts));
}

const Constants::Literal* Palette::literal_like(const Shape& shape) {
  std::vector<const Constants::Literal*> all;
  std::vector<const Constants::Literal*> one_sided;
  for (const Constants::Literal& literal : constants_->literals()) {
    if (shape.is_like(*literal.shape)) {
      all.push_back(&literal);
      if (literal.one_sided) {
        one_sided.push_back(&literal);
      }
    }
  }
  if (all.empty()) {
    return nullptr;
  }
  return !one_sided.empty() && random.chance(0.5) ? random.pick(one_sided) : random.pick(all);
}

Value Palette::constant(const Shape& shape) {
  const Constants::Literal* literal = literal_like(shape);
  if (literal == nullptr) {
    return plain(shape);
  }
  const std::optional<Number> position = position_of(*literal->shape, literal->text);
  const bool converts = position && shape.is_moment() && std::isfinite(*position);
  const std::string text = converts ? at(shape, *position) : fit(shape, literal->text);
  return random.chance(0.4) ? nudge(shape, text) : text;
}

Number Palette::step(const Shape& shape, Number position) {
  if (shape.kind == Kind::Date) {
    return kDay * random.one_of<Number>({1, 1, 1, 2, 3, 7, 27, 30, 365});
  }
  if (shape.is_number()) {
    const Number half = shape.kind == Kind::Integer ? 1 : 0.5L;
    return random.one_of({shape.unit, shape.unit, half, 1.0L, 2 * position, position});
  }
  if (shape.kind == Kind::Boolean || shape.kind == Kind::Enum) {
    return 1;
  }
  return random.one_of(
      {shape.unit, shape.unit, 0.5L, 1.0L, kHour / 2, kHour, 5 * kHour, kDay / 2, kDay - shape.unit, kDay, 30 * kDay});
}

std::string Palette::nudge(const Shape& shape, const std::string& text) {
  if (const std::optional<Number> position = position_of(shape, text)) {
    return std::isfinite(*position) ? at(shape, *position + random.sign() * step(shape, *position)) : text;
  }
  if (shape.kind != Kind::Text) {
    return plain(shape).value_or(text);
  }
  // The constant may be a pattern.
  std::string bare = text;
  std::erase_if(bare, [](char c) { return std::string_view("%^$\\*").find(c) != std::string_view::npos; });
  std::string filled = bare;
  std::ranges::replace_if(filled, [](char c) { return c == '_' || c == '.'; }, 'x');
  const auto tail = random.one_of<std::string>({"a", "z", "Z", "0", "~", "é", "\U0001F600"});
  return fit(shape, random.one_of({bare, filled, bare + tail, bare + tail, tail + bare, bare + bare,
                                   without_last_character(text), respell(shape, bare)}));
}

std::string Palette::respell(const Shape& shape, const std::string& text) {
  const std::optional<Number> position = position_of(shape, text);
  if (shape.kind == Kind::Text) {
    return fit(shape,
               random.one_of({text + " ", " " + text, with_other_case(text, 1), with_other_case(text, text.size())}));
  }
  if (!position || !std::isfinite(*position)) {
    return nudge(shape, text);
  }
  if (shape.kind == Kind::Decimal && !shape.fixed_scale) {
    return text + (text.find('.') == std::string::npos ? ".0" : "0");
  }
  if (shape.kind == Kind::Interval) {
    const Number months = std::round(*position / (30 * kDay));
    const std::string rest = fmt::format("{:.6f} seconds", *position - months * 30 * kDay);
    return random.one_of({at(shape, *position), fmt::format("{:.0f} mons {}", months, rest)});
  }
  return shape.kind == Kind::Float && *position == 0 ? "-0" : nudge(shape, text);
}

// Keys and strings are the statements' texts, so that paths lead somewhere.
std::string Palette::json(int depth) {
  const Shape text_shape{.kind = Kind::Text};
  const auto text = [&] {
    const Constants::Literal* literal = random.chance(0.9) ? literal_like(text_shape) : nullptr;
    return literal != nullptr ? literal->text : word(random.below(2), 'a');
  };
  if (const Constants::Literal* literal = random.chance(0.25) ? literal_like({.kind = Kind::Json}) : nullptr) {
    return random.chance(0.5) ? literal->text : with_another_member(literal->text, random);
  }
  if (depth < 3 && random.chance(depth == 0 ? 0.85 : 0.15)) {
    std::string object;
    for (std::size_t count = 1 + random.below(4); count > 0; --count) {
      object += (object.empty() ? "{" : ", ") + json_string(text()) + ": ";
      object += json(depth + 1);
    }
    return object + "}";
  }
  if (depth < 3 && random.chance(depth == 0 ? 0.7 : 0.12)) {
    return "[" + json(depth + 1) + "]";
  }
  const std::string scalar = text();
  const bool can_be_bare = is_json_number(scalar) || scalar == "true" || scalar == "false";
  const std::string number = constant({.kind = Kind::Integer}).value_or("1");
  return random.one_of<std::string>({json_string(scalar), can_be_bare ? scalar : number, can_be_bare ? scalar : "null",
                                     "null", json_string(number), number + ".0"});
}

std::string Palette::array(const Shape& element) {
  std::string text;
  for (std::size_t count = 1 + random.below(3); count > 0; --count) {
    const Value value = random.chance(0.3) ? constant(element) : any(element, true);
    const std::string quoted = value ? db::array_parameter({*value}) : "{NULL}";
    text += (text.empty() ? "" : ",") + quoted.substr(1, quoted.size() - 2);
  }
  return "{" + text + "}";
}

std::string Palette::range(const Shape& element) {
  std::string low = any(element, false).value_or("");
  std::string high = random.chance(0.5) ? nudge(element, low) : any(element, false).value_or("");
  if (position_of(element, high) < position_of(element, low)) {
    low.swap(high);
  }
  const char open = random.one_of({'[', '[', '('});
  return fmt::format(R"({}"{}","{}"{})", open, low, high, random.one_of({')', ')', ']'}));
}

}  // namespace pgwhet::verify::search
