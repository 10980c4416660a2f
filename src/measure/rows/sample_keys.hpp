#pragma once

#include <map>
#include <vector>

#include "sql/tree/query.hpp"

namespace pgwhet::measure {

constexpr int kRowPlace = -1;  // The system column ctid, for a table with no suitable join key.

// For each table to sample, the column whose hash chooses its rows.
using SampleKeys = std::map<const db::Table*, int>;

// Big tables that are joined get the columns that join them. Small and filtered tables stay whole, so that filters
// still find their rows, and so does a table whose sample would leave another's foreign key dangling.
SampleKeys choose_sample_keys(const sql::Query& a, const sql::Query& b);

// Of tables and views, at any depth.
std::vector<const sql::Relation*> scans_in(const sql::Query& statement);

}  // namespace pgwhet::measure
