#pragma once

#include <functional>

#include "cli/arguments.hpp"
#include "sql/mirror/mirror.hpp"

namespace pgwhet::cli {

// Throws UsageError, which names `command`, unless there is --schema or a server to take the tables from.
void require_tables(const Arguments& arguments, const char* command);

// Calls `work` with a mirror of the --schema files, or else of the server. Read the other inputs first, since from here
// on Ctrl-C cannot end a wait for standard input.
void with_mirror(const Arguments& arguments, const std::function<void(sql::Mirror&)>& work);

}  // namespace pgwhet::cli
