#include "measure/rows/sample.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "sql/tree/build.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::measure {
namespace {

// SYSTEM skips whole pages, which makes it quick, but too coarse for a small sample.
constexpr double kFewestRowsForPages = 5000;

bool can_sample(const sql::TableScan& scan) {
  using Kind = db::Table::Kind;
  const Kind kind = scan.table->kind;
  return !scan.sample && (kind == Kind::Plain || kind == Kind::Partitioned || kind == Kind::MaterializedView);
}

// Those that can be sampled at every place where they are read.
std::set<const db::Table*> tables_to_sample(const sql::Query& statement) {
  std::set<const db::Table*> tables;
  std::set<const db::Table*> refused;
  for (const sql::Query* block : sql::all_blocks(statement)) {
    for (const sql::Relation* relation : sql::relations_of(*block)) {
      if (const auto* scan = relation->as<sql::TableScan>()) {
        (can_sample(*scan) ? tables : refused).insert(scan->table);
      }
    }
  }
  std::erase_if(tables, [&](const db::Table* table) { return refused.contains(table); });
  return tables;
}

double percent(const db::Table& table, double rows) { return 100 * rows / table.estimated_rows; }

// Three digits in plain decimals, which is how the server prints a real between 0.0001 and 100.
std::string percent_text(const db::Table& table, double rows) {
  return fmt::format("{:.3g}", std::max(percent(table, rows), 1e-4));
}

}  // namespace

// A table that only one side reads stays whole: a rewrite may have dropped a join on the strength of a foreign key.
Sampler::Sampler(const sql::Query& a, const sql::Query& b) : tables_(tables_to_sample(a)) {
  const std::set<const db::Table*> others = tables_to_sample(b);
  std::erase_if(tables_, [&](const db::Table* table) { return !others.contains(table); });
}

double Sampler::most_rows() const {
  double rows = 0;
  for (const db::Table* table : tables_) {
    rows = std::max(rows, table->estimated_rows);
  }
  return rows;
}

void Sampler::apply(sql::Query& statement, double rows, int seed, sql::Symbols& symbols) const {
  for (sql::Query* block : sql::all_blocks(statement)) {
    for (sql::Relation* relation : sql::relations_of(*block)) {
      auto* scan = relation->as<sql::TableScan>();
      if (scan == nullptr || !tables_.contains(scan->table) || scan->table->estimated_rows <= rows) {
        continue;
      }
      scan->sample = sql::TableSample{
          .method = rows < kFewestRowsForPages ? "bernoulli" : "system",
          .args = {sql::make_constant(symbols.type(sql::type_oid::kFloat4), percent_text(*scan->table, rows))},
          .seed = sql::make_constant(symbols.type(sql::type_oid::kFloat8), std::to_string(seed))};
    }
  }
}

std::vector<std::string> Sampler::describe(double rows) const {
  std::vector<std::string> sampled;
  for (const db::Table* table : tables_) {
    if (table->estimated_rows > rows) {
      sampled.push_back(fmt::format("{} ({}%)", table->name.name, percent_text(*table, rows)));
    }
  }
  std::ranges::sort(sampled);
  return sampled;
}

}  // namespace pgwhet::measure
