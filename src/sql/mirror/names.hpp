#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "db/catalog.hpp"
#include "sql/parse/node_tree.hpp"

namespace pgwhet::sql {

using Names = std::set<db::ObjectName>;

// What a raw tree may refer to. A name without a schema stands here once for each schema of the search path.
struct UsedNames {
  Names certain;
  Names fields;  // In `t.f`, which calls the function f only if t has no such column.
};

UsedNames names_in_tree(Node raw, const std::vector<std::string>& search_path);

// All that a string could name, were it a regclass, a regprocedure, a text search configuration or the like.
Names names_in_literal(std::string_view value, const std::vector<std::string>& search_path);

// The mirror's database has a name of its own, so `database.schema.table` loses its first part. Offsets stay the same.
std::string without_database_names(std::string_view text, Node raw, std::string_view database);

}  // namespace pgwhet::sql
