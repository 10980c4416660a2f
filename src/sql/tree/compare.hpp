#pragma once

#include <string>

#include "sql/tree/query.hpp"

// Structural equality. It ignores spelling, aliases, and the ids of relations that are declared inside what is
// compared. The names of a statement's own outputs count.
namespace pgwhet::sql {

bool same(const Expr& a, const Expr& b);
bool same(const Query& a, const Query& b);

// Equal exactly when the trees are the same.
std::string canonical_form(const Expr& expr);
std::string canonical_form(const Query& query);

}  // namespace pgwhet::sql
