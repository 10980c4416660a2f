#pragma once

#include "rewrite/rule.hpp"

// Whether the server merges a CTE into its reader depends on the number of scans, and decides which rows a fallible
// expression meets.
namespace pgwhet::rewrite {

// Makes a rule's edit. Where that adds or removes scans, each CTE stays merged or materialised as it was, unless the
// edit itself says otherwise or two scans could disagree.
void apply_keeping_fences(sql::Query& statement, const Match& match);

// Whether computing all of its rows and columns could fail where computing some did not. The CTEs that are merged into
// it count as its parts.
bool may_fail_in_full(sql::Query& query, const Subject& subject);

}  // namespace pgwhet::rewrite
