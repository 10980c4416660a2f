#include "support/pooler.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "db/error.hpp"
#include "support/database.hpp"

namespace pgwhet::test {

Pooler::Pooler(const std::string& program, const db::ConnectionOptions& server) {
  const std::string folder = folder_.path();
  const std::string configuration = folder + "/pgbouncer.ini";
  std::ofstream(folder + "/users") << "\"postgres\" \"\"\n\"reader\" \"\"\n";
  std::ofstream(configuration) << "[databases]\n* = host=" << server.host << " port=" << server.port
                               << "\n[pgbouncer]\npool_mode = transaction\nlisten_port = " << server.port
                               << "\nunix_socket_dir = " << folder << "\nauth_type = trust\nauth_file = " << folder
                               << "/users\n";
  // PgBouncer refuses to run as root, and must be able to reach the server's socket.
  struct stat owner{};
  if (stat(server.host.c_str(), &owner) != 0 || chown(folder.c_str(), owner.st_uid, owner.st_gid) != 0) {
    throw std::runtime_error("cannot prepare a folder for PgBouncer");
  }
  std::filesystem::permissions(std::filesystem::path(server.host).parent_path(), std::filesystem::perms::others_exec,
                               std::filesystem::perm_options::add);
  const std::string log = folder + "/log";
  pid_ = fork();
  if (pid_ == 0) {
    dup2(creat(log.c_str(), S_IRUSR | S_IWUSR), STDERR_FILENO);
    if (setgid(owner.st_gid) == 0 && setuid(owner.st_uid) == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      execl(program.c_str(), program.c_str(), configuration.c_str(), nullptr);
    }
    _exit(1);
  }
  while (waitpid(pid_, nullptr, WNOHANG) == 0) {
    try {
      const db::Connection probe(reroute(server));
      return;
    } catch (const db::ConnectionError&) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }
  throw std::runtime_error(program + " did not start: " + read_file(log));
}

Pooler::~Pooler() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

db::ConnectionOptions Pooler::reroute(db::ConnectionOptions direct) const {
  direct.host = folder_.path();
  return direct;
}

}  // namespace pgwhet::test
