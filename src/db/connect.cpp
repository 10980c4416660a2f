#include "db/connect.hpp"

#include <libpq-fe.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <future>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "db/error.hpp"
#include "db/interrupt.hpp"
#include "db/tag.hpp"

namespace pgwhet::db {
namespace {

constexpr const char* kConnectSeconds = "15";
constexpr auto kInterruptCheck = std::chrono::milliseconds(20);

std::shared_mutex environment_mutex;

NativeConnection connect_blocking(const ConnectionOptions& options) {
  // What comes before dbname yields to a connection string in it, and what comes after overrides one.
  const std::array<const char*, 9> keys = {
      "host", "port", "user", "password", "connect_timeout", "dbname", "application_name", "client_encoding", nullptr};
  const std::array<const char*, 9> values = {options.host.c_str(),
                                             options.port.c_str(),
                                             options.user.c_str(),
                                             options.password.c_str(),
                                             std::getenv("PGCONNECT_TIMEOUT") == nullptr ? kConnectSeconds : "",
                                             options.database.c_str(),
                                             kApplicationName,
                                             "UTF8",
                                             nullptr};
  return {PQconnectdbParams(keys.data(), values.data(), 1), PQfinish};
}

// No connection option overrides PGSERVICE, PGTZ, PGDATESTYLE or PGGEQO, so libpq is shown an environment without them.
NativeConnection connect_without_environment(const ConnectionOptions& options) {
  const std::unique_lock lock(environment_mutex);
  static std::vector<char*> filtered;  // Static, since another thread's getenv may still be reading it afterwards.
  char** const original = environ;
  filtered.clear();
  for (char** entry = original; entry != nullptr && *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("PG")) {
      filtered.push_back(*entry);
    }
  }
  filtered.push_back(nullptr);
  environ = filtered.data();
  NativeConnection connection = connect_blocking(options);
  environ = original;
  return connection;
}

// Only libpq's blocking call moves on to the next host after connect_timeout, and looking up a name blocks in any
// case. So it gets a thread, which an interrupt leaves behind.
NativeConnection connect_interruptibly(const ConnectionOptions& options) {
  std::packaged_task<NativeConnection()> task([options] {
    const std::shared_lock lock(environment_mutex);
    return connect_blocking(options);
  });
  std::future<NativeConnection> connection = task.get_future();
  std::thread(std::move(task)).detach();
  while (connection.wait_for(kInterruptCheck) != std::future_status::ready) {
    if (interrupt_requested()) {
      throw Interrupted();
    }
  }
  return connection.get();
}

}  // namespace

NativeConnection open_connection(const ConnectionOptions& options) {
  if (interrupt_requested()) {
    throw Interrupted();
  }
  NativeConnection connection =
      options.ignore_environment ? connect_without_environment(options) : connect_interruptibly(options);
  if (PQstatus(connection.get()) != CONNECTION_OK) {
    if (PQconnectionNeedsPassword(connection.get()) != 0) {
      throw PasswordRequired(last_error(connection.get()));
    }
    throw ConnectionError(last_error(connection.get()));
  }
  PQsetNoticeProcessor(connection.get(), [](void*, const char*) {}, nullptr);
  PQsetnonblocking(connection.get(), 1);
  return connection;
}

std::string last_error(const pg_conn* connection) {
  std::string message = PQerrorMessage(connection);
  message.erase(message.find_last_not_of('\n') + 1);
  return message;
}

}  // namespace pgwhet::db
