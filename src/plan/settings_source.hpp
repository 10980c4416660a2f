#pragma once

#include <memory>

#include "db/session.hpp"
#include "measure/candidate.hpp"

namespace pgwhet::plan {

// Proposes the base's own SQL under planner settings that would change something in its plan. It uses only settings
// that the server has, with values that are not in force yet. A base with no plan gets no proposals.
std::unique_ptr<measure::CandidateSource> make_settings_source(const db::ServerInfo& server);

std::vector<std::string> settings_step_names();

}  // namespace pgwhet::plan
