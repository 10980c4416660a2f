#include "tune/constraints.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "sql/facts/expressions.hpp"
#include "sql/facts/facts.hpp"
#include "sql/statement_error.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::tune {
namespace {

using namespace sql;

// A negative n_distinct is a share of the rows.
constexpr const char* kStatistics = R"(
  SELECT attname, null_frac = 0, n_distinct <= null_frac - 0.9999 AND null_frac < 1
  FROM pg_stats WHERE schemaname = $1 AND tablename = $2)";

struct StoredColumn {
  const db::Table* table = nullptr;
  std::string name;
  auto operator<=>(const StoredColumn&) const = default;
};

// Only where a constraint would hold for all that a scan gives, and the role can see that it does.
std::optional<StoredColumn> stored_column(const Expr& expr, const Facts& facts) {
  const auto* column = expr.as<ColumnRef>();
  const auto* scan =
      column != nullptr && column->id.index >= 0 ? facts.relation(column->id.relation).as<TableScan>() : nullptr;
  if (scan == nullptr || scan->table->kind != db::Table::Kind::Plain || scan->table->has_children ||
      scan->table->row_security) {
    return std::nullopt;
  }
  return StoredColumn{scan->table, scan->column_names[column->id.index]};
}

bool is_declared_unique(const StoredColumn& column) {
  return std::ranges::count(column.table->keys, std::vector{column.name}, &db::UniqueKey::columns) > 0;
}

// Whether a foreign key can be declared between its operands, in either direction.
bool can_refer(const Expr& equality) {
  const auto type_of = [](const Expr& operand) {
    const db::Oid type = without_implicit_casts(operand).type->base->oid;
    if (type == type_oid::kInt2 || type == type_oid::kInt4) {
      return type_oid::kInt8;
    }
    return type == type_oid::kVarchar ? type_oid::kText : type;
  };
  return type_of(equality.args.front()) == type_of(equality.args.back());
}

class Guesser {
 public:
  Guesser(db::Session& target, const Query& statement) : facts_(statement) {
    for_each_expr(statement, [&](const Expr& expr) { note(expr); });
    for (const auto& [table, columns] : used_) {
      guess_from_statistics(target, *table, columns);
    }
    for (const auto& [child, parent] : equated_) {
      guess_reference(child, parent);
    }
  }

  std::vector<Constraint> take() { return std::move(constraints_); }

 private:
  void note(const Expr& expr) {
    if (const std::optional<StoredColumn> column = stored_column(expr, facts_)) {
      used_[column->table].insert(column->name);
    } else if (is_equality(expr)) {
      const auto left = stored_column(without_implicit_casts(expr.args.front()), facts_);
      const auto right = stored_column(without_implicit_casts(expr.args.back()), facts_);
      if (left && right && *left != *right && can_refer(expr)) {
        equated_.insert({{*left, *right}, {*right, *left}});
      }
    }
  }

  void guess_from_statistics(db::Session& target, const db::Table& table, const std::set<std::string>& columns) {
    const db::Rows rows = target.read_catalog(kStatistics, {table.name.schema, table.name.name});
    for (int row = 0; row < rows.size(); ++row) {
      const StoredColumn column{&table, rows.string(row, 0)};
      if (!columns.contains(column.name)) {
        continue;
      }
      if (rows.text(row, 1) == "t" && std::ranges::count(table.not_null, column.name) == 0) {
        constraints_.push_back({&table, Constraint::NotNull{column.name}});
      }
      if (rows.text(row, 2) == "t" && !is_declared_unique(column)) {
        constraints_.push_back({&table, db::UniqueKey{.name = "(" + column.name + ")", .columns = {column.name}}});
      }
    }
  }

  void guess_reference(const StoredColumn& child, const StoredColumn& parent) {
    const bool declared = std::ranges::any_of(child.table->foreign_keys, [&](const db::ForeignKey& key) {
      return key.parent == parent.table->name && key.columns == std::vector{child.name};
    });
    if (!declared && is_declared_unique(parent)) {
      constraints_.push_back({child.table,
                              db::ForeignKey{.name = "(" + child.name + ") to " + parent.table->name.name,
                                             .columns = {child.name},
                                             .parent = parent.table->name,
                                             .parent_columns = {parent.name}},
                              parent.table});
    }
  }

  Facts facts_;
  std::map<const db::Table*, std::set<std::string>> used_;
  std::set<std::pair<StoredColumn, StoredColumn>> equated_;
  std::vector<Constraint> constraints_;
};

Probe look_for(const std::string& text, Binder& binder, measure::Runner& runner) {
  std::optional<Statement> violation;
  try {
    violation = binder.bind(text);
  } catch (const StatementError&) {
    return Probe::Unknown;
  }
  for (int attempts = 1;; ++attempts) {
    bool broken = false;
    const measure::Timed run =
        runner.run_once({.sql = violation->sql}, runner.time_left() / 2, [&](const db::Rows&) { broken = true; });
    switch (run.outcome) {
      case measure::Outcome::Finished:
        return broken ? Probe::Broken : Probe::Holds;
      case measure::Outcome::TimedOut:
        return run.hit_timeout ? Probe::Unknown : Probe::OutOfTime;
      case measure::Outcome::Failed:
        return Probe::Unknown;
      case measure::Outcome::NoVerdict:
        if (!runner.pause_before_retry(attempts)) {
          return Probe::NoVerdict;
        }
    }
  }
}

}  // namespace

std::vector<Constraint> likely_constraints(db::Session& target, const Query& statement) {
  return Guesser(target, statement).take();
}

std::vector<Constraint> foreign_keys_in(const Statement& statement) {
  std::set<const db::Table*> tables;
  for (const Query* block : statement.tree ? all_blocks(*statement.tree) : std::vector<const Query*>()) {
    for (const Relation* relation : relations_of(*block)) {
      if (const auto* scan = relation->as<TableScan>()) {
        tables.insert(scan->table);
      }
    }
  }
  std::vector<Constraint> keys;
  for (const db::Table* table : tables) {
    for (const db::ForeignKey& key : table->foreign_keys) {
      if (const auto parent = std::ranges::find(tables, key.parent, &db::Table::name); parent != tables.end()) {
        keys.push_back({table, key, *parent});
      }
    }
  }
  return keys;
}

std::vector<Constraint> relied_on(const measure::Candidate& candidate, std::vector<Constraint> constraints) {
  std::set<std::string> named;
  for (const measure::Step& step : candidate.steps) {
    named.insert(step.relies_on.begin(), step.relies_on.end());
  }
  std::erase_if(constraints, [&](const Constraint& constraint) { return !named.contains(constraint.description()); });
  return constraints;
}

Probe Prober::probe(const Constraint& constraint, measure::Runner& runner) {
  const std::string violation = constraint.violation(binder_->symbols());
  if (const auto known = answers_.find(violation); known != answers_.end()) {
    return known->second;
  }
  const Probe answer = look_for(violation, *binder_, runner);
  if (answer != Probe::OutOfTime && answer != Probe::NoVerdict) {
    answers_.emplace(violation, answer);
  }
  return answer;
}

bool Prober::has_failed(const Constraint& constraint) const {
  const auto known = answers_.find(constraint.violation(binder_->symbols()));
  return known != answers_.end() && known->second != Probe::Holds;
}

}  // namespace pgwhet::tune
