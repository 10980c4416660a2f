#pragma once

#include <map>
#include <string>
#include <vector>

#include "tune/finding.hpp"
#include "tune/tuner.hpp"
#include "verify/verifier.hpp"

// Users' scripts rely on these documents: fields may be added, but never changed or removed.
namespace pgwhet::report {

// By query name, where its tuned version was saved, relative to the report.
using TunedFiles = std::map<std::string, std::string>;

std::string to_json(const tune::Findings& findings, const TunedFiles& files = {});
std::string to_json(const std::vector<tune::Listing>& listings);
std::string to_json(const verify::Verification& result);

// What a run would do.
std::string dry_run_json(const db::ServerInfo& server, const db::SessionOptions& session,
                         const std::vector<workload::Entry>& workload, const tune::Options& options);

// On one line, so that a caller can read it while the server runs.
std::string sandbox_json(const std::string& connection_string);

}  // namespace pgwhet::report
