#pragma once

#include <string>

#include "support/database.hpp"

namespace pgwhet::test {

// conda-forge's PostgreSQL 15 is built without it.
inline bool target_has_icu() {
  static const bool kHasIcu =
      !Database().admin().query("SELECT FROM pg_collation WHERE collprovider = 'i' LIMIT 1").empty();
  return kHasIcu;
}

// Creates `caseless`. Without ICU it is an ordinary collation, so that the schemas that name it still load.
inline std::string caseless_collation() {
  return target_has_icu()
             ? "CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);"
             : R"(CREATE COLLATION caseless FROM "C";)";
}

}  // namespace pgwhet::test
