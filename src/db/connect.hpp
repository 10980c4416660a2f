#pragma once

#include <memory>
#include <string>

#include "db/connection.hpp"

struct pg_conn;

namespace pgwhet::db {

using NativeConnection = std::unique_ptr<pg_conn, void (*)(pg_conn*)>;

// Connects as psql would, but in UTF-8 and under our application name. Throws ConnectionError or Interrupted.
NativeConnection open_connection(const ConnectionOptions& options);

std::string last_error(const pg_conn* connection);

}  // namespace pgwhet::db
