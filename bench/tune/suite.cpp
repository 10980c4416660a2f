#include "suite.hpp"

#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "db/quote.hpp"
#include "report/output_folder.hpp"
#include "support/command.hpp"
#include "support/public_data.hpp"

#include "workload/workload.hpp"

namespace pgwhet::bench {
namespace {

namespace fs = std::filesystem;

// All in memory, on one core.
db::Settings analytic_settings() {
  return {{"shared_buffers", "4GB"}, {"work_mem", "64MB"}, {"max_parallel_workers_per_gather", "0"}, {"jit", "off"}};
}

std::set<fs::path> sorted_contents(const fs::path& folder) { return {fs::directory_iterator(folder), {}}; }

std::optional<fs::path> if_present(const fs::path& file) {
  return fs::exists(file) ? std::optional(file) : std::nullopt;
}

std::vector<Query> queries_in(const fs::path& folder, const std::string& database) {
  std::vector<Query> queries;
  for (const workload::Entry& entry : workload::read_inputs({folder / "queries"})) {
    queries.push_back({.name = entry.name,
                       .database = database,
                       .sql = entry.sql,
                       .known_fix = if_present(folder / "rewrites" / (entry.name + ".sql"))});
  }
  return queries;
}

// The generator ends each line with a separator, which COPY would take for one more column.
void copy_generated_table(db::Connection& connection, const std::string& table, const fs::path& file) {
  std::ifstream lines(file);
  if (!lines) {
    throw workload::InputError(fmt::format("cannot read {}; run make {}-data, or give --generated", file.string(),
                                           file.parent_path().filename().string()));
  }
  std::stringstream rows;
  for (std::string line; std::getline(lines, line);) {
    rows << std::string_view(line).substr(0, line.rfind('|')) << '\n';
  }
  connection.copy_from(fmt::format("COPY {} FROM STDIN (DELIMITER '|', NULL '')", db::quote_identifier(table)), rows);
}

Suite generated_suite(const std::string& name, const fs::path& folder, const fs::path& rows,
                      const std::string& extension) {
  const auto load = [=](db::Connection& connection) {
    run_script(connection, folder / "schema.sql");
    const db::Rows tables = connection.query("SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1");
    for (int i = 0; i < tables.size(); ++i) {
      // This table only describes the generator's run, and not every generator writes it.
      if (tables.text(i, 0) != "dbgen_version") {
        copy_generated_table(connection, tables.string(i, 0), rows / (tables.string(i, 0) + extension));
      }
    }
  };
  return {name, analytic_settings(), {{name, load}}, queries_in(folder, name)};
}

Suite database_suite(const std::string& name, const fs::path& folder) {
  const auto load = [=](db::Connection& connection) {
    run_script(connection, folder / "schema.sql");
    for (const fs::path& file : sorted_contents(folder / "data")) {
      const std::string file_name = file.filename();
      std::istringstream rows(run_command({environment_program("zstd"), "-dc", file}).output);
      connection.copy_from(
          fmt::format("COPY {} FROM STDIN CSV HEADER", db::quote_identifier(file_name.substr(0, file_name.find('.')))),
          rows);
    }
    for (const char* script : {"fkeys.sql", "indexes.sql"}) {
      if (fs::exists(folder / script)) {
        run_script(connection, folder / script);
      }
    }
  };
  return {name, analytic_settings(), {{name, load}}, queries_in(folder, name)};
}

// Under PostgreSQL's default settings: with more work_mem, some of these are not slow.
Suite cases_suite(const fs::path& cases) {
  Suite suite = {.name = "cases", .times_known_fixes = true};
  for (const fs::path& folder : sorted_contents(cases)) {
    if (!fs::is_directory(folder)) {
      continue;
    }
    const std::string name = folder.filename();
    suite.loaders[name] = [=](db::Connection& connection) { run_script(connection, folder / "setup.sql"); };
    Query query = {
        name, name, workload::read_inputs({folder / "query.sql"}).at(0).sql, {}, if_present(folder / "fixed.sql")};
    if (fs::exists(folder / "params.json")) {
      query.parameters.emplace();
      for (const auto& value : nlohmann::json::parse(workload::read_bytes(folder / "params.json"))) {
        query.parameters->push_back(value.is_null() ? std::nullopt : std::optional(value.get<std::string>()));
      }
    }
    suite.queries.push_back(std::move(query));
  }
  return suite;
}

}  // namespace

Suite find_suite(const std::string& name, const fs::path& data, const fs::path& generated) {
  if (!fs::is_directory(data)) {
    throw workload::InputError(fmt::format("there is no folder {}; give the public data with --data", data.string()));
  }
  if (name == "tpcds" || name == "tpch") {
    return generated_suite(name, data / "benchmarks" / name, generated / name, name == "tpch" ? ".tbl" : ".dat");
  }
  if (name == "cases") {
    return cases_suite(data / "cases");
  }
  if (name != fs::path(name).filename() || !fs::is_directory(data / "databases" / name / "queries")) {
    throw workload::InputError(
        fmt::format("no workload \"{}\": name tpcds, tpch, cases, or a folder of {} that has queries", name,
                    (data / "databases").string()));
  }
  return database_suite(name, data / "databases" / name);
}

void replace_queries(Suite& suite, const fs::path& folder) {
  suite.queries = queries_in(folder, suite.queries.at(0).database);
}

void load_databases(const Suite& suite, const db::EmbeddedServer& server, const fs::path& folder) {
  for (const Query& query : suite.queries) {
    const fs::path mark = folder / (query.database + ".loaded");
    if (fs::exists(mark)) {
      continue;
    }
    fmt::print(stderr, "Loading {}\n", query.database);
    db::Connection admin(server.connection());
    admin.execute("DROP DATABASE IF EXISTS " + db::quote_identifier(query.database));
    admin.execute("CREATE DATABASE " + db::quote_identifier(query.database));
    db::Connection connection(server.connection(query.database));
    suite.loaders.at(query.database)(connection);
    connection.execute("VACUUM ANALYZE");
    connection.execute("CHECKPOINT");
    report::write_atomically(mark, "");
  }
}

}  // namespace pgwhet::bench
