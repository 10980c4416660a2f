#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "db/connection.hpp"

namespace pgwhet::workload {

// An input as a whole cannot be used. what() names it and the cause.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// One statement as the user gave it.
struct Entry {
  std::string name;  // Unique in its workload.
  std::string sql;   // Without its final semicolon.
  std::vector<db::Parameters> parameter_sets;
  std::string file;
  int line = 1;       // Where `sql` starts.
  std::string fault;  // If not empty, why this statement cannot be used.

  // "file:line" of a byte in `sql`, or of its start.
  [[nodiscard]] std::string location(std::optional<std::size_t> offset = {}) const;
};

// The statements of one file's bytes.
std::vector<Entry> read_script(std::string_view bytes, const std::string& file);

// Each input is a file, a folder of .sql files, or "-" for standard input. Throws InputError.
std::vector<Entry> read_inputs(const std::vector<std::string>& inputs);

}  // namespace pgwhet::workload
