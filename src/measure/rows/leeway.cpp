#include "measure/rows/leeway.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <string_view>
#include <utility>

#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::measure {
namespace {

using sql::Expr;
using sql::Query;
namespace type_oid = sql::type_oid;

// Those that add up their input; min, percentile_disc and the like only pick from it.
constexpr std::array<std::string_view, 7> kSummingAggregates{"sum", "avg", "stddev", "var", "covar_", "corr", "regr_"};

// Where a value has been. Later members allow more.
enum class Origin : std::uint8_t { Exact, Representative, Float8Sum, Float4Sum };

bool is_float(const sql::Type& type) {
  return type.base->oid == type_oid::kFloat4 || type.base->oid == type_oid::kFloat8;
}

bool is_fractional(const sql::Type& type) { return is_float(type) || type.base->oid == type_oid::kNumeric; }

// Whether two equal values can print differently, numbers apart.
bool has_several_spellings(const Expr& expr) {
  const sql::Type& type = *expr.type->base;
  if (type.category == 'S') {
    return !type.is_builtin() || (expr.collation != nullptr && !expr.collation->deterministic) ||
           (type.oid == type_oid::kBpchar && type.typmod < 0);
  }
  return type.oid == type_oid::kInterval;
}

const sql::Function* aggregate_function(const Expr& expr) {
  if (const auto* aggregate = expr.as<sql::Aggregate>()) {
    return aggregate->call.function;
  }
  const auto* window = expr.as<sql::WindowCall>();
  return window != nullptr ? window->call.function : nullptr;
}

Origin made_by(const Expr& expr) {
  const sql::Function* function = aggregate_function(expr);
  if (function == nullptr || !function->is_builtin()) {
    return Origin::Exact;
  }
  if (is_float(*expr.type) &&
      std::ranges::any_of(kSummingAggregates, [&](auto prefix) { return function->name.starts_with(prefix); })) {
    return expr.type->oid == type_oid::kFloat4 ? Origin::Float4Sum : Origin::Float8Sum;
  }
  return function->name == "min" || function->name == "max" ? Origin::Representative : Origin::Exact;
}

class Tracer {
 public:
  explicit Tracer(const Query& statement) {
    for (const Query* block : sql::all_blocks(statement)) {
      for (const sql::Relation* relation : sql::relations_of(*block)) {
        relations_.emplace(relation->id, relation);
      }
      for (const sql::Cte& cte : block->ctes) {
        ctes_.emplace(cte.id, &*cte.query);
      }
    }
  }

  Origin of_result(const Query& block, const Expr& expr) {
    const auto is_this = [&](const Expr& key) { return sql::same(key, expr); };
    const bool merged = block.distinct || std::ranges::any_of(block.distinct_on, is_this);
    return std::max(of_value(block, expr), merged ? Origin::Representative : Origin::Exact);
  }

 private:
  Origin of_value(const Query& block, const Expr& expr) {
    // A condition or a count is exact, whatever it was computed from.
    if (!is_fractional(*expr.type) && !has_several_spellings(expr)) {
      return Origin::Exact;
    }
    Origin origin = made_by(expr);
    if (std::ranges::any_of(block.group_by, [&](const sql::GroupKey& key) { return sql::same(key.expr, expr); })) {
      origin = std::max(origin, Origin::Representative);
    }
    if (const auto* column = expr.as<sql::ColumnRef>()) {
      return std::max(origin, of_column(column->id));
    }
    if (const auto* subquery = expr.as<sql::Subquery>()) {
      return std::max(origin, of_output(*subquery->query, 0));
    }
    const auto* choice = expr.as<sql::Case>();
    for (std::size_t i = choice != nullptr && choice->has_operand ? 1 : 0; i < expr.args.size(); ++i) {
      origin = std::max(origin, of_value(block, expr.args[i]));
    }
    return origin;
  }

  Origin of_output(const Query& block, int index) {
    return index >= 0 && std::cmp_less(index, block.outputs.size())
               ? of_result(block, block.outputs[static_cast<std::size_t>(index)].expr)
               : Origin::Exact;
  }

  Origin of_column(sql::ColumnId id) {
    // The placeholder ends the walk around a recursive CTE.
    const auto [known, is_new] = columns_.emplace(id, Origin::Exact);
    if (const auto relation = relations_.find(id.relation); is_new && relation != relations_.end()) {
      known->second = of_source(*relation->second, id.index);
    }
    return known->second;
  }

  Origin of_source(const sql::Relation& relation, int index) {
    if (const auto* derived = relation.as<sql::DerivedTable>()) {
      return of_output(*derived->query, index);
    }
    if (const auto* scan = relation.as<sql::CteScan>(); scan != nullptr && ctes_.contains(scan->cte)) {
      return of_output(*ctes_.at(scan->cte), index);
    }
    Origin origin = Origin::Exact;
    if (const auto* operation = relation.as<sql::SetOperation>()) {
      if (!operation->all || operation->kind != sql::SetOperation::Kind::Union) {
        origin = Origin::Representative;
      }
      for (const Query& branch : operation->branches) {
        origin = std::max(origin, of_output(branch, index));
      }
    }
    return origin;
  }

  std::map<sql::RelationId, const sql::Relation*> relations_;
  std::map<sql::RelationId, const Query*> ctes_;
  std::map<sql::ColumnId, Origin> columns_;
};

}  // namespace

Leeway leeway_of(const Query& statement, const Expr& expr) {
  const Origin origin = Tracer(statement).of_result(statement, expr);
  if (origin == Origin::Representative && has_several_spellings(expr)) {
    return Leeway::Spelling;
  }
  if (origin == Origin::Exact || !is_fractional(*expr.type)) {
    return Leeway::None;
  }
  if (origin == Origin::Representative) {
    return expr.type->typmod < 0 ? Leeway::Scale : Leeway::None;
  }
  return origin == Origin::Float4Sum ? Leeway::Float4 : Leeway::Float8;
}

}  // namespace pgwhet::measure
