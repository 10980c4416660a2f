#pragma once

#include <sys/types.h>

#include <string>

#include "db/connection.hpp"
#include "support/scratch_folder.hpp"

namespace pgwhet::test {

// PgBouncer in transaction mode, in front of every database of one server.
class Pooler {
 public:
  Pooler(const std::string& program, const db::ConnectionOptions& server);
  ~Pooler();
  Pooler(const Pooler&) = delete;
  Pooler& operator=(const Pooler&) = delete;

  [[nodiscard]] db::ConnectionOptions reroute(db::ConnectionOptions direct) const;

 private:
  ScratchFolder folder_;
  pid_t pid_ = 0;
};

}  // namespace pgwhet::test
