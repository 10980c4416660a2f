#pragma once

#include <string>
#include <string_view>

#include "report/terminal.hpp"
#include "verify/verifier.hpp"

namespace pgwhet::report {

std::string_view verdict_name(verify::Verdict verdict);

// The verdict, its evidence, and any witness with both results side by side under the statements' names.
std::string to_text(const verify::Verification& result, std::string_view first_name, std::string_view second_name,
                    const Terminal& terminal);

}  // namespace pgwhet::report
