#include "pairs.hpp"

#include <nlohmann/json.hpp>
#include <sstream>

#include "workload/workload.hpp"

namespace pgwhet::bench {
namespace {

namespace fs = std::filesystem;

std::vector<Pair> read_tpcds(const fs::path& folder) {
  const std::string schema = workload::read_bytes(folder / "schema.sql");
  std::vector<Pair> pairs;
  for (const fs::path& file : workload::list_files({folder / "rewrites"})) {
    pairs.push_back({.name = file.stem(),
                     .schema = schema,
                     .a = workload::read_inputs({folder / "queries" / file.filename()}).front().sql,
                     .b = workload::read_inputs({file}).front().sql,
                     .label = Label::Equivalent});
  }
  return pairs;
}

Label label_named(const std::string& name) {
  if (name == "equivalent") {
    return Label::Equivalent;
  }
  return name == "different" ? Label::Different : Label::Unknown;
}

}  // namespace

std::vector<Pair> read_pairs(const fs::path& data, const std::string& set) {
  if (set == "tpcds") {
    return read_tpcds(data / "benchmarks/tpcds");
  }
  std::vector<Pair> pairs;
  std::istringstream lines(workload::read_bytes(data / "equivalence" / (set + ".jsonl")));
  for (std::string line; std::getline(lines, line);) {
    const auto fields = nlohmann::json::parse(line);
    const auto text = [&](const char* name) { return fields.at(name).get<std::string>(); };
    pairs.push_back({.name = text("name"),
                     .schema = text("schema"),
                     .a = text("a"),
                     .b = text("b"),
                     .label = label_named(text("expect")),
                     .values_only = !set.starts_with("traps"),  // The public sets' labels are about values alone.
                     .one_sided_error = fields.contains("one_sided_error")});
  }
  return pairs;
}

}  // namespace pgwhet::bench
