#pragma once

#include <string_view>
#include <vector>

#include "workload/workload.hpp"

namespace pgwhet::workload {

// Cuts decoded text into statements, in linear time. Only those under a `-- name:` line have a name, and none a file.
std::vector<Entry> split_statements(std::string_view text);

}  // namespace pgwhet::workload
