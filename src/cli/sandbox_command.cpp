#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "db/embedded_server.hpp"
#include "db/error.hpp"
#include "db/interrupt.hpp"
#include "report/json.hpp"

namespace pgwhet::cli {

int sandbox_command(const Arguments& arguments) {
  db::catch_interrupts();
  try {
    const db::EmbeddedServer server({.data_directory = arguments.data_directory});
    const std::string connection = server.connection_string();
    print_result(arguments.json ? report::sandbox_json(connection) : connection + '\n');
    print_note(fmt::format("PostgreSQL is running with its data in {}. Ctrl-C stops it.", arguments.data_directory));
    db::wait_for_interrupt();
  } catch (const db::StartupError& error) {
    throw UsageError(error.what());  // The folder is in use, closed to us, or holds something else.
  }
  return kSuccess;
}

}  // namespace pgwhet::cli
