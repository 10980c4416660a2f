#include "db/quote.hpp"

namespace pgwhet::db {
namespace {

std::string enclose(std::string_view text, char quote, std::string_view doubled) {
  std::string result(1, quote);
  for (const char c : text) {
    result.append(doubled.find(c) == std::string_view::npos ? 1 : 2, c);
  }
  return result + quote;
}

}  // namespace

std::string quote_identifier(std::string_view name) { return enclose(name, '"', "\""); }

std::string quote_literal(std::string_view text) {
  return (text.find('\\') == std::string_view::npos ? "" : "E") + enclose(text, '\'', "'\\");
}

std::string array_parameter(const std::vector<std::string>& elements) {
  std::string result = "{";
  for (const std::string& element : elements) {
    result += result.size() == 1 ? "\"" : ",\"";
    for (const char c : element) {
      if (c == '"' || c == '\\') {
        result += '\\';
      }
      result += c;
    }
    result += '"';
  }
  return result + '}';
}

}  // namespace pgwhet::db
