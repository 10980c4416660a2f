#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace pgwhet::keeper {

class Account;

// Throws with errno's text.
void check(bool succeeded, const std::string& failure);

// The child exits with the body's result, or prints what it throws.
pid_t fork_child(const std::function<int()>& body);

// Waits for a child.
bool succeeds(pid_t child);

// Runs PostgreSQL's programs, clear of the user's environment.
struct Programs {
  std::filesystem::path directory;
  std::filesystem::path log;  // Holds the output of the last one started.
  const Account& account;

  [[nodiscard]] pid_t start(const std::string& name, std::vector<std::string> arguments) const;
  void run(const std::string& name, std::vector<std::string> arguments) const;
  [[nodiscard]] std::string output() const;
};

}  // namespace pgwhet::keeper
