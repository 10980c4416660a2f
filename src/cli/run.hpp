#pragma once

#include <string>
#include <vector>

namespace pgwhet::cli {

// Takes the words after the program's name, and returns the exit status.
int run(const std::vector<std::string>& words);

}  // namespace pgwhet::cli
