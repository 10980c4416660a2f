#pragma once

#include <string>
#include <vector>

#include "db/wire.hpp"

namespace pgwhet::db {

// A function that is declared STABLE can still take a session's advisory lock, which ROLLBACK keeps. These commands
// run in the transaction that called it, since afterwards a pooler may hand its backend to someone else.

// One value: the locks that the backend holds, or NULL. Behind a pooler they may be another client's.
Command list_advisory_locks();

// Releases all but those in `kept`, a value of the above. It changes search_path for the rest of the savepoint.
std::vector<Command> release_advisory_locks(const std::string& kept);

}  // namespace pgwhet::db
