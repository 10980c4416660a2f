#include <fmt/format.h>
#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/connect.hpp"
#include "cli/console.hpp"
#include "db/error.hpp"
#include "db/interrupt.hpp"
#include "report/json.hpp"
#include "report/text.hpp"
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

std::vector<tune::Listing> list_on_schema(const Arguments& arguments, const std::vector<workload::Entry>& workload) {
  const std::vector<workload::Entry> schema = workload::read_inputs(arguments.schema_files);
  db::catch_interrupts();
  sql::Mirror mirror;
  load_schema(mirror, schema);
  return tune::list_rewrites(mirror, workload);
}

std::vector<tune::Listing> list_on_server(const Arguments& arguments, const std::vector<workload::Entry>& workload) {
  db::catch_interrupts();
  const std::unique_ptr<db::Session> target = connect(arguments);
  sql::Mirror mirror(*target);
  return tune::list_rewrites(mirror, workload);
}

}  // namespace

void rewrite_command(const Arguments& arguments) {
  if (arguments.schema_files.empty() && !names_a_server(arguments)) {
    throw UsageError("rewrite needs the tables: give -d DB or --schema FILE");
  }
  const auto list = arguments.schema_files.empty() ? list_on_server : list_on_schema;
  const std::vector<tune::Listing> listings = list(arguments, workload::read_inputs(arguments.inputs));
  print_result(arguments.json ? report::to_json(listings) : report::to_text(listings, terminal_of(STDOUT_FILENO)));
  if (db::interrupt_requested()) {
    throw db::Interrupted();
  }
}

}  // namespace pgwhet::cli
