#pragma once

#include <functional>

#include "rewrite/rule.hpp"

// Whether the server merges a CTE into its reader depends on the number of scans, and decides which rows a fallible
// expression meets.
namespace pgwhet::rewrite {

// Wraps an edit that adds or removes scans, so that each CTE stays merged or materialised as it was.
std::function<void()> keeping_fences(sql::Query& statement, std::function<void()> edit);

// Whether computing all of its rows and columns could fail where computing some did not. The CTEs that are merged into
// it count as its parts.
bool may_fail_in_full(sql::Query& query, const Subject& subject);

}  // namespace pgwhet::rewrite
