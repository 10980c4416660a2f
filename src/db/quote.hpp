#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pgwhet::db {

// Always in double quotes. For SQL that people read, see sql::Symbols::quote.
std::string quote_identifier(std::string_view name);

// Reads the same whatever standard_conforming_strings is.
std::string quote_literal(std::string_view text);

// An array's text, to pass as a parameter.
std::string array_parameter(const std::vector<std::string>& elements);

}  // namespace pgwhet::db
