#pragma once

#include <string>

#include "tune/finding.hpp"

namespace pgwhet::report {

// The statement under its `-- name:` and `-- params:` lines, with any settings inside BEGIN and COMMIT.
std::string runnable_sql(const tune::Finding& finding, const tune::Proposal& proposal);

// The same for psql, under comments on what was gained, why, and in which session.
std::string tuned_script(const tune::Findings& run, const tune::Finding& finding, const tune::Proposal& proposal);

}  // namespace pgwhet::report
