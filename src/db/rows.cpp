#include <libpq-fe.h>

#include <charconv>

#include "db/connection.hpp"

namespace pgwhet::db {
namespace {

template <typename Number>
Number read_number(std::string_view text) {
  Number number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace

Rows::Rows(pg_result* result) : result_(result, PQclear) {}

int Rows::size() const { return PQntuples(native()); }
int Rows::width() const { return PQnfields(native()); }
bool Rows::is_null(int row, int column) const { return PQgetisnull(native(), row, column) != 0; }
std::int64_t Rows::integer(int row, int column) const { return read_number<std::int64_t>(text(row, column)); }
double Rows::real(int row, int column) const { return read_number<double>(text(row, column)); }

std::string_view Rows::text(int row, int column) const {
  return {PQgetvalue(native(), row, column), static_cast<std::size_t>(PQgetlength(native(), row, column))};
}

std::vector<std::string> Rows::array(int row, int column) const {
  const std::string_view value = text(row, column);
  const std::size_t brace = value.find('{');  // Bounds may come first: [0:1]={a,b}
  if (brace == std::string_view::npos || value.substr(brace) == "{}") {
    return {};
  }
  std::vector<std::string> elements(1);
  bool quoted = false;
  for (std::size_t i = brace + 1; i + 1 < value.size(); ++i) {
    if (value[i] == '"') {
      quoted = !quoted;
    } else if (value[i] == ',' && !quoted) {
      elements.emplace_back();
    } else {
      i += value[i] == '\\' ? 1 : 0;
      elements.back() += value[i];
    }
  }
  return elements;
}

}  // namespace pgwhet::db
