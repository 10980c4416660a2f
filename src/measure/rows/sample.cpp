#include "measure/rows/sample.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <set>
#include <utility>

#include "measure/rows/probe.hpp"
#include "sql/facts/facts.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::measure {
namespace {

using sql::Expr;
using sql::type_oid::kInt8;

constexpr db::Oid kTidType = 27;

bool reads_out_of_sight(const sql::Query& statement) {
  bool found = std::ranges::any_of(scans_in(statement), [](const sql::Relation* scan) { return sql::is_view(*scan); });
  sql::for_each_expr(statement, [&](const Expr& expr) {
    const sql::Function* function = sql::function_of(expr);
    found =
        found || (function != nullptr && !function->is_builtin() && function->volatility != sql::Volatility::Immutable);
  });
  return found;
}

// A partition's rows can be read under two names.
bool may_share_rows(const sql::Query& a, const sql::Query& b) {
  const auto tables_in = [](const sql::Query& statement) {
    std::set<const db::Table*> tables;
    for (const sql::Relation* scan : scans_in(statement)) {
      tables.insert(scan->as<sql::TableScan>()->table);
    }
    return tables;
  };
  const auto has_parts = [](const db::Table* table) {
    return table->has_children || table->kind == db::Table::Kind::Partitioned;
  };
  const std::set<const db::Table*> first = tables_in(a);
  const std::set<const db::Table*> second = tables_in(b);
  return first != second && (std::ranges::any_of(first, has_parts) || std::ranges::any_of(second, has_parts));
}

// Adds a condition for each scan of a sampled table. Unlike a subquery in its place, that leaves the table its indexes,
// its keys and its row type.
class Cutter {
 public:
  Cutter(const SampleKeys& keys, sql::Symbols& symbols, double share, int seed)
      : keys_(&keys), symbols_(&symbols), threshold_(std::llround(std::ldexp(1 - 2 * share, 63))), seed_(seed) {}

  // `conditions` are the nearest that can drop one of the item's rows without dropping another table's.
  void cut(sql::FromItem& item, std::vector<Expr>& conditions) const {
    if (sql::Join* join = item.join()) {
      cut(*join->left, join->kind == sql::Join::Kind::Right ? join->on : conditions);
      cut(*join->right, join->kind == sql::Join::Kind::Left ? join->on : conditions);
      return;
    }
    const auto* scan = item.relation()->as<sql::TableScan>();
    if (const auto key = keys_->find(scan == nullptr ? nullptr : scan->table); key != keys_->end()) {
      conditions.insert(conditions.begin(), keeps(*item.relation(), key->second));
    }
  }

 private:
  [[nodiscard]] Expr keeps(const sql::Relation& relation, int column) const {
    Expr by_place = is_chosen(Expr(sql::ColumnRef{.id = {relation.id, kRowPlace}}, symbols_->type(kTidType)));
    if (column == kRowPlace) {
      return by_place;
    }
    const sql::TableScan& scan = *relation.as<sql::TableScan>();
    const Expr key = sql::column_of(relation, column);
    if (std::ranges::count(scan.table->not_null, scan.column_names.at(column)) > 0) {
      return is_chosen(key);
    }
    // NULL joins with nothing and has the hash 0, but it is what many wrong rewrites trip over.
    Expr null_row =
        sql::make_logic(sql::Logic::And, {sql::make_test(*symbols_, sql::Test::IsNull, key), std::move(by_place)});
    return sql::make_logic(sql::Logic::Or, {is_chosen(key), std::move(null_row)});
  }

  [[nodiscard]] Expr is_chosen(Expr value) const {
    return {sql::Operation{.op = symbols_->builtin_operator(">", kInt8, kInt8)},
            symbols_->type(sql::type_oid::kBool),
            {hash_of(std::move(value), *symbols_, seed_),
             sql::make_constant(symbols_->type(kInt8), std::to_string(threshold_))}};
  }

  const SampleKeys* keys_;
  sql::Symbols* symbols_;
  long long threshold_;  // Hashes are spread over all bigints.
  int seed_;
};

}  // namespace

Sampler::Sampler(const sql::Query& a, const sql::Query& b)
    : keys_(choose_sample_keys(a, b)),
      faithful_(!reads_out_of_sight(a) && !reads_out_of_sight(b) && !may_share_rows(a, b)) {}

double Sampler::most_rows() const {
  double rows = 0;
  for (const auto& [table, column] : keys_) {
    rows = std::max(rows, table->estimated_rows);
  }
  return rows;
}

std::optional<Candidate> Sampler::apply(sql::Binder& binder, sql::Query statement, double rows, int seed) const {
  constexpr double kMargin = 1e-12;  // Keeps the threshold inside a bigint.
  const Cutter cutter(keys_, binder.symbols(), std::clamp(rows / std::max(most_rows(), 1.0), kMargin, 1 - kMargin),
                      seed);
  for (sql::Query* block : sql::all_blocks(statement)) {
    for (sql::FromItem& item : block->from) {
      cutter.cut(item, block->where);
    }
  }
  std::optional<sql::Statement> printed = binder.render(statement);
  if (!printed) {
    return std::nullopt;
  }
  return Candidate{.statement = std::make_shared<const sql::Statement>(std::move(*printed))};
}

std::vector<std::string> Sampler::describe(double rows) const {
  std::vector<std::string> sampled;
  for (const auto& [table, column] : keys_) {
    sampled.push_back(fmt::format("{} ({:.3g}%)", table->name.name, 100 * rows / most_rows()));
  }
  std::ranges::sort(sampled);
  return sampled;
}

}  // namespace pgwhet::measure
