#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace pgwhet::bench {

enum class Label : std::uint8_t { Equivalent, Different, Unknown };

struct Pair {
  std::string name;
  std::string schema;
  std::string a;
  std::string b;
  Label label = Label::Unknown;
  bool values_only = false;
  bool one_sided_error = false;
};

// `set` is "tpcds", or the stem of a file in the data's folder "equivalence".
std::vector<Pair> read_pairs(const std::filesystem::path& data, const std::string& set);

}  // namespace pgwhet::bench
