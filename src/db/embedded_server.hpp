#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "db/connection.hpp"
#include "db/settings.hpp"

namespace pgwhet::db {

struct EmbeddedServerOptions {
  // Created if missing, and kept. By default the data lives in a temporary folder and goes with the server.
  std::filesystem::path data_directory;
  std::filesystem::path bin_directory;  // Another PostgreSQL's programs; by default, our own 18.
  bool load_extension = true;
  Settings settings;
};

// A private PostgreSQL on a Unix socket, in UTF-8. Neither it nor its temporary files outlive this object or the
// process, however that ends.
class EmbeddedServer {
 public:
  // Throws StartupError or Interrupted.
  explicit EmbeddedServer(const EmbeddedServerOptions& options = {});
  ~EmbeddedServer();
  EmbeddedServer(const EmbeddedServer&) = delete;
  EmbeddedServer& operator=(const EmbeddedServer&) = delete;

  // As the superuser.
  [[nodiscard]] ConnectionOptions connection(const std::string& database = "postgres") const;
  [[nodiscard]] std::string connection_string(const std::string& database = "postgres") const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pgwhet::db
