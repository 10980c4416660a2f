#pragma once

#include "sql/mirror/replica.hpp"

// Each of these throws db::ServerError if the mirror refuses, and gives false if something must be copied first.
namespace pgwhet::sql {

// A view stays a view and a composite type a type. Whatever else has rows becomes a plain table, with no partitions
// and no children but those that statements name.
bool copy_relation(Replica& replica, const db::RelationDefinition& relation);

// For a view whose query does not bind in the mirror.
bool copy_view_as_table(Replica& replica, const db::RelationDefinition& view);

// Gives a copied table its parents and constraints, which come after the operator classes that they need.
bool complete_table(Replica& replica, const db::RelationDefinition& table);

}  // namespace pgwhet::sql
