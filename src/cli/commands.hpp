#pragma once

#include <optional>
#include <vector>

#include "cli/arguments.hpp"
#include "report/output_folder.hpp"

// A command that returns has succeeded; run() turns what it throws into an exit status.
namespace pgwhet::cli {

void tune_command(const Arguments& arguments);
void rewrite_command(const Arguments& arguments);
void sandbox_command(const Arguments& arguments);
void demo_command(const Arguments& arguments);

// The two halves of `tune` that `demo` shares: checking --out, and all that follows reading the inputs.
std::optional<report::OutputFolder> output_folder(const Arguments& arguments);
void tune_and_report(const Arguments& arguments, db::Session& target, const std::vector<workload::Entry>& workload,
                     const std::optional<report::OutputFolder>& out);

}  // namespace pgwhet::cli
