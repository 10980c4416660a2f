#pragma once

#include <vector>

#include "verify/search/palette.hpp"
#include "verify/search/schema.hpp"

namespace pgwhet::verify::search {

// Makes one small change: to a value, a parameter, a row or a table. Rows that it spoils are for the server to refuse.
void mutate(Database& database, const Schema& schema, const std::vector<Shape>& parameters, Palette& palette);

// Keeps the first of the rows that have one key, which spares the server most refusals.
void drop_repeated_keys(Database& database, const Schema& schema);

}  // namespace pgwhet::verify::search
