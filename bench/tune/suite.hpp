#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "db/embedded_server.hpp"

namespace pgwhet::bench {

struct Query {
  std::string name;
  std::string database;
  std::string sql;
  std::optional<db::Parameters> parameters;
  std::optional<std::filesystem::path> known_fix;  // A faster version that comes with the data.
};

// A workload's databases and queries.
struct Suite {
  std::string name;
  db::Settings settings;
  std::map<std::string, std::function<void(db::Connection&)>> loaders;  // By database.
  std::vector<Query> queries;
  bool times_known_fixes = false;
};

// "tpcds", "tpch", "cases", or a folder of DATA/databases that has queries. Throws InputError.
Suite find_suite(const std::string& name, const std::filesystem::path& data, const std::filesystem::path& generated);

// Has the suite's database serve those in FOLDER/queries.
void replace_queries(Suite& suite, const std::filesystem::path& folder);

// Loads those that the queries need, unless a mark in `folder` says that a load was completed.
void load_databases(const Suite& suite, const db::EmbeddedServer& server, const std::filesystem::path& folder);

}  // namespace pgwhet::bench
