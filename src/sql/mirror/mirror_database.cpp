#include "sql/mirror/mirror_database.hpp"

#include <chrono>
#include <mutex>
#include <thread>
#include <vector>

#include "db/embedded_server.hpp"
#include "db/error.hpp"
#include "db/quote.hpp"

namespace pgwhet::sql {
namespace {

constexpr auto kLongestRecovery = std::chrono::seconds(20);
constexpr auto kRecoveryPoll = std::chrono::milliseconds(20);

bool answers(db::Connection& connection) {
  try {
    connection.execute("");
    return true;
  } catch (const db::ConnectionError&) {
    return false;
  }
}

}  // namespace

class MirrorDatabase::Server {
 public:
  static std::shared_ptr<Server> shared() {
    static const auto kServer = std::make_shared<Server>();
    return kServer;
  }

  // The first mirror takes the database that the server comes with.
  std::string acquire() {
    const std::scoped_lock lock(mutex_);
    if (count_++ == 0) {
      return "postgres";
    }
    db::Connection admin(server_.connection("template1"));
    for (; !released_.empty(); released_.pop_back()) {
      admin.execute("DROP DATABASE IF EXISTS " + released_.back() + " WITH (FORCE)");
    }
    std::string name = "mirror_" + std::to_string(count_);
    admin.execute("CREATE DATABASE " + name + " TEMPLATE template0 STRATEGY file_copy");
    return name;
  }

  void release(std::string name) {
    const std::scoped_lock lock(mutex_);
    released_.push_back(std::move(name));
  }

  [[nodiscard]] db::ConnectionOptions options(const std::string& database) const {
    return server_.connection(database);
  }

 private:
  // Nothing here needs to outlive a crash of the machine, but what is committed must outlive that of a backend.
  db::EmbeddedServer server_{{.settings = {{"fsync", "off"},
                                           {"full_page_writes", "off"},
                                           {"autovacuum", "off"},
                                           {"jit", "off"},
                                           {"shared_buffers", "32MB"}}}};
  std::mutex mutex_;
  std::vector<std::string> released_;
  int count_ = 0;
};

MirrorDatabase::MirrorDatabase()
    : server_(Server::shared()), name_(server_->acquire()), connection_(server_->options(name_)) {}

MirrorDatabase::~MirrorDatabase() { server_->release(std::move(name_)); }

db::ConnectionOptions MirrorDatabase::options() const { return server_->options(name_); }

bool MirrorDatabase::reconnect() {
  if (answers(connection_)) {
    return false;
  }
  const auto deadline = std::chrono::steady_clock::now() + kLongestRecovery;
  while (!server_is_gone_) {
    try {
      connection_ = db::Connection(options());
      return true;
    } catch (const db::ConnectionError&) {
      server_is_gone_ = std::chrono::steady_clock::now() > deadline;
      std::this_thread::sleep_for(kRecoveryPoll);
    }
  }
  throw db::StartupError("the embedded server has stopped");
}

void ensure_role(db::Connection& connection, const std::string& name) {
  if (connection.query("SELECT FROM pg_catalog.pg_roles WHERE rolname OPERATOR(pg_catalog.=) $1", {name}).empty()) {
    connection.query("CREATE ROLE " + db::quote_identifier(name));
  }
}

}  // namespace pgwhet::sql
