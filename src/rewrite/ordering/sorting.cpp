#include "rewrite/ordering/sorting.hpp"

#include <algorithm>
#include <charconv>
#include <limits>
#include <utility>

#include "rewrite/inspect.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite::ordering {

using namespace sql;

namespace {

constexpr double kFewRows = 1000;

bool is_repeatable_count(const Expr& count) {
  const auto* constant = without_implicit_casts(count).as<Constant>();
  return (constant == nullptr || constant->value) && integer_literal(count).value_or(0) >= 0 && !has_subquery(count) &&
         free_relations(count).empty();
}

bool widens(const Expr& cast) {
  const Expr& from = cast.args.front();
  const db::Oid source = from.type->oid;
  const db::Oid target = cast.type->oid;
  if (cast.type->typmod >= 0 || cast.collation != from.collation) {
    return false;
  }
  return (is_integer(from) && (target == type_oid::kInt8 || target == type_oid::kNumeric)) ||
         (source == type_oid::kInt2 && target == type_oid::kInt4) ||
         (source == type_oid::kFloat4 && target == type_oid::kFloat8) ||
         (source == type_oid::kDate && target == type_oid::kTimestamp) ||
         (source == type_oid::kVarchar && target == type_oid::kText);
}

const Expr* pinned_by(const Expr& condition, RelationId relation) {
  for (int side = 0; side < 2 && is_equality(condition); ++side) {
    const Expr* operand = groupable_operand(condition, side);
    if (operand != nullptr && operand->is<ColumnRef>() && id_of(*operand).relation == relation &&
        reads_none(condition.args[1 - side], {relation})) {
      return operand;
    }
  }
  const bool tests = condition.is(Test::IsNull) || condition.is(Test::IsTrue) || condition.is(Test::IsFalse) ||
                     condition.is(Logic::Not);
  const Expr& tested = tests ? condition.args.front() : condition;
  return tested.is<ColumnRef>() && id_of(tested).relation == relation && !is_null_tested_by_field(*tested.type)
             ? &tested
             : nullptr;
}

// Whether one of the columns is under something that may spare its evaluation.
bool guards_any(const Query& block, RelationId relation, const std::set<int>& columns) {
  bool found = false;
  const auto note = [&](const Expr& part) {
    found = found || (part.is<ColumnRef>() && id_of(part).relation == relation && columns.contains(id_of(part).index));
  };
  for_each_expr(block, [&](const Expr& part) {
    if (!found && (part.is<Case>() || part.is<Choice>() || part.is<Logic>() || part.is<Subquery>() ||
                   (part.is<Aggregate>() && part.as<Aggregate>()->filter))) {
      for_each_expr(part, note);
    }
  });
  return found;
}

int column_named(const TableScan& scan, const std::string& name) {
  return static_cast<int>(std::ranges::find(scan.column_names, name) - scan.column_names.begin());
}

}  // namespace

std::vector<Match> match_each_block(Subject& subject, std::optional<Match> (*match)(Subject&, Query&)) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    if (std::optional<Match> found = match(subject, *block)) {
      matches.push_back(std::move(*found));
    }
  }
  return matches;
}

bool is_integer(const Expr& value) {
  const db::Oid type = value.type->oid;
  return type == type_oid::kInt2 || type == type_oid::kInt4 || type == type_oid::kInt8;
}

std::optional<std::int64_t> integer_literal(const Expr& value) {
  const Expr& written = without_widening(value);
  const auto* constant = written.as<Constant>();
  if (constant == nullptr || !constant->value || !is_integer(written)) {
    return std::nullopt;
  }
  const std::string& text = *constant->value;
  std::int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

bool is_top_n(const Query& block) {
  return block.limit && !block.order_by.empty() && block.windows.empty() && block.grouping_sets.empty() &&
         is_repeatable_count(*block.limit) && (!block.offset || is_repeatable_count(*block.offset)) &&
         !has_set_returning_output(block);
}

bool keeps_each_row(const Query& block) {
  return !block.distinct && block.distinct_on.empty() && block.group_by.empty() && set_operation_of(block) == nullptr &&
         !is_aggregated(block);
}

std::optional<Expr> rows_needed(Subject& subject, const Query& block) {
  const std::optional<std::int64_t> offset = block.offset ? integer_literal(*block.offset) : 0;
  if (offset == 0) {
    return block.limit;
  }
  if (const std::optional<std::int64_t> limit = integer_literal(block.limit.value()); limit && offset) {
    return make_bigint(subject.symbols, *limit + std::min(*offset, std::numeric_limits<std::int64_t>::max() - *limit));
  }
  return subject.compose("{0} + least(coalesce({1}, 0), 9223372036854775807 - {0})",
                         {with_types_spelled(block.limit.value()), with_types_spelled(block.offset.value())});
}

Expr with_types_spelled(Expr value) {
  if (auto* array = value.as<ArrayOf>()) {
    const bool evident = std::ranges::all_of(value.args, [](const Expr& element) {
      return element.is<Constant>() && (element.type->oid == type_oid::kInt4 || element.type->oid == type_oid::kText);
    });
    *array = {.from_list = false, .cast = evident ? array->cast : CastSpelling::DoubleColon};
  } else if (auto* parameter = value.as<Parameter>()) {
    parameter->cast = CastSpelling::DoubleColon;
  } else if (auto* constant = value.as<Constant>(); constant != nullptr && !is_integer(value)) {
    constant->cast = CastSpelling::DoubleColon;
  } else if (auto* cast = value.as<Cast>()) {
    cast->spelling = CastSpelling::DoubleColon;
    value.args.front() = with_types_spelled(std::move(value.args.front()));
  }
  return value;
}

const Expr* bare_column(const Expr& value) {
  if (const auto* cast = value.as<Cast>()) {
    // A type such as citext has the bytes of text, but an order of its own.
    const Type& from = *value.args.front().type->base;
    return cast->method == Cast::Method::Relabel && cast->spelling == CastSpelling::None &&
                   (from.is_builtin() || from.oid == value.type->oid)
               ? bare_column(value.args.front())
               : nullptr;
  }
  return value.is<ColumnRef>() && id_of(value).index >= 0 ? &value : nullptr;
}

ColumnId id_of(const Expr& column) { return column.as<ColumnRef>()->id; }

const Expr& without_widening(const Expr& value) {
  const Expr* inner = &value;
  while (inner->is<Cast>() && widens(*inner)) {
    inner = &inner->args.front();
  }
  return *inner;
}

bool has_default_order(const SortKey& key) {
  return key.op->comparison == (key.descending ? Comparison::Greater : Comparison::Less);
}

std::optional<SortKey> sorted_like(Subject& subject, const SortKey& key, const Expr& value) {
  std::optional<SortKey> sorted =
      has_default_order(key) ? subject.compose.sort_key(value, key.descending ? "DESC" : "") : std::nullopt;
  if (sorted) {
    sorted->nulls_first = key.nulls_first;
  }
  return sorted;
}

void add_sort_key(std::vector<SortKey>& order, SortKey key) {
  const auto repeats = [&](const SortKey& earlier) {
    return has_default_order(earlier) && has_default_order(key) && same(*earlier.expr, *key.expr);
  };
  if (!without_implicit_casts(*key.expr).is<Constant>() && std::ranges::none_of(order, repeats)) {
    key.by_position = false;
    order.push_back(std::move(key));
  }
}

bool sorts_only(const Facts& facts, const std::vector<SortKey>& order, RelationId relation) {
  return std::ranges::all_of(order, [&](const SortKey& key) {
    return !has_subquery(*key.expr) && !has_aggregate_or_window(*key.expr) &&
           free_relations(*key.expr) == std::set{relation} && !facts.may_fail(*key.expr);
  });
}

bool calls_builtin(const Expr& value, std::string_view name) {
  const Call* call = call_of(value);
  return call != nullptr && call->function->is_builtin() && call->function->name == name;
}

std::optional<Extremes> extremes_of(const Query& block) {
  Extremes found;
  const auto is_other_aggregate = [&](const Expr& part) {
    const auto* aggregate = part.as<Aggregate>();
    if (aggregate == nullptr) {
      return part.is<Grouping>();
    }
    const bool greatest = calls_builtin(part, "max");
    const Expr* column = greatest || calls_builtin(part, "min") ? bare_column(part.args.front()) : nullptr;
    if (column == nullptr || aggregate->filter || !aggregate->order_by.empty() ||
        is_null_tested_by_field(*column->type) || (found.column != nullptr && !same(*found.column, *column))) {
      return true;
    }
    found.column = column;
    (greatest ? found.greatest : found.least) = true;
    return false;
  };
  bool others = false;
  for_each_clause(block, [&](const Expr& clause) { others = others || contains(clause, is_other_aggregate); });
  return others || found.column == nullptr ? std::nullopt : std::optional(found);
}

std::set<int> pinned_columns(RelationId relation, const std::vector<Expr>& conditions) {
  std::set<int> pinned;
  for (const Expr& condition : conditions) {
    if (const Expr* column = pinned_by(condition, relation)) {
      pinned.insert(id_of(*column).index);
    }
  }
  return pinned;
}

std::optional<std::vector<int>> index_order(const Relation& relation, const std::set<int>& pinned,
                                            const std::set<int>& keys, std::optional<int> next) {
  const auto* scan = relation.as<TableScan>();
  if (scan == nullptr || scan->sample) {
    return std::nullopt;
  }
  for (const db::Index& index : scan->table->indexes) {
    std::vector<int> order;
    for (std::size_t i = 0; index.method == "btree" && i < index.columns.size(); ++i) {
      const int column = column_named(*scan, index.columns[i]);
      const bool is_key = keys.contains(column) && std::ranges::count(order, column) == 0;
      if (is_key) {
        order.push_back(column);
      }
      if (order.size() == keys.size() && (!next || column == next)) {
        return order;
      }
      if (!is_key && !pinned.contains(column)) {
        break;
      }
    }
  }
  return std::nullopt;
}

bool is_indexed(const Facts& facts, const Expr& value) {
  const Expr* column = bare_column(value);
  if (column != nullptr) {
    // Only one branch is followed, which keeps this linear.
    if (const std::vector<Facts::Definition> sources = facts.definitions(id_of(*column)); !sources.empty()) {
      return is_indexed(facts, sources.front().expr());
    }
  }
  const std::set<RelationId> used = free_relations(value);
  const auto* scan = used.size() == 1 ? facts.relation(*used.begin()).as<TableScan>() : nullptr;
  if (scan == nullptr || has_aggregate_or_window(value)) {
    return false;
  }
  const std::string name = column != nullptr ? scan->column_names[id_of(*column).index] : "";
  return scan->table->kind == db::Table::Kind::View ||
         std::ranges::any_of(scan->table->indexes, [&](const db::Index& index) {
           return index.method == "btree" && std::ranges::count(index.columns, name) > 0;
         });
}

bool is_small(const Relation& relation) {
  const db::Table* table = table_of(relation);
  return table != nullptr && table->estimated_rows > 0 && table->estimated_rows < kFewRows;
}

std::vector<Expr> row_key(const Facts& facts, const Relation& relation, Constraints& relies_on) {
  const auto* scan = relation.as<TableScan>();
  if (scan == nullptr || scan->sample || (scan->table->has_children && !scan->only)) {
    return {};
  }
  for (const bool primary : {true, false}) {
    for (const db::UniqueKey& key : scan->table->keys) {
      Constraints needed{describe(*scan->table, key)};
      std::vector<Expr> columns;
      const auto is_never_null = [&](const std::string& name) {
        columns.push_back(column_of(relation, column_named(*scan, name)));
        return primary || rely_on(facts.not_null(columns.back()), needed);
      };
      if (key.primary == primary && std::ranges::all_of(key.columns, is_never_null)) {
        relies_on.merge(needed);
        return columns;
      }
    }
  }
  return {};
}

bool fits_derived_table(const Facts& facts, const Query& block, RelationId relation) {
  std::set<int> fallible;
  for (const int index : used_columns(block, relation)) {
    if (index < 0) {
      return false;
    }
    if (facts.may_fail(column_of(facts.relation(relation), index))) {
      fallible.insert(index);
    }
  }
  return fallible.empty() || !guards_any(block, relation, fallible);
}

}  // namespace pgwhet::rewrite::ordering
