#pragma once

#include <cstddef>
#include <string>

#include "verify/search/constants.hpp"
#include "verify/search/style.hpp"

namespace pgwhet::verify::search {

// The simplest value of a type for 0, and then others, all different as far as the type has room. NULL if we know of
// no value of the type.
Value simple_value(const Shape& shape, std::size_t number, const Style& style);

// Chooses values in one database's style.
class Palette {
 public:
  Palette(Random& chooser, const Constants& literals, const Style& character)
      : random(chooser), style(character), constants_(&literals) {}

  Value any(const Shape& shape, bool nullable);
  Value plain(const Shape& shape);

  // One of those on which rewrites tend to go wrong.
  Value awkward(const Shape& shape);

  // One of the statements' constants, or a neighbour of it.
  Value constant(const Shape& shape);

  // A value close to this one, and one that is or nearly is equal to it.
  std::string nudge(const Shape& shape, const std::string& text);
  std::string respell(const Shape& shape, const std::string& text);

  [[nodiscard]] std::string at(const Shape& shape, Number position) const;

  Random& random;
  const Style& style;

 private:
  const Constants::Literal* literal_like(const Shape& shape);
  Number step(const Shape& shape, Number position);
  std::string json(int depth);
  std::string array(const Shape& element);
  std::string range(const Shape& element);

  const Constants* constants_;
};

}  // namespace pgwhet::verify::search
