#include "cluster.hpp"

#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <clocale>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <thread>

#include "account.hpp"

namespace pgwhet::keeper {
namespace {

namespace fs = std::filesystem;

// The last server in a folder may still be shutting down.
constexpr auto kLockWait = std::chrono::seconds(2);
constexpr auto kLockRetry = std::chrono::milliseconds(20);

std::vector<std::string> initdb_options() {
  // Byte order sorts alike on every machine. Case is Unicode's wherever the C library knows it.
  const bool has_unicode = std::setlocale(LC_CTYPE, "C.UTF-8") != nullptr;
  return {"--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C",
          has_unicode ? "--lc-ctype=C.UTF-8" : "--lc-ctype=C"};
}

void run_initdb(const Programs& programs, const fs::path& data, bool durable) {
  programs.account.take_over(data);
  std::vector<std::string> arguments = initdb_options();
  arguments.push_back("--pgdata=" + data.string());
  if (!durable) {
    arguments.emplace_back("--no-sync");
  }
  programs.run("initdb", std::move(arguments));
}

bool is_ours(const fs::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && status.st_uid == geteuid();
}

std::optional<fs::path> find_cache(const fs::path& spare) {
  const passwd* user = getpwuid(geteuid());
  const std::vector<std::pair<const char*, const char*>> places = {
      {std::getenv("XDG_CACHE_HOME"), "pgwhet"},
      {std::getenv("HOME"), ".cache/pgwhet"},
      {user == nullptr ? nullptr : user->pw_dir, ".cache/pgwhet"},
      {spare.c_str(), "cache"}};
  for (const auto& [base, folder] : places) {
    // Under sudo, HOME may be somebody else's.
    if (base != nullptr && is_ours(base)) {
      fs::path cache = fs::path(base) / folder;
      std::error_code ignored;
      fs::create_directories(cache, ignored);
      if (is_ours(cache) && access(cache.c_str(), W_OK) == 0) {
        return cache;
      }
    }
  }
  return std::nullopt;
}

// Two builds of one version differ in size.
std::string template_name(const Programs& programs) {
  programs.run("postgres", {"--version"});
  std::string identity = programs.output() + std::to_string(fs::file_size(programs.directory / "postgres"));
  for (const std::string& option : initdb_options()) {
    identity += option;
  }
  return "cluster-" + std::to_string(std::hash<std::string>()(identity));
}

// Returns a sum over sizes and entries, by which a template that a crash or a cache cleaner has damaged is noticed.
std::uintmax_t copy_tree(const fs::path& from, const fs::path& to) {
  std::uintmax_t weight = 1;
  fs::create_directory(to);
  for (const auto& entry : fs::directory_iterator(from)) {
    const fs::path copy = to / entry.path().filename();
    if (entry.is_symlink()) {
      throw fs::filesystem_error("a new cluster has no links", entry,
                                 std::make_error_code(std::errc::invalid_argument));
    }
    if (entry.is_directory()) {
      weight += copy_tree(entry, copy);
    } else {
      fs::copy_file(entry, copy);
      weight += 1 + entry.file_size();
    }
  }
  return weight;
}

bool restore_template(const fs::path& stored, const fs::path& data) {
  if (!fs::exists(stored)) {
    return false;
  }
  std::uintmax_t expected = 0;
  std::ifstream(stored / "weight") >> expected;
  std::error_code ignored;
  try {
    if (copy_tree(stored / "data", data) == expected) {
      return true;
    }
    fs::remove_all(stored, ignored);
  } catch (const fs::filesystem_error&) {
    fs::remove_all(stored, ignored);
  }
  fs::remove_all(data);
  return false;
}

// A template appears by one rename, so that of several first runs one wins and none sees half of it.
void store_template(const fs::path& data, const fs::path& stored) {
  std::string draft = stored.string() + ".XXXXXX";
  if (mkdtemp(draft.data()) == nullptr) {
    return;
  }
  try {
    const std::uintmax_t weight = copy_tree(data, fs::path(draft) / "data");
    std::ofstream(fs::path(draft) / "weight") << weight;
    fs::rename(draft, stored);
  } catch (const fs::filesystem_error&) {
    std::error_code ignored;
    fs::remove_all(draft, ignored);
  }
}

}  // namespace

void claim_kept_folder(const fs::path& data) {
  // Folders above it must let the server's account through.
  const mode_t mask = umask(S_IWGRP | S_IWOTH);
  std::error_code error;
  fs::create_directories(data, error);
  umask(mask);
  if (error) {
    throw std::system_error(error, "cannot create the folder " + data.string());
  }
  const int folder = open(data.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  check(folder >= 0, "cannot open the folder " + data.string());
  const auto deadline = std::chrono::steady_clock::now() + kLockWait;
  // Where the file system has no such locks, PostgreSQL's own lock file still keeps a second server out.
  while (flock(folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error(data.string() + " is in use by another server");
    }
    std::this_thread::sleep_for(kLockRetry);
  }
  if (!fs::is_empty(data) && !(fs::exists(data / "PG_VERSION") && fs::exists(data / "global/pg_control"))) {
    throw std::runtime_error(data.string() + " is not empty and does not hold a PostgreSQL cluster");
  }
}

void prepare_kept_cluster(const Programs& programs, const fs::path& data) {
  if (fs::is_empty(data)) {
    run_initdb(programs, data, true);
  } else if (is_ours(data)) {
    programs.account.take_over(data);
  }
}

void create_temporary_cluster(const Programs& programs, const fs::path& data, const fs::path& spare_cache) {
  const std::optional<fs::path> cache = find_cache(spare_cache);
  const fs::path stored = cache ? *cache / template_name(programs) : fs::path();
  if (cache && restore_template(stored, data)) {
    programs.account.take_over(data);
    return;
  }
  fs::create_directory(data);
  run_initdb(programs, data, false);
  if (cache) {
    store_template(data, stored);
  }
}

}  // namespace pgwhet::keeper
