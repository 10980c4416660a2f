#pragma once

#include <filesystem>

#include "process.hpp"

namespace pgwhet::keeper {

// Creates the folder if it is missing, and locks it until this process ends. Refuses one that is in use, or that
// holds anything but a cluster.
void claim_kept_folder(const std::filesystem::path& data);

// Runs initdb unless the folder already holds a cluster.
void prepare_kept_cluster(const Programs& programs, const std::filesystem::path& data);

// Copies a cached cluster, which is several times quicker than initdb. The cache is in the user's cache folder, or
// else in `spare_cache`; with neither writable, every call runs initdb.
void create_temporary_cluster(const Programs& programs, const std::filesystem::path& data,
                              const std::filesystem::path& spare_cache);

}  // namespace pgwhet::keeper
