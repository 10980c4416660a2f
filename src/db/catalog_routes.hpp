#pragma once

#include <compare>
#include <set>
#include <string>
#include <vector>

#include "db/catalog.hpp"

// The routes by which one object of a catalog makes the server run another, for the safety check.
namespace pgwhet::db {

// One way of using an object. The values are those that the catalog query takes.
struct Use {
  enum class Kind : char {
    Call = 'f',      // Of a function of any kind.
    Defaults = 'd',  // Of a function's last arguments.
    Operator = 'o',
    Scan = 'r',     // Of a relation.
    Value = 'v',    // Of a type: printing, comparing or hashing it.
    Convert = 'c',  // To a type: reading its text, and checking its constraints.
  };

  Kind kind = Kind::Call;
  Oid oid = 0;
  std::set<int> given;  // For Defaults: the arguments that the call does give, from 0.
  auto operator<=>(const Use&) const = default;
};

struct Route {
  Use from;
  std::string through;  // "the view app.v"; empty where the step is not worth naming.

  // What it leads to is one of these, or nothing, which only shows that the object exists.
  std::string hazard;  // "calls the volatile function random()"
  std::string tree;    // An expression or query, as a node tree. For Defaults, a list with a place for each argument.
  Use to;
};

// An object that does not exist has no route at all.
std::vector<Route> read_routes(Session& session, const std::vector<Use>& uses);

}  // namespace pgwhet::db
