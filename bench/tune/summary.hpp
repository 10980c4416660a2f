#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace pgwhet::bench {

// These take what run_trial() gives: one, or an array of them.
std::string heading_line();
std::string trial_lines(const nlohmann::json& trial);
nlohmann::json totals(const nlohmann::json& trials);
std::string totals_lines(const nlohmann::json& trials);

}  // namespace pgwhet::bench
