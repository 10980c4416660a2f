#pragma once

#include <memory>
#include <string>

#include "db/connection.hpp"

namespace pgwhet::sql {

// An empty database on the embedded server that all mirrors of the process share. Once released, it is dropped before
// the next one is made.
class MirrorDatabase {
 public:
  MirrorDatabase();
  ~MirrorDatabase();
  MirrorDatabase(const MirrorDatabase&) = delete;
  MirrorDatabase& operator=(const MirrorDatabase&) = delete;

  // Both as the superuser.
  db::Connection& connection() { return connection_; }
  [[nodiscard]] db::ConnectionOptions options() const;

  // If the connection was lost, waits for the server to recover and puts a new one in its place, with none of the
  // old one's settings. False if it was not lost. Throws db::StartupError.
  bool reconnect();

 private:
  class Server;

  std::shared_ptr<Server> server_;
  std::string name_;
  db::Connection connection_;
  bool server_is_gone_ = false;
};

// Roles belong to the whole server, so another mirror may have made this one. It has no rights.
void ensure_role(db::Connection& connection, const std::string& name);

}  // namespace pgwhet::sql
