#include "cli/console.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <tuple>

#include "workload/text.hpp"

namespace pgwhet::cli {
namespace {

constexpr std::size_t kUnknownTerminalWidth = 80;

bool write_all(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
}

// Keeps the lines of libpq's messages.
void print_labelled(report::Colour colour, std::string_view label, std::string_view message) {
  std::string text = "pgwhet: " + terminal_of(STDERR_FILENO).paint(colour, label) + ' ';
  for (message = workload::trim(message); !message.empty();) {
    const std::string_view line = message.substr(0, message.find('\n'));
    message.remove_prefix(std::min(line.size() + 1, message.size()));
    text += report::harmless(line) + (message.empty() ? "" : "\n  ");
  }
  print_raw_status(text + '\n');
}

}  // namespace

std::string_view environment_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing changes the environment.
  return value == nullptr ? "" : value;
}

void prepare_standard_streams() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0) {
      open("/dev/null", O_RDWR);  // NOLINT(android-cloexec-open): takes the lowest free number, and keeps it.
    }
  }
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
}

bool is_interactive(int descriptor) { return isatty(descriptor) != 0 && environment_variable("TERM") != "dumb"; }

report::Terminal terminal_of(int descriptor) {
  report::Terminal terminal = {.colour = is_interactive(descriptor) && environment_variable("NO_COLOR").empty()};
  if (winsize size{}; ioctl(descriptor, TIOCGWINSZ, &size) == 0) {
    terminal.width = size.ws_col > 0 ? size.ws_col : kUnknownTerminalWidth;
  }
  return terminal;
}

void print_result(std::string_view text) {
  if (write_all(stdout, text)) {
    return;
  }
  if (errno == EPIPE) {
    throw ReaderGone();
  }
  throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
}

void print_raw_status(std::string_view text) { write_all(stderr, text); }
void print_note(std::string_view line) { print_raw_status(report::harmless(line) + '\n'); }
void print_warning(std::string_view message) { print_labelled(report::Colour::Yellow, "warning:", message); }
void print_error(std::string_view message) { print_labelled(report::Colour::Red, "error:", message); }

}  // namespace pgwhet::cli
