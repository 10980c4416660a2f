#pragma once

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace pgwhet::test {

// An empty folder, closed to other users, that goes with this object.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name = "/tmp/pgwhet-test-XXXXXX";  // Not TMPDIR, which may be too long to hold a socket.
    if (mkdtemp(name.data()) == nullptr) {
      throw std::runtime_error("cannot create a folder in /tmp");
    }
    path_ = name;
  }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace pgwhet::test
