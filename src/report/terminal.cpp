#include "report/terminal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "sql/parse/lexer.hpp"
#include "workload/text.hpp"

namespace pgwhet::report {
namespace {

struct Range {
  char32_t first;
  char32_t last;
};

// With the spaces that PostgreSQL takes for letters, whose syntax errors would otherwise make no sense.
constexpr auto kControls = std::to_array<Range>(
    {{0, 0x1F}, {0x7F, 0xA0}, {0x200B, 0x200B}, {0x2028, 0x202F}, {0x2066, 0x2069}, {0xFEFF, 0xFEFF}});
constexpr auto kZeroWidth = std::to_array<Range>({{0x300, 0x36F}, {0x200B, 0x200F}, {0xFE00, 0xFE0F}});
constexpr auto kDoubleWidth = std::to_array<Range>(
    {{0x1100, 0x115F}, {0x2E80, 0xA4CF}, {0xAC00, 0xD7A3}, {0xF900, 0xFAFF}, {0xFF00, 0xFF60}, {0x1F300, 0x3FFFD}});

struct Character {
  char32_t code = 0;
  std::size_t bytes = 1;

  template <std::size_t Size>
  [[nodiscard]] bool is_in(const std::array<Range, Size>& ranges) const {
    return std::ranges::any_of(ranges, [&](Range range) { return code >= range.first && code <= range.last; });
  }

  [[nodiscard]] std::size_t width() const {
    return is_in(kZeroWidth) ? 0 : 1 + static_cast<std::size_t>(is_in(kDoubleWidth));
  }
};

Character character_at(std::string_view text, std::size_t offset) {
  Character character = {static_cast<unsigned char>(text[offset])};
  if (const std::size_t bytes = sql::utf8_length_at(text, offset); bytes > 1) {
    character = {character.code & (0x7FU >> bytes), bytes};
    for (const char c : text.substr(offset + 1, bytes - 1)) {
      character.code = (character.code << 6U) | (static_cast<unsigned char>(c) & 0x3FU);
    }
  }
  return character;
}

// The bytes of the longest start of `text` that fits, and at least one character.
std::size_t fitting_bytes(std::string_view text, std::size_t width) {
  std::size_t offset = 0;
  for (std::size_t used = 0; offset < text.size();) {
    const Character character = character_at(text, offset);
    used += character.width();
    if (used > width && offset > 0) {
      break;
    }
    offset += character.bytes;
  }
  return offset;
}

}  // namespace

std::string Terminal::paint(Colour with, std::string_view text) const {
  return colour && with != Colour::Plain ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(with), text)
                                         : std::string(text);
}

std::string harmless(std::string_view text) {
  const std::string valid = workload::valid_utf8(text);
  std::string result;
  for (std::size_t offset = 0; offset < valid.size();) {
    const Character character = character_at(valid, offset);
    const auto code = static_cast<unsigned>(character.code);
    if (code == '\t') {
      result += "    ";
    } else if (code == '\n') {
      result += "\\n";
    } else if (character.is_in(kControls)) {
      result += code < 0x80 ? fmt::format("\\x{:02x}", code) : fmt::format("\\u{:04x}", code);
    } else {
      result.append(valid, offset, character.bytes);
    }
    offset += character.bytes;
  }
  return result;
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  for (std::size_t offset = 0; offset < text.size();) {
    const Character character = character_at(text, offset);
    width += character.width();
    offset += character.bytes;
  }
  return width;
}

std::string shorten(std::string_view text, std::size_t width) {
  if (fitting_bytes(text, width) == text.size()) {
    return std::string(text);
  }
  return fmt::format("{}…", text.substr(0, fitting_bytes(text, std::max<std::size_t>(width, 1) - 1)));
}

std::vector<std::string> wrap(std::string_view text, std::size_t width, std::size_t max_lines) {
  std::vector<std::string> lines;
  while (lines.size() + 1 < max_lines) {
    const std::size_t fitting = fitting_bytes(text, width);
    if (fitting == text.size()) {
      break;
    }
    const std::size_t space = text.rfind(' ', fitting);
    const bool at_space = space != std::string_view::npos && space > text.find_first_not_of(' ');
    lines.emplace_back(text.substr(0, at_space ? space : fitting));
    text.remove_prefix(at_space ? space + 1 : fitting);
  }
  lines.push_back(shorten(text, width));
  return lines;
}

}  // namespace pgwhet::report
