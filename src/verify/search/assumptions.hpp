#pragma once

#include <vector>

#include "db/catalog_rules.hpp"
#include "db/table.hpp"

namespace pgwhet::verify::search {

// Gives the stored tables the constraints that `known` has beyond the catalog's, as after Mirror::redefine, and returns
// the statements that make a server enforce them. A foreign key to a table that is not among them is left out.
std::vector<std::string> add_assumptions(const std::vector<const db::Table*>& known,
                                         std::vector<db::StoredTable>& tables);

}  // namespace pgwhet::verify::search
