#include "db/error.hpp"

#include <algorithm>
#include <array>

namespace pgwhet::db {

bool is_transient(std::string_view sqlstate) {
  // Conflicts with recovery and deadlocks, lock time-outs, a cancel or an operator's intervention, a snapshot that is
  // too old, and trouble with a connection. Not 08P01, which a wrong number of parameters raises.
  constexpr auto kStates = std::to_array<std::string_view>(
      {"40", "55P03", "57", "72", "53300", "08000", "08001", "08003", "08004", "08006"});
  return std::ranges::any_of(kStates, [&](std::string_view prefix) { return sqlstate.starts_with(prefix); });
}

}  // namespace pgwhet::db
