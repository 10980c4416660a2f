#pragma once

#include "db/guard.hpp"
#include "db/session.hpp"

namespace pgwhet::db {

// Asks the server about itself, and tells the guard what it may rely on. Throws ConnectionError for one that is too
// old.
ServerInfo survey_server(Guard& guard);

}  // namespace pgwhet::db
