#pragma once

#include <chrono>
#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

#include "db/connect.hpp"
#include "db/connection.hpp"

namespace pgwhet::db {

using Clock = std::chrono::steady_clock;

constexpr const char* kQueryCanceled = "57014";

struct Command {
  std::string sql;
  Parameters parameters;
  bool describe_only = false;
};

// How long to wait for a server.
struct Patience {
  Clock::time_point cancel_at = Clock::time_point::max();
  Clock::duration grace = std::chrono::seconds(5);  // From the first cancel request until the connection is dropped.
  bool cleaning_up = false;                         // Goes ahead in spite of an interrupt, though not for long.
};

// libpq without blocking, under Connection and Session. Whatever a call throws, it leaves the connection either ready
// for the next one or closed.
class Wire {
 public:
  using Receiver = std::function<void(Rows)>;

  explicit Wire(const ConnectionOptions& options) : connection_(open_connection(options)) {}

  // One round trip by the extended protocol, and one result for each command. An error skips those that follow it.
  std::vector<Rows> pipeline(const std::vector<Command>& commands, const Patience& patience = {});

  // One command by the extended protocol, with its rows at once or in chunks.
  Rows query(const Command& command);
  void stream(const Command& command, const Patience& patience, const Receiver& receiver);

  // By the simple protocol. `copy_data` feeds a COPY FROM STDIN.
  void script(const std::string& sql, std::istream* copy_data = nullptr);

  // False also if the server has hung up since the last call.
  [[nodiscard]] bool is_open();
  void close() { connection_.reset(); }

  [[nodiscard]] pg_conn* native() const { return connection_.get(); }

 private:
  class Exchange;

  void expect_ready(const Patience& patience) const;
  void send(const Command& command);
  void require(bool succeeded);

  NativeConnection connection_;
};

}  // namespace pgwhet::db
