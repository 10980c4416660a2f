#pragma once

#include <map>
#include <string>

namespace pgwhet::db {

// Server settings by name, with values as SHOW prints them.
using Settings = std::map<std::string, std::string>;

}  // namespace pgwhet::db
