#include "account.hpp"

#include <grp.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "process.hpp"

namespace pgwhet::keeper {
namespace {

namespace fs = std::filesystem;

// PR_CAP_AMBIENT and PR_CAP_AMBIENT_RAISE, which are newer than the kernel headers that we build with.
constexpr int kAmbient = 47;
constexpr unsigned long kAmbientRaise = 2;

// Drops every capability but one that opens closed folders, and makes that one survive exec.
void keep_only_file_access() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  check(syscall(SYS_capget, &header, sets.data()) == 0, "cannot read capabilities");
  // A container's root usually lacks the narrower one.
  const unsigned long capability =
      (sets[0].permitted & CAP_TO_MASK(CAP_DAC_READ_SEARCH)) != 0 ? CAP_DAC_READ_SEARCH : CAP_DAC_OVERRIDE;
  const unsigned mask = CAP_TO_MASK(capability);
  sets = {{{.effective = mask, .permitted = mask, .inheritable = mask}, {}}};
  check(syscall(SYS_capset, &header, sets.data()) == 0 && prctl(kAmbient, kAmbientRaise, capability, 0UL, 0UL) == 0,
        "cannot let the server into folders that only root may enter; move pgwhet and its data out of them");
}

}  // namespace

Account::Account(const fs::path& data_directory) : borrowed_(geteuid() == 0) {
  struct stat status{};
  if (!data_directory.empty() && stat(data_directory.c_str(), &status) == 0 && status.st_uid != 0) {
    user_ = status.st_uid;
    group_ = status.st_gid;
  }
}

void Account::ensure_access(const std::vector<fs::path>& paths) {
  if (!borrowed_) {
    return;
  }
  privileged_ = !succeeds(fork_child([&] {
    become();
    const auto reachable = [](const fs::path& path) { return access(path.c_str(), X_OK) == 0; };
    return std::ranges::all_of(paths, reachable) ? 0 : 1;
  }));
}

void Account::take_over(const fs::path& folder) const {
  if (!borrowed_) {
    return;
  }
  const auto give = [&](const fs::path& path) {
    check(lchown(path.c_str(), user_, group_) == 0, "cannot hand " + path.string() + " to the server's account");
  };
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    give(entry.path());
  }
  give(folder);  // Last, so that the account cannot change what root is still walking.
}

void Account::become() const {
  if (!borrowed_) {
    return;
  }
  if (privileged_) {
    check(prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP) == 0, "cannot keep the right to enter root's folders");
  }
  check(setgroups(0, nullptr) == 0 && setgid(group_) == 0 && setuid(user_) == 0,
        "PostgreSQL does not run as root, and changing to another user failed");
  if (privileged_) {
    keep_only_file_access();
  }
}

}  // namespace pgwhet::keeper
