#pragma once

#include <string>

#include "tune/finding.hpp"

namespace pgwhet::report {

// One page that loads nothing else and runs no script.
std::string to_html(const tune::Findings& findings);

}  // namespace pgwhet::report
