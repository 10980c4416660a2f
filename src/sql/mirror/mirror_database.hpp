#pragma once

#include <memory>
#include <optional>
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

 private:
  class Server;

  std::shared_ptr<Server> server_;
  std::string name_;
  db::Connection connection_;
};

// Roles belong to the whole server, so another mirror may have made this one. It has no rights.
void ensure_role(db::Connection& connection, const std::string& name);

}  // namespace pgwhet::sql
