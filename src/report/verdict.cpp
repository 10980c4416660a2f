#include "report/verdict.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>
#include <vector>

#include "report/wording.hpp"

namespace pgwhet::report {
namespace {

using verify::Verdict;
using Lines = std::vector<std::string>;

constexpr std::string_view kDivider = "  │  ";

Lines harmless_lines(const std::string& text) {
  Lines lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    lines.push_back(harmless(line));
  }
  return lines;
}

std::size_t width_of(const Lines& lines) {
  std::size_t width = 0;
  for (const std::string& line : lines) {
    width = std::max(width, display_width(line));
  }
  return width;
}

// Where they do not fit, one goes under the other.
std::string side_by_side(Lines left, Lines right, const Terminal& terminal) {
  const std::size_t width = width_of(left);
  if (width + display_width(kDivider) + width_of(right) > terminal.width) {
    return fmt::format("{}\n\n{}\n", fmt::join(left, "\n"), fmt::join(right, "\n"));
  }
  left.resize(std::max(left.size(), right.size()));
  right.resize(left.size());
  std::string text;
  for (std::size_t i = 0; i < left.size(); ++i) {
    const std::string line =
        fmt::format("{}{:{}}{}{}", left[i], "", width - display_width(left[i]), kDivider, right[i]);
    text.append(line, 0, line.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

std::string headline(const verify::Verification& result) {
  switch (result.verdict) {
    case Verdict::Proved:
      return "they are the same on every database that meets the constraints";
    case Verdict::Different:
      return result.reason;
    case Verdict::Tested:
      return "no difference was found, but there is no proof";
    case Verdict::Unknown:
      break;
  }
  return "there is neither a proof nor a counterexample";
}

Colour colour_of(Verdict verdict) {
  if (verdict == Verdict::Proved) {
    return Colour::Green;
  }
  return verdict == Verdict::Different ? Colour::Red : Colour::Yellow;
}

Lines evidence(const verify::Verification& result) {
  Lines lines;
  if (result.verdict == Verdict::Tested || result.verdict == Verdict::Unknown) {
    lines.push_back(fmt::format("Not proved: {}.", result.reason));
  }
  if (result.generated.databases > 0) {
    lines.push_back(fmt::format("Tried {}; {} gave rows.", counted(result.generated.databases, "generated database"),
                                result.generated.with_rows));
  }
  if (result.real.databases > 0) {
    lines.push_back(fmt::format("Made {} on real data; {} gave rows.", counted(result.real.databases, "comparison"),
                                result.real.with_rows));
  }
  lines.insert(lines.end(), result.notes.begin(), result.notes.end());
  return lines;
}

}  // namespace

std::string_view verdict_name(Verdict verdict) {
  switch (verdict) {
    case Verdict::Proved:
      return "proved";
    case Verdict::Different:
      return "different";
    case Verdict::Tested:
      return "tested";
    case Verdict::Unknown:
      break;
  }
  return "unknown";
}

std::string to_text(const verify::Verification& result, std::string_view first_name, std::string_view second_name,
                    const Terminal& terminal) {
  std::string text = fmt::format("{}: {}.\n", terminal.paint(colour_of(result.verdict), verdict_name(result.verdict)),
                                 harmless(headline(result)));
  for (const std::string& paragraph : evidence(result)) {
    text += fmt::format("{}\n", fmt::join(wrap(harmless(paragraph), terminal.width), "\n"));
  }
  if (const std::optional<verify::Witness>& witness = result.witness) {
    const auto column = [](std::string_view name, const std::string& rows) {
      return harmless_lines(harmless(name) + '\n' + rows);
    };
    // The SQL is not wrapped, so that it can be pasted.
    text += fmt::format("\n{}\n\n{}", fmt::join(harmless_lines(witness->sql), "\n"),
                        side_by_side(column(first_name, witness->original_result),
                                     column(second_name, witness->candidate_result), terminal));
  }
  return text;
}

}  // namespace pgwhet::report
