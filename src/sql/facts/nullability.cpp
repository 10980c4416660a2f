// Which values are never NULL.

#include <algorithm>

#include "sql/facts/expressions.hpp"
#include "sql/facts/facts.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/compare.hpp"

namespace pgwhet::sql {
namespace {

// Strictness is not enough: `->` and array_length() give NULL for operands that are not.
bool is_null_only_from_null(const Expr& expr) {
  const auto stays_in = [&](char category) {
    return expr.type->category == category &&
           std::ranges::all_of(expr.args, [&](const Expr& arg) { return arg.type->category == category; });
  };
  if (const auto* operation = expr.as<Operation>()) {
    const Operator& op = *operation->op;
    return operation->form == Operation::Form::Plain &&
           (op.comparison != Comparison::None || (op.is_builtin() && (stays_in('N') || stays_in('S'))));
  }
  if (const auto* cast = expr.as<Cast>()) {
    return cast->method == Cast::Method::Relabel || cast->method == Cast::Method::Domain ||
           (cast->function != nullptr && cast->function->is_builtin() && (stays_in('N') || stays_in('S')));
  }
  if (const auto* call = expr.as<Call>()) {
    return call->function->is_builtin() && (call->function->name == "lower" || call->function->name == "upper") &&
           stays_in('S');
  }
  return expr.is<Logic>() || expr.is<Collate>();
}

bool is_never_null(const Expr& expr) {
  if (const Call* call = call_of(expr); call != nullptr && !expr.is<Call>()) {
    const std::string& name = call->function->name;
    return call->function->is_builtin() &&
           (name == "count" || name == "row_number" || name == "rank" || name == "dense_rank");
  }
  if (const auto* constant = expr.as<Constant>()) {
    return constant->value.has_value();
  }
  const auto* subquery = expr.as<Subquery>();
  const auto* operation = expr.as<Operation>();
  return expr.is<Test>() || expr.is<Grouping>() || (subquery != nullptr && subquery->kind == Subquery::Kind::Exists) ||
         (operation != nullptr && operation->form == Operation::Form::IsDistinct);
}

}  // namespace

Proof Facts::not_null(const Expr& expr, const std::vector<const Expr*>& holding) const {
  const ExprTest is_it = [&](const Expr& part) { return same(part, expr); };
  if (is_never_null(expr) ||
      std::ranges::any_of(holding, [&](const Expr* condition) { return rejects_null(*condition, is_it); })) {
    return Constraints{};
  }
  const auto* column = expr.as<ColumnRef>();
  if (column == nullptr) {
    return computed_not_null(expr, holding);
  }
  // Grouping sets blank columns out, and a reference does not say whether it is from above or below them.
  const Place& place = places_.at(column->id.relation);
  return place.null_extended || !place.block->grouping_sets.empty() ? std::nullopt : stored_not_null(column->id);
}

Proof Facts::computed_not_null(const Expr& expr, const std::vector<const Expr*>& holding) const {
  Constraints constraints;
  const auto shown = [&](const Expr& arg) { return rely_on(not_null(arg, holding), constraints); };
  const bool holds = expr.is<Choice>() ? std::ranges::any_of(expr.args, shown)
                                       : is_null_only_from_null(expr) && std::ranges::all_of(expr.args, shown);
  return holds ? Proof(constraints) : std::nullopt;
}

Proof Facts::stored_not_null(ColumnId column) const {
  if (column.index < 0) {
    return std::nullopt;
  }
  if (const auto* scan = relation(column.relation).as<TableScan>()) {
    const db::Table& table = *scan->table;
    const std::string& name = scan->column_names.at(column.index);
    const auto& declared = table.has_children && !scan->only ? table.not_null_with_children : table.not_null;
    if (std::ranges::find(declared, name) == declared.end()) {
      return std::nullopt;
    }
    return Constraints{describe_not_null(table, name)};
  }
  if (const auto known = not_null_cache_.find(column); known != not_null_cache_.end()) {
    return known->second;
  }
  const std::vector<Definition> sources = definitions(column);
  Constraints constraints;
  // A branch is converted to the type of its set operation, by a cast that the tree does not show.
  const Type& type = *relation(column.relation).columns.at(column.index).type;
  const bool holds = !sources.empty() && std::ranges::all_of(sources, [&](const Definition& source) {
    const Type& own = *source.expr().type;
    return (own.oid == type.oid || (own.base->is_builtin() && type.base->is_builtin())) &&
           rely_on(output_not_null(*source.block, source.output), constraints);
  });
  return not_null_cache_[column] = holds ? Proof(constraints) : std::nullopt;
}

Proof Facts::output_not_null(const Query& block, int output) const {
  const Expr& expr = block.outputs.at(output).expr;
  // Grouping sets blank whole expressions out, and a shorter set-returning output is padded with NULLs.
  if (returns_set(expr) || (!block.grouping_sets.empty() && !(expr.is<Aggregate>() && is_never_null(expr)))) {
    return std::nullopt;
  }
  // With no GROUP BY, an aggregate gives a row even where WHERE is false.
  const bool filtered = !block.group_by.empty() || !is_aggregated(block);
  return not_null(expr, filtered ? row_conditions(block) : std::vector<const Expr*>());
}

}  // namespace pgwhet::sql
