#pragma once

#include <sys/types.h>

#include <filesystem>
#include <vector>

namespace pgwhet::keeper {

// Whom PostgreSQL's programs run as. They refuse to run as root, so root borrows another account; for anyone else,
// nothing here has any effect.
class Account {
 public:
  // An existing cluster runs as its owner.
  explicit Account(const std::filesystem::path& data_directory);

  // Where the account cannot reach all of these, as under a closed /root, its processes keep the right to read.
  void ensure_access(const std::vector<std::filesystem::path>& paths);
  [[nodiscard]] bool needs_open_folders() const { return borrowed_ && !privileged_; }

  // With all that is in it.
  void take_over(const std::filesystem::path& folder) const;

  // For a child process, before it runs a program.
  void become() const;

 private:
  static constexpr uid_t kNobody = 65534;

  bool borrowed_;
  bool privileged_ = false;
  uid_t user_ = kNobody;
  gid_t group_ = kNobody;
};

}  // namespace pgwhet::keeper
