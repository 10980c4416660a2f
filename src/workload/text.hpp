#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace pgwhet::workload {

// A file's text without its byte-order mark, which alone says that it is not UTF-8. Throws InputError.
std::string decode(std::string_view bytes, const std::string& file);

// With U+FFFD for each NUL and each byte that is not UTF-8.
std::string valid_utf8(std::string_view text);

// With LF for CRLF and for CR.
std::string unix_newlines(std::string_view text);

std::string ascii_lower(std::string_view text);
std::string_view trim(std::string_view text);

// Where the line that holds `offset` ends, before its line break.
std::size_t line_end(std::string_view text, std::size_t offset);

// Line numbers from 1, for lines that end in LF, CRLF or CR.
class LineIndex {
 public:
  explicit LineIndex(std::string_view text);
  [[nodiscard]] int line_of(std::size_t offset) const;

 private:
  std::vector<std::size_t> starts_;
};

}  // namespace pgwhet::workload
