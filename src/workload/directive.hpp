#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "db/connection.hpp"

// The comments that speak to us: `-- name: NAME` and `-- params: '42', NULL`.
namespace pgwhet::workload {

// What follows the colon, if the line comment is that directive.
std::optional<std::string_view> name_directive(std::string_view comment);
std::optional<std::string_view> params_directive(std::string_view comment);

// Reads a list of strings, numbers, TRUE, FALSE and NULL. Gives nothing for any other text.
std::optional<db::Parameters> parse_values(std::string_view list);

// A list on one line, which both parse_values() and PostgreSQL read back as the same values.
std::string format_values(const db::Parameters& values);

}  // namespace pgwhet::workload
