#pragma once

#include "sql/parse/node_tree.hpp"

namespace pgwhet::sql {

// Throws StatementError unless a list of raw statements is one SELECT, VALUES or TABLE that writes and locks nothing,
// in syntax that means the same to a server of this version.
void require_plain_select(Node statements, int server_version);

}  // namespace pgwhet::sql
