#include "db/interrupt.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>

namespace pgwhet::db {
namespace {

using Clock = std::chrono::steady_clock;

// `timeout` and its like signal both a process and its group. That is one request, not two.
constexpr auto kEcho = std::chrono::milliseconds(100);

std::atomic<bool> requested = false;
std::atomic<Clock::time_point> first_signal;

void on_signal(int number) {
  const int saved_errno = errno;
  const auto now = Clock::now();
  if (Clock::time_point first; !first_signal.compare_exchange_strong(first, now) && now - first > kEcho) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
  request_interrupt();
  errno = saved_errno;
}

}  // namespace

int interrupt_descriptor() {
  static const int descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  return descriptor;
}

void catch_interrupts() {
  static_cast<void>(interrupt_descriptor());  // A signal handler must not be the one to create it.
  std::signal(SIGINT, on_signal);
  std::signal(SIGTERM, on_signal);
  if (std::signal(SIGHUP, on_signal) == SIG_IGN) {
    std::signal(SIGHUP, SIG_IGN);  // Under nohup.
  }
}

bool interrupt_requested() { return requested; }

void wait_for_interrupt() {
  pollfd event{.fd = interrupt_descriptor(), .events = POLLIN};
  while (!requested) {
    poll(&event, 1, -1);
  }
}

void request_interrupt() {
  requested = true;
  eventfd_write(interrupt_descriptor(), 1);
}

void clear_interrupt() {
  eventfd_t count = 0;
  eventfd_read(interrupt_descriptor(), &count);
  requested = false;
  first_signal = Clock::time_point();
}

}  // namespace pgwhet::db
