#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace pgwhet::test {

// Creates its folders too, and returns its path.
inline std::string write_file(const std::filesystem::path& file, std::string_view content) {
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

}  // namespace pgwhet::test
