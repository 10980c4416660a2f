#include "sql/print/layout.hpp"

#include <algorithm>

namespace pgwhet::sql::layout {
namespace {

constexpr std::size_t kLineWidth = 90;
constexpr std::size_t kInlineQueryWidth = 70;

bool fits(std::string_view text) { return text.size() <= kLineWidth && text.find(kBreak) == std::string_view::npos; }

}  // namespace

std::string join(const std::vector<std::string>& items, std::string_view separator) {
  std::string text;
  for (const std::string& item : items) {
    text += &item == &items.front() ? "" : separator;
    text += item;
  }
  return text;
}

std::string lines(const std::vector<std::string>& items) { return join(items, std::string_view(&kBreak, 1)); }

std::string hang(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  for (const char c : text) {
    result += c;
    if (c == kBreak) {
      result += "  ";
    }
  }
  return result;
}

std::string comma_list(std::string_view keyword, const std::vector<std::string>& items) {
  const std::string start = std::string(keyword) + (items.empty() ? "" : " ");
  if (std::string flat = start + join(items, ", "); items.size() <= 1 || fits(flat)) {
    return flat;
  }
  return hang(std::string(keyword) + kBreak + join(items, std::string(",") + kBreak));
}

std::string filled_list(const std::vector<std::string>& items) {
  std::string text;
  std::size_t line_start = 0;
  for (const std::string& item : items) {
    if (&item != &items.front()) {
      text += ',';
      if (text.size() - line_start + item.size() > kLineWidth && fits(item)) {
        text += kBreak;
        line_start = text.size();
        text += ' ';
      }
      text += ' ';
    }
    text += item;
  }
  return text;
}

std::string spaced_or_stacked(const std::vector<std::string>& parts) {
  std::string flat = join(parts, " ");
  return parts.size() <= 1 || fits(flat) ? flat : hang(lines(parts));
}

std::string parenthesised_block(std::string_view query) {
  if (query.size() > kInlineQueryWidth) {
    return hang(std::string("(") + kBreak + std::string(query)) + kBreak + ")";
  }
  std::string flat = "(";
  bool in_indentation = false;
  for (const char c : query) {
    if (!in_indentation || c != ' ') {
      in_indentation = c == kBreak;
      flat += in_indentation ? ' ' : c;
    }
  }
  return flat + ")";
}

std::string finish(std::string text) {
  std::ranges::replace(text, kBreak, '\n');
  return text;
}

}  // namespace pgwhet::sql::layout
