#pragma once

#include <vector>

#include "sql/facts/facts.hpp"

namespace pgwhet::rewrite::aggregation {

// The factors of a numeric product, without casts that only widen an integer. Anything else is its own only factor.
std::vector<const sql::Expr*> factors_of(const sql::Expr& value);

// Whether an integer or numeric value is never infinite. It may be NaN.
bool is_finite(const sql::Expr& value, const sql::Facts& facts);

}  // namespace pgwhet::rewrite::aggregation
