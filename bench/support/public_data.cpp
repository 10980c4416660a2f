#include "support/public_data.hpp"

#include "workload/workload.hpp"

namespace pgwhet::bench {

std::filesystem::path checkout_path(const std::filesystem::path& relative) {
  return (PGWHET_SOURCE_DIR / relative).lexically_normal();
}

std::filesystem::path default_data_folder() { return checkout_path("../shared/data"); }

void run_script(db::Connection& connection, const std::filesystem::path& file) {
  for (const workload::Entry& statement : workload::read_script(workload::read_bytes(file), file)) {
    if (!statement.fault.empty()) {
      throw workload::InputError(statement.location() + ": " + statement.fault);
    }
    connection.execute(statement.sql);
  }
}

}  // namespace pgwhet::bench
