#pragma once

#include <set>
#include <string>

#include "db/catalog_routes.hpp"
#include "sql/parse/node_tree.hpp"

namespace pgwhet::sql {

// What running an analysed query or expression does, in the OIDs of the server that the tree came from.
struct TreeUses {
  std::string hazard;  // "locks rows"; empty if the tree itself shows none.
  std::set<db::Use> uses;
};

// For the trees of PostgreSQL 15 to 18. A node that it does not know is a hazard.
TreeUses uses_in(Node tree);

}  // namespace pgwhet::sql
