#include "fuzz/shapes.hpp"

#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <sstream>
#include <stdexcept>

namespace pgwhet::fuzz {
namespace {

using Shapes = std::map<std::string, std::vector<std::string>>;

void read_shapes(const std::filesystem::path& file, Shapes& shapes) {
  std::ifstream in(file);
  std::vector<std::string> rules;
  for (std::string line; std::getline(in, line);) {
    if (line.starts_with("==")) {
      std::istringstream names(line.substr(2));
      rules.assign(std::istream_iterator<std::string>(names), {});
    } else if (line.starts_with(' ')) {
      for (const std::string& rule : rules) {
        shapes.at(rule).back() += line;
      }
    } else if (!line.empty() && !line.starts_with('#')) {
      for (const std::string& rule : rules) {
        shapes[rule].push_back(line);
      }
    }
  }
}

}  // namespace

const std::vector<std::string>& shapes_for(const std::string& rule) {
  static const Shapes kShapes = [] {
    Shapes shapes;
    for (const std::filesystem::directory_entry& file : std::filesystem::directory_iterator(PGWHET_SHAPES_DIR)) {
      read_shapes(file.path(), shapes);
    }
    return shapes;
  }();
  if (!kShapes.contains(rule)) {
    throw std::out_of_range(rule + " has no shapes in tests/fuzz/shapes");
  }
  return kShapes.at(rule);
}

}  // namespace pgwhet::fuzz
