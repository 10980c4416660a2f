#pragma once

#include "support/database.hpp"

namespace pgwhet::test {

// conda-forge's PostgreSQL 15 is built without it.
inline bool target_has_icu() {
  return !Database().admin().query("SELECT FROM pg_collation WHERE collprovider = 'i' LIMIT 1").empty();
}

}  // namespace pgwhet::test
