#pragma once

#include <map>
#include <string>

#include "sql/mirror/closure.hpp"
#include "sql/mirror/replica.hpp"

namespace pgwhet::sql {

// The target's objects that could not be copied, each with the cause.
using Failures = std::map<Object, std::string>;

// The replica's connection must have only pg_catalog on its search path.
Failures copy_closure(Replica& replica, const Closure& closure);

}  // namespace pgwhet::sql
