#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "db/catalog.hpp"
#include "sql/mirror/names.hpp"

namespace pgwhet::sql {

using Object = std::pair<db::ObjectKind, db::Oid>;

// Objects of the target, in its OIDs: those that some names find, and all that they need.
struct Closure {
  std::map<db::ObjectName, db::Oids> names;  // With no OID where the target has no such object.
  std::set<Object> objects;
  bool has_builtin_casts = false;  // All casts between built-in types are listed.

  std::vector<db::ExtensionDefinition> extensions;
  std::vector<db::CollationDefinition> collations;
  std::vector<db::TypeDefinition> types;
  std::vector<db::RelationDefinition> relations;
  std::vector<db::FunctionDefinition> functions;
  std::vector<db::OperatorDefinition> operators;
  std::vector<db::CastDefinition> casts;
  std::vector<db::FamilyMember> family_members;
};

// What earlier closures held, and later ones leave out.
struct Known {
  std::map<db::ObjectName, db::Oids> names;
  std::set<Object> objects;
};

using ViewReader = std::function<Names(const std::string& query)>;

// Reads a level of dependencies at a time, with one query for each kind of object that the level has. The first
// closure also holds what users have attached to built-in types.
Closure read_closure(const db::Catalog& target, const Names& names, const Known& known, const ViewReader& read_view);

db::Oids types_needed(const db::RelationDefinition& relation);
db::Oids types_needed(const db::FunctionDefinition& function);

// Of a function's last arguments, which decide what its polymorphic ones stand for when they are left out.
db::Oids default_types(const db::FunctionDefinition& function);

}  // namespace pgwhet::sql
