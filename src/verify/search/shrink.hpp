#pragma once

#include <chrono>

#include "verify/search/judge.hpp"

namespace pgwhet::verify::search {

// Drops rows and then simplifies values, as long as the same kind of difference stays. It stops when only `reserve`
// is left of the time. The result is still to be confirmed.
Trial shrink(Trial trial, const Schema& schema, Judge& judge, const Deadline& deadline,
             std::chrono::milliseconds reserve);

}  // namespace pgwhet::verify::search
