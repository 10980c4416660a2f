#pragma once

#include <string>
#include <vector>

#include "db/catalog.hpp"

namespace pgwhet::db {

// Reads one row from left to right.
class Fields {
 public:
  Fields(const Rows& rows, int row) : rows_(&rows), row_(row) {}

  Oid oid() { return rows_->oid(row_, column_++); }
  int integer() { return static_cast<int>(rows_->integer(row_, column_++)); }
  double real() { return rows_->real(row_, column_++); }
  bool boolean() { return rows_->boolean(row_, column_++); }
  std::string string() { return rows_->string(row_, column_++); }
  char letter() { return string()[0]; }  // NUL for NULL.
  QualifiedName name() { return {.schema = string(), .name = string()}; }
  std::vector<std::string> strings() { return rows_->array(row_, column_++); }
  Oids oids() {
    Oids values;
    for (const std::string& text : strings()) {
      values.push_back(static_cast<Oid>(std::stoul(text)));
    }
    return values;
  }

 private:
  const Rows* rows_;
  int row_;
  int column_ = 0;
};

template <typename Read>
auto read_rows(const Rows& rows, Read read) {
  std::vector<decltype(read(Fields(rows, 0)))> values;
  values.reserve(static_cast<std::size_t>(rows.size()));
  for (int row = 0; row < rows.size(); ++row) {
    values.push_back(read(Fields(rows, row)));
  }
  return values;
}

}  // namespace pgwhet::db
