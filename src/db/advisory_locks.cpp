#include "db/advisory_locks.hpp"

namespace pgwhet::db {

Command list_advisory_locks() {
  return {.sql = R"(
    SELECT pg_catalog.array_agg(pg_catalog.concat_ws(':', classid, objid, objsubid, mode))
    FROM pg_catalog.pg_locks
    WHERE locktype OPERATOR(pg_catalog.=) 'advisory' AND pid OPERATOR(pg_catalog.=) pg_catalog.pg_backend_pid())"};
}

std::vector<Command> release_advisory_locks(const std::string& kept) {
  if (kept.empty()) {
    return {{.sql = "SELECT pg_catalog.pg_advisory_unlock_all()"}};
  }
  // A lock that was taken several times takes as many releases.
  return {{.sql = "SET LOCAL search_path = pg_catalog, pg_temp"},
          {.sql = R"(
    WITH RECURSIVE held AS (
      SELECT classid, objid, objsubid, mode = 'ShareLock' AS shared, classid::int8 << 32 | objid::int8 AS key
      FROM pg_locks
      WHERE locktype = 'advisory' AND pid = pg_backend_pid()
        AND concat_ws(':', classid, objid, objsubid, mode) <> ALL ($1::text[])
      UNION ALL
      SELECT * FROM held
      WHERE CASE WHEN objsubid = 1 AND shared THEN pg_advisory_unlock_shared(key)
                 WHEN objsubid = 1 THEN pg_advisory_unlock(key)
                 WHEN shared THEN pg_advisory_unlock_shared(classid::int4, objid::int4)
                 ELSE pg_advisory_unlock(classid::int4, objid::int4) END)
    SELECT count(*) FROM held)",
           .parameters = {kept}}};
}

}  // namespace pgwhet::db
