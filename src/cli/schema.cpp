#include "cli/schema.hpp"

#include <fmt/format.h>

#include "cli/connect.hpp"
#include "cli/console.hpp"
#include "db/interrupt.hpp"
#include "sql/statement_error.hpp"

namespace pgwhet::cli {
namespace {

void load_schema(sql::Mirror& mirror, const std::vector<workload::Entry>& schema) {
  const auto pass_over = [](const std::string& location, std::string_view cause) {
    print_warning(fmt::format("{}: left out of the schema: {}", location, cause));
  };
  for (const workload::Entry& entry : schema) {
    if (!entry.fault.empty()) {
      pass_over(entry.location(), entry.fault);
      continue;
    }
    try {
      mirror.load_schema(entry.sql);
    } catch (const sql::StatementError& error) {
      pass_over(entry.location(error.offset), error.what());
    }
  }
}

}  // namespace

void require_tables(const Arguments& arguments, const char* command) {
  if (arguments.schema_files.empty() && !names_a_server(arguments)) {
    throw UsageError(fmt::format("{} needs the tables: give -d DB or --schema FILE", command));
  }
}

void with_mirror(const Arguments& arguments, const std::function<void(sql::Mirror&)>& work) {
  if (arguments.schema_files.empty()) {
    db::catch_interrupts();
    const std::unique_ptr<db::Session> target = connect(arguments);
    sql::Mirror mirror(*target);
    work(mirror);
    return;
  }
  const std::vector<workload::Entry> schema = workload::read_inputs(arguments.schema_files);
  db::catch_interrupts();
  sql::Mirror mirror;
  load_schema(mirror, schema);
  work(mirror);
}

}  // namespace pgwhet::cli
