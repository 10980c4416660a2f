#pragma once

#include <string>
#include <vector>

namespace pgwhet::cli {

// Hides from a message any password given on the command line. Errors quote a connection string that is malformed or
// in the wrong place, so this does not count on libpq being able to parse it.
std::string redact_passwords(std::string message, const std::vector<std::string>& words);

}  // namespace pgwhet::cli
