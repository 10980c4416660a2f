#pragma once

#include <map>

#include "rewrite/rule.hpp"

// What it takes for a condition to meet more rows with no new error.
namespace pgwhet::rewrite::predicates {

// LIKE fails for a pattern that ends in a lone backslash, but only on text that matches all before it. Such a pattern
// matches nothing, so in a filter it may become NULL. This maps each such LIKE to a pattern that sees to that.
using PatternGuards = std::map<const sql::Expr*, sql::Expr>;

// For the filters in a condition and in its subqueries.
PatternGuards pattern_guards(const sql::Expr& condition, Subject& subject);
void put_guards(sql::Expr& condition, const PatternGuards& guards);

// Whether nothing in it fails once the guards are in place. A subquery that picks its row by a key does not. Nor does a
// fixed part count, which the planner evaluates beforehand, unless a fixed test may keep it from that, as in
// `$1 = '' OR id = $1::int`.
sql::Proof cannot_fail(const sql::Expr& expr, const sql::Facts& facts, const PatternGuards& guards = {});

}  // namespace pgwhet::rewrite::predicates
