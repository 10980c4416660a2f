#pragma once

#include "verify/search/draft.hpp"

namespace pgwhet::verify::search {

// Under the cells' present values, and roughly as the server would.
Datum evaluate(Draft& draft, TermId id);

inline bool is_true(const Datum& datum) { return datum.number == 1; }
inline bool is_false(const Datum& datum) { return datum.number == 0; }

// What cannot be evaluated counts as met, since nothing can be done for it.
bool is_met(Draft& draft, const Goal& goal);

}  // namespace pgwhet::verify::search
