#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pgwhet::report {

enum class Colour : std::uint8_t { Plain = 0, Bold = 1, Dim = 2, Red = 31, Green = 32, Yellow = 33 };

struct Terminal {
  std::size_t width = 200;
  bool colour = false;

  [[nodiscard]] std::string paint(Colour with, std::string_view text) const;
};

// One line of valid UTF-8 that cannot steer a terminal or end a comment: tabs become spaces, and other control
// characters, with those that reverse the direction of text, are spelled out.
std::string harmless(std::string_view text);

// The rest take harmless text, and measure it in a terminal's columns.
std::size_t display_width(std::string_view text);
std::string shorten(std::string_view text, std::size_t width);

// Breaks at spaces where it can. What is past `max_lines` gives way to an ellipsis.
std::vector<std::string> wrap(std::string_view text, std::size_t width, std::size_t max_lines = 40);

}  // namespace pgwhet::report
