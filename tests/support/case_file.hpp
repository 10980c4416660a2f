#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace pgwhet::test {

struct Case {
  std::string directive;
  std::string sql;
};

// Checks a file of cases, each a directive line, SQL, "----" and the expected output, ended by a blank line. Lines
// that start with # are comments. With PGWHET_UPDATE_CASES set, it rewrites the expected output instead.
// A case whose directive ends in " needs=icu" is passed over on a target without ICU.
void check_cases(std::string_view path_in_checkout, const std::function<std::string(const Case&)>& run);

}  // namespace pgwhet::test
