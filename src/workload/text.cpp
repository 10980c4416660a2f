#include "workload/text.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <memory>

#include "sql/parse/lexer.hpp"
#include "workload/workload.hpp"

namespace pgwhet::workload {
namespace {

using namespace std::string_view_literals;

struct Mark {
  std::string_view bytes;
  const char* encoding;
};

// UTF-32LE's mark begins with UTF-16LE's, so it comes first.
constexpr std::array kWideMarks = {Mark{"\xFF\xFE\0\0"sv, "UTF-32LE"}, Mark{"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                   Mark{"\xFF\xFE", "UTF-16LE"}, Mark{"\xFE\xFF", "UTF-16BE"}};

std::string convert(std::string bytes, const char* encoding, const std::string& file) {
  const std::unique_ptr<void, int (*)(iconv_t)> converter(iconv_open("UTF-8", encoding), iconv_close);
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(converter.get(), &in, &in_left, &out, &out_left);
  text.resize(text.size() - out_left);
  if (in_left != 0) {
    throw InputError(fmt::format("{}:{}: not valid {}, which the file's byte-order mark declares", file,
                                 LineIndex(text).line_of(text.size()), encoding));
  }
  return text;
}

bool is_half_of_crlf(std::string_view text, std::size_t offset) { return text.substr(offset).starts_with("\r\n"); }

}  // namespace

std::string decode(std::string_view bytes, const std::string& file) {
  for (const Mark& mark : kWideMarks) {
    if (bytes.starts_with(mark.bytes)) {
      return convert(std::string(bytes.substr(mark.bytes.size())), mark.encoding, file);
    }
  }
  return std::string(bytes.substr(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0));
}

std::string valid_utf8(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size();) {
    const std::size_t length = text[i] == '\0' ? 0 : sql::utf8_length_at(text, i);
    result += length == 0 ? "\uFFFD" : text.substr(i, length);
    i += std::max<std::size_t>(length, 1);
  }
  return result;
}

std::string unix_newlines(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!is_half_of_crlf(text, i)) {
      result += text[i] == '\r' ? '\n' : text[i];
    }
  }
  return result;
}

std::string ascii_lower(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(),
                         [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; });
  return result;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n\f\v";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::size_t line_end(std::string_view text, std::size_t offset) {
  return std::min(text.find_first_of("\r\n", offset), text.size());
}

LineIndex::LineIndex(std::string_view text) : starts_{0} {
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\n' || (text[i] == '\r' && !is_half_of_crlf(text, i))) {
      starts_.push_back(i + 1);
    }
  }
}

int LineIndex::line_of(std::size_t offset) const {
  return static_cast<int>(std::ranges::upper_bound(starts_, offset) - starts_.begin());
}

}  // namespace pgwhet::workload
