#pragma once

#include "sql/mirror/replica.hpp"

// Each of these throws db::ServerError if the mirror refuses, and gives false if something must be copied first.
namespace pgwhet::sql {

// Only if it is bundled with our server. What else an extension has gets stand-ins.
void install_extension(Replica& replica, const db::ExtensionDefinition& extension);

void copy_collation(Replica& replica, const db::CollationDefinition& collation);
bool copy_type(Replica& replica, const db::TypeDefinition& type);

// Takes the place of a type that could not be copied, so that it does not spoil every operator named `=`.
void add_placeholder_type(Replica& replica, db::Oid target_type);

// For a schema, a role, or a text search configuration or dictionary, of which binding needs only the name.
void copy_name(Replica& replica, const db::ObjectName& name);

}  // namespace pgwhet::sql
