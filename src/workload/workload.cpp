#include "workload/workload.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <iterator>
#include <memory>
#include <system_error>
#include <unordered_map>
#include <unordered_set>

#include "workload/splitter.hpp"
#include "workload/text.hpp"

namespace pgwhet::workload {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxFileBytes = std::size_t{1} << 30U;

std::string display_name(const fs::path& file) { return file == "-" ? "stdin" : file.string(); }

[[noreturn]] void cannot_read(const fs::path& path, const std::string& cause) {
  throw InputError(fmt::format("cannot read {}: {}", display_name(path), cause));
}

// The first of several equal names keeps it, and the others get a number that no statement has.
void make_names_unique(std::vector<Entry>& entries) {
  std::unordered_set<std::string> taken;
  std::vector<Entry*> repeats;
  for (Entry& entry : entries) {
    if (!taken.insert(entry.name).second) {
      repeats.push_back(&entry);
    }
  }
  std::unordered_map<std::string, int> last_number;
  for (Entry* entry : repeats) {
    const std::string base = entry->name;
    int& number = last_number.try_emplace(base, 1).first->second;
    while (!taken.insert(entry->name).second) {
      entry->name = fmt::format("{}_{}", base, ++number);
    }
  }
}

std::vector<Entry> read_entries(std::string_view bytes, const std::string& file) {
  std::vector<Entry> entries = split_statements(decode(bytes, file));
  const std::string stem = valid_utf8(fs::path(file).stem().string());
  for (std::size_t i = 0; i < entries.size(); ++i) {
    entries[i].file = file;
    if (entries[i].name.empty()) {
      entries[i].name = entries.size() == 1 ? stem : fmt::format("{}_{}", stem, i + 1);
    }
  }
  return entries;
}

// Hidden files and folders belong to editors and version control.
std::vector<fs::path> sql_files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  try {
    for (auto item = fs::recursive_directory_iterator(folder); item != fs::end(item); ++item) {
      if (item->path().filename().string().starts_with('.')) {
        item.disable_recursion_pending();
      } else if (ascii_lower(item->path().extension().string()) == ".sql" && item->is_regular_file()) {
        files.push_back(item->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    cannot_read(error.path1().empty() ? folder : error.path1(), error.code().message());
  }
  if (files.empty()) {
    throw InputError(fmt::format("the folder {} holds no .sql files", folder.string()));
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

int Entry::line_of(std::size_t offset) const { return line + LineIndex(sql).line_of(offset) - 1; }

std::string Entry::location(std::optional<std::size_t> offset) const {
  return fmt::format("{}:{}", file, offset ? line_of(*offset) : line);
}

std::vector<Entry> read_script(std::string_view bytes, const std::string& file) {
  std::vector<Entry> entries = read_entries(bytes, file);
  make_names_unique(entries);
  return entries;
}

std::vector<fs::path> list_files(const std::vector<std::string>& inputs) {
  std::vector<fs::path> files;
  for (const std::string& input : inputs) {
    std::error_code reported_when_read;
    if (input != "-" && fs::is_directory(input, reported_when_read)) {
      std::ranges::move(sql_files_in(input), std::back_inserter(files));
    } else {
      files.emplace_back(input);
    }
  }
  return files;
}

std::string read_bytes(const fs::path& file) {
  const auto close = [](std::FILE* stream) { return stream == stdin ? 0 : std::fclose(stream); };
  const std::unique_ptr<std::FILE, decltype(close)> stream(file == "-" ? stdin : std::fopen(file.c_str(), "rbe"));
  std::string bytes;
  std::array<char, 1U << 16U> buffer{};
  while (stream && std::feof(stream.get()) == 0 && std::ferror(stream.get()) == 0) {
    bytes.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), stream.get()));
    if (bytes.size() > kMaxFileBytes) {
      cannot_read(file, fmt::format("it is past the limit of {} GiB", kMaxFileBytes >> 30U));
    }
  }
  if (!stream || std::ferror(stream.get()) != 0) {
    cannot_read(file, std::generic_category().message(errno));
  }
  return bytes;
}

std::vector<Entry> read_inputs(const std::vector<std::string>& inputs) {
  std::vector<Entry> entries;
  for (const fs::path& file : list_files(inputs)) {
    std::ranges::move(read_entries(read_bytes(file), display_name(file)), std::back_inserter(entries));
  }
  if (entries.empty()) {
    throw InputError(
        fmt::format("no SQL statements in {}", inputs.size() == 1 ? display_name(inputs[0]) : "the inputs"));
  }
  make_names_unique(entries);
  return entries;
}

}  // namespace pgwhet::workload
