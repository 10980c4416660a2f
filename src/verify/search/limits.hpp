#pragma once

#include <chrono>
#include <stdexcept>

// The two ways in which a search ends early.
namespace pgwhet::verify::search {

// The statements cannot run on generated data. what() is the cause in plain words.
struct CannotRun : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct OutOfTime : std::runtime_error {
  OutOfTime() : std::runtime_error("the search ran out of time") {}
};

class Deadline {
 public:
  explicit Deadline(std::chrono::milliseconds limit) : limit_(limit), start_(Clock::now()) {}

  [[nodiscard]] std::chrono::milliseconds limit() const { return limit_; }
  [[nodiscard]] std::chrono::milliseconds left() const {
    return limit_ - std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - start_);
  }

  void check() const {
    if (left().count() <= 0) {
      throw OutOfTime();
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::chrono::milliseconds limit_;
  Clock::time_point start_;
};

}  // namespace pgwhet::verify::search
