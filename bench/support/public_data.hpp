#pragma once

#include <filesystem>

#include "db/connection.hpp"

namespace pgwhet::bench {

// A path inside the checkout, and the public data beside it.
std::filesystem::path checkout_path(const std::filesystem::path& relative);
std::filesystem::path default_data_folder();

// Runs a file's statements one by one, so that VACUUM may be among them.
void run_script(db::Connection& connection, const std::filesystem::path& file);

}  // namespace pgwhet::bench
