#include "support/case_file.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "support/database.hpp"
#include "support/icu.hpp"

namespace pgwhet::test {
namespace {

constexpr std::string_view kNeedsIcu = " needs=icu";

std::string read_until(std::istream& in, std::string_view end) {
  std::string text;
  for (std::string line; std::getline(in, line) && line != end;) {
    text += (text.empty() ? "" : "\n") + line;
  }
  return text;
}

}  // namespace

void check_cases(std::string_view path_in_checkout, const std::function<std::string(const Case&)>& run) {
  const bool update = std::getenv("PGWHET_UPDATE_CASES") != nullptr;  // NOLINT(concurrency-mt-unsafe)
  std::istringstream in(read_file(source_path(path_in_checkout)));
  std::ostringstream updated;
  int cases = 0;
  for (std::string line; std::getline(in, line);) {
    updated << line << '\n';
    if (line.empty() || line.starts_with('#')) {
      continue;
    }
    const bool needs_icu = line.ends_with(kNeedsIcu);
    const Case each{.directive = line.substr(0, line.size() - (needs_icu ? kNeedsIcu.size() : 0)),
                    .sql = read_until(in, "----")};
    const std::string expected = read_until(in, "");
    SCOPED_TRACE(std::string(path_in_checkout) + ":\n" + each.sql);
    std::string actual = expected;
    if (!needs_icu || target_has_icu()) {
      EXPECT_NO_THROW(actual = run(each));
    }
    EXPECT_EQ(actual, update ? actual : expected);
    updated << each.sql << "\n----\n" << actual << (in.eof() ? "\n" : "\n\n");
    ++cases;
  }
  EXPECT_GT(cases, 0);
  if (update) {
    std::ofstream(source_path(path_in_checkout)) << updated.str();
  }
}

}  // namespace pgwhet::test
