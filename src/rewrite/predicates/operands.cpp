#include "rewrite/predicates/operands.hpp"

#include <algorithm>
#include <charconv>
#include <string>
#include <utility>

#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite::predicates {

using namespace sql;

namespace {

constexpr double kFewRows = 1000;
constexpr std::int64_t kExactInFloat = 1'000'000'000'000'000;

bool is_repeatable(const Expr& value, const Facts& facts) {
  return !contains(value, [&](const Expr& part) {
    return part.is<Subquery>() && facts.is_repeatable(*part.as<Subquery>()->query) != Constraints();
  });
}

// The stored column behind it, by the first definition of each derived one. Null if it is computed.
const ColumnRef* source_column(const Expr& expr, const Facts& facts) {
  const auto* column = unlabelled(expr).as<ColumnRef>();
  if (column == nullptr || column->id.index < 0) {
    return nullptr;
  }
  const std::vector<Facts::Definition> sources = facts.definitions(column->id);
  return sources.empty() ? column : source_column(sources.front().expr(), facts);
}

Expr& under_implicit_casts(Expr& expr) {
  return &without_implicit_casts(expr) == &expr ? expr : under_implicit_casts(expr.args.front());
}

}  // namespace

bool has_type(const Expr& expr, std::initializer_list<db::Oid> types) {
  return std::ranges::find(types, expr.type->base->oid) != types.end();
}

bool is_integer(const Expr& expr) { return has_type(expr, {type_oid::kInt2, type_oid::kInt4, type_oid::kInt8}); }
bool is_string(const Expr& expr) { return has_type(expr, {type_oid::kText, type_oid::kVarchar}); }

bool compares_by_bytes(const Expr& test) {
  return test.input_collation == nullptr || test.input_collation->deterministic;
}

bool calls(const Expr& expr, std::initializer_list<std::string_view> names) {
  const Symbol* symbol = nullptr;
  if (const auto* call = expr.as<Call>(); call != nullptr && call->argument_names.empty()) {
    symbol = call->function;
  } else if (const auto* operation = expr.as<Operation>();
             operation != nullptr && operation->form == Operation::Form::Plain) {
    symbol = operation->op;
  }
  return symbol != nullptr && std::ranges::find(names, symbol->name) != names.end() && symbol->is_builtin();
}

const Expr& unlabelled(const Expr& expr) {
  const Expr* outer = &expr;
  while (outer->is<Cast>() && outer->as<Cast>()->method == Cast::Method::Relabel) {
    const Expr& inner = outer->args.front();
    if (inner.type->base->oid != outer->type->oid && (!is_string(inner) || !is_string(*outer))) {
      break;
    }
    outer = &inner;
  }
  return *outer;
}

std::optional<std::string_view> text_of(const Expr& expr) {
  const auto* constant = unlabelled(expr).as<Constant>();
  return constant != nullptr && constant->value ? std::optional<std::string_view>(*constant->value) : std::nullopt;
}

std::optional<std::int64_t> integer_of(const Expr& expr) {
  if (!is_integer(expr) && !has_type(expr, {type_oid::kNumeric, type_oid::kFloat8})) {
    return std::nullopt;
  }
  if (const auto* cast = expr.as<Cast>()) {
    const bool keeps_value = cast->function != nullptr && cast->function->is_builtin() && expr.type->typmod < 0;
    return keeps_value ? integer_of(expr.args.front()) : std::nullopt;
  }
  const std::string_view text = text_of(expr).value_or("");
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  const bool whole = error == std::errc() && (end == text.end() || *end == '.') &&
                     std::string_view(end, text.end()).find_first_not_of(".0") == std::string_view::npos;
  return whole && value > -kExactInFloat && value < kExactInFloat ? std::optional(value) : std::nullopt;
}

bool is_given(const Expr& expr) {
  return expr.is<Cast>() ? is_given(expr.args.front()) : expr.is<Constant>() || expr.is<Parameter>();
}

bool is_fixed(const Expr& expr) {
  return !contains(expr, [](const Expr& part) {
    return part.is<ColumnRef>() || part.is<Subquery>() || part.is<CaseOperand>() || part.is<SubqueryOutput>();
  });
}

Expr typed(Expr expr) {
  Expr& leaf = under_implicit_casts(expr);
  if (auto* constant = leaf.as<Constant>(); constant != nullptr && constant->cast == CastSpelling::None) {
    if (!constant->value || constant->literal.ends_with('\'') || constant->literal.ends_with('$')) {
      constant->cast = CastSpelling::DoubleColon;
    }
  } else if (auto* parameter = leaf.as<Parameter>(); parameter != nullptr && parameter->cast == CastSpelling::None) {
    parameter->cast = CastSpelling::DoubleColon;
  }
  return standing_alone(std::move(expr));
}

bool may_fail_on_rows(const Expr& expr, const Facts& facts) {
  if (expr.is<ColumnRef>() || expr.is<Subquery>()) {
    return facts.may_fail(expr);
  }
  return !is_fixed(expr) && (is_fallible(expr) || std::ranges::any_of(expr.args, [&](const Expr& arg) {
                               return may_fail_on_rows(arg, facts);
                             }));
}

bool is_worth_filtering(const Expr& column, const Facts& facts) {
  const ColumnRef* source = source_column(column, facts);
  const db::Table* table = source != nullptr ? table_of(facts.relation(source->id.relation)) : nullptr;
  return table != nullptr && (table->estimated_rows <= 0 || table->estimated_rows >= kFewRows);
}

bool is_indexed(const Expr& column, const Facts& facts, std::string_view method) {
  if (!is_worth_filtering(column, facts)) {
    return false;
  }
  const ColumnId id = source_column(column, facts)->id;
  const TableScan& scan = *facts.relation(id.relation).as<TableScan>();
  const db::Table& table = *scan.table;
  return table.kind == db::Table::Kind::View || table.kind == db::Table::Kind::Partitioned || table.has_children ||
         std::ranges::any_of(table.indexes, [&](const db::Index& index) {
           return (method.empty() || index.method == method) &&
                  std::ranges::count(index.columns, scan.column_names.at(id.index)) > 0;
         });
}

bool can_search(const Expr& column, const Expr& value, const Facts& facts) {
  if (!is_worth_filtering(column, facts) || has_aggregate_or_window(value)) {
    return false;
  }
  return is_fixed(value) ||
         (is_indexed(column, facts, "") && reads_none(value, {unlabelled(column).as<ColumnRef>()->id.relation}) &&
          !may_fail_on_rows(value, facts) && is_repeatable(value, facts));
}

std::optional<Expr> make_list(Subject& subject, const Expr& operand, std::vector<Expr> values, bool negated) {
  // The server works out the casts for one value of each type, and the rest follow those.
  std::vector<Expr> arguments{operand};
  const auto position_of = [&](const Expr& value) {
    return std::ranges::find(arguments.begin() + 1, arguments.end(), value.type, &Expr::type) - arguments.begin();
  };
  std::string pattern = negated ? "{0} NOT IN (" : "{0} IN (";
  for (const Expr& value : values) {
    if (std::cmp_equal(position_of(value), arguments.size())) {
      pattern += "{" + std::to_string(arguments.size()) + "}, ";
      arguments.push_back(value);
    }
  }
  if (values.size() < 2) {
    return values.empty() ? std::nullopt : subject.compose(negated ? "{0} <> {1}" : "{0} = {1}", arguments);
  }
  std::optional<Expr> list = subject.compose(pattern + "{1})", arguments);
  if (!list || !list->is<Operation>() || !without_implicit_casts(list->args.back()).is<ArrayOf>()) {
    return std::nullopt;
  }
  std::vector<Expr>& items = under_implicit_casts(list->args.back()).args;
  const std::vector<Expr> models = std::exchange(items, {});
  for (Expr& value : values) {
    items.push_back(models.at(position_of(value) - 1));
    under_implicit_casts(items.back()) = std::move(value);
  }
  return list;
}

}  // namespace pgwhet::rewrite::predicates
