#include "process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <sstream>
#include <system_error>

#include "account.hpp"

namespace pgwhet::keeper {

void check(bool succeeded, const std::string& failure) {
  if (!succeeded) {
    throw std::system_error(errno, std::generic_category(), failure);
  }
}

pid_t fork_child(const std::function<int()>& body) {
  const pid_t child = fork();
  check(child >= 0, "cannot start a process");
  if (child == 0) {
    try {
      _exit(body());
    } catch (const std::exception& error) {
      std::fputs(error.what(), stderr);
      _exit(1);
    }
  }
  return child;
}

bool succeeds(pid_t child) {
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

pid_t Programs::start(const std::string& name, std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), directory / name);
  return fork_child([&] {
    const int file = open(log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(file, STDOUT_FILENO);
    dup2(file, STDERR_FILENO);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    account.become();
    prctl(PR_SET_PDEATHSIG, SIGQUIT);  // Should the keeper itself be killed.

    std::vector<char*> words;
    words.reserve(arguments.size() + 1);
    for (std::string& argument : arguments) {
      words.push_back(argument.data());
    }
    words.push_back(nullptr);
    clearenv();
    setenv("PATH", "/usr/bin:/bin", 1);
    setenv("TZ", "UTC", 1);
    check(execv(words[0], words.data()) == 0, "cannot run " + arguments[0]);
    return 1;
  });
}

void Programs::run(const std::string& name, std::vector<std::string> arguments) const {
  if (!succeeds(start(name, std::move(arguments)))) {
    throw std::runtime_error(name + " failed: " + output());
  }
}

std::string Programs::output() const {
  std::ostringstream stream;
  stream << std::ifstream(log).rdbuf();
  std::string text = stream.str();
  text.erase(text.find_last_not_of('\n') + 1);
  return text;
}

}  // namespace pgwhet::keeper
