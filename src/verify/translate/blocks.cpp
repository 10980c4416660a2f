// A block's steps in order, DISTINCT, and set operations.

#include <algorithm>

#include "sql/facts/expressions.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/walk.hpp"
#include "verify/translate/translator.hpp"

namespace pgwhet::verify {

using namespace sql;

namespace {

// What a block computes for each row: its outputs, its sort keys, and its DISTINCT ON keys.
std::vector<const Expr*> results_of(const Query& query) {
  std::vector<const Expr*> results;
  results.reserve(query.outputs.size() + query.order_by.size() + query.distinct_on.size());
  for (const Output& output : query.outputs) {
    results.push_back(&output.expr);
  }
  for (const SortKey& key : query.order_by) {
    results.push_back(&*key.expr);
  }
  for (const Expr& key : query.distinct_on) {
    results.push_back(&key);
  }
  return results;
}

}  // namespace

void require_plain_equality(const Collation* collation) {
  if (collation != nullptr && !collation->deterministic) {
    throw GiveUp("rows are grouped or sorted under a collation that is not deterministic");
  }
}

Translator::Translator(World& world, const Query& statement, Choices& choices, const SharedParts* shared)
    : world_(&world), algebra_(&world.algebra()), statement_(&statement), choices_(&choices), shared_(shared) {
  for_each_expr(statement, [this](const Expr& expr) {
    if (const auto* column = expr.as<ColumnRef>()) {
      used_columns_.insert(column->id);
    }
  });
  for (const Query* each : all_blocks(statement)) {
    for (const Cte& declared : each->ctes) {
      ctes_[declared.id] = &declared;
      has_correlated_cte_ = has_correlated_cte_ || !free_relations(*declared.query).empty();
    }
  }
}

Bag Translator::block(const Query& query, const Row* outer, Order order) {
  if (has_set_returning_output(query)) {
    throw GiveUp("a select list returns a set");
  }
  // Such an ordering also lends its equality to GROUP BY and DISTINCT.
  if (std::ranges::any_of(query.order_by, [](const SortKey& key) { return key.op->comparison == Comparison::None; })) {
    throw GiveUp("rows are sorted by an operator that is not their type's own");
  }
  Rows rows = filtered_rows(query, outer);
  if (is_aggregated(query)) {
    rows = group(query, rows, outer);
    filter(rows, query.having);
  }
  add_windows(query, rows);

  const std::vector<const Expr*> results = results_of(query);
  Bag bag;
  for (const Row& row : rows) {
    std::vector<Value> cells(results.size());
    std::ranges::transform(results, cells.begin(), [&](const Expr* result) { return value(*result, row); });
    algebra_->add_summand(bag, row.summand(columns_of(cells)));
  }
  if (query.distinct) {
    bag = distinct(bag, results);
  }
  return finish(query, std::move(bag), Row{.outer = outer}, order);
}

Bag Translator::finish(const Query& query, Bag bag, const Row& context, Order order) {
  if (!query.distinct_on.empty()) {
    bag = first_of_each(query, bag);
  }
  if ((query.limit || query.offset) && order != Order::KeysWithoutLimit) {
    bag = limit(query, bag, context);
  }
  if (order == Order::Rank) {
    return with_rank(query, bag);
  }
  const std::size_t kept = query.outputs.size() + (order == Order::Ignore ? 0 : query.order_by.size());
  if (kept == results_of(query).size()) {
    return bag;
  }
  Bag narrowed;
  for (const Term summand : bag) {
    Open row = algebra_->open(summand);
    row.columns.resize(2 * kept);
    algebra_->add_summand(narrowed, std::move(row));
  }
  return narrowed;
}

Rows Translator::filtered_rows(const Query& query, const Row* outer) {
  Rows rows{{.outer = outer}};
  for (const FromItem& item : query.from) {
    rows = join(item, std::move(rows));
  }
  filter(rows, query.where);
  return rows;
}

void Translator::filter(Rows& rows, const std::vector<Expr>& conditions) {
  Rows kept;
  for (Row& row : rows) {
    for (const Expr& condition : conditions) {
      row.conditions.push_back(truth(condition, row).is_true);
    }
    if (simplify(*algebra_, row)) {
      kept.push_back(std::move(row));
    }
  }
  rows = std::move(kept);
}

// The rows that are not distinct from `values`, each with the one column `result`, or as they are if that is null.
Bag Translator::matching(const Bag& bag, const std::vector<Value>& values, Term result) {
  Bag matches;
  for (const Term summand : bag) {
    Open row = algebra_->open(summand);
    for (std::size_t i = 0; i < values.size(); ++i) {
      row.conditions.push_back(algebra_->same(row.columns.at(2 * i), values[i].number));
    }
    row.columns = result == nullptr ? row.columns : Terms{result};
    algebra_->add_summand(matches, std::move(row));
  }
  return matches;
}

// Which of several equal values stands for them is left open, unless they all have one form.
Value Translator::representative(const Bag& forms, Term number) {
  const Term least = algebra_->fold(Op::Least, forms);
  const Term greatest = algebra_->fold(Op::Greatest, forms);
  const Term chosen = algebra_->apply("chosen form", {number, least, greatest}, true, false);
  return {.number = number, .form = algebra_->choose(algebra_->same(least, greatest), greatest, chosen)};
}

// For all values, the row of those values if the bag has it.
Bag Translator::distinct(const Bag& bag, const std::vector<const Expr*>& columns) {
  Open result;
  std::vector<Value> cells;
  for (const Expr* column : columns) {
    require_plain_equality(column->collation);
    cells.push_back({.number = result.variables.emplace_back(algebra_->variable("=", is_integer_type(*column->type))),
                     .form = algebra_->number(0)});
  }
  const Bag matches = matching(bag, cells, nullptr);
  result.conditions = {algebra_->has_rows(matches)};
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (!is_exact_type(*columns[i]->type)) {
      cells[i] = representative(column_of(matches, 2 * i + 1), cells[i].number);
    }
  }
  result.columns = columns_of(cells);
  Bag unique;
  algebra_->add_summand(unique, std::move(result));
  return unique;
}

Bag Translator::set_operation(const Relation& relation, const Row* outer) {
  const SetOperation& operation = *relation.as<SetOperation>();
  Bag result;
  for (const Query& branch : operation.branches) {
    Bag converted;
    for (const Term summand : subquery(branch, Row{.outer = outer})) {
      Open row = algebra_->open(summand);
      std::vector<Value> cells = values_of(row.columns);
      for (std::size_t i = 0; i < cells.size(); ++i) {
        // No modifier is applied: the result has one only if all branches do.
        cells[i] =
            cast(cells[i], *branch.outputs[i].expr.type, *world_->symbols().type(relation.columns[i].type->oid), "");
      }
      row.columns = columns_of(cells);
      algebra_->add_summand(converted, std::move(row));
    }
    if (&branch == &operation.branches.front() || operation.kind == SetOperation::Kind::Union) {
      result.insert(result.end(), converted.begin(), converted.end());
    } else {
      result = combine(operation, result, converted, relation.columns);
    }
  }
  return operation.kind == SetOperation::Kind::Union && !operation.all
             ? combine(operation, result, {}, relation.columns)
             : result;
}

// Each distinct row of the left, as often as the operation gives it.
Bag Translator::combine(const SetOperation& operation, const Bag& left, const Bag& right,
                        const std::vector<Column>& columns) {
  std::vector<Expr> exprs;
  std::vector<const Expr*> pointers;
  exprs.reserve(columns.size());
  pointers.reserve(columns.size());
  for (const Column& column : columns) {
    pointers.push_back(&exprs.emplace_back(Constant{}, column.type, std::vector<Expr>(), column.collation));
  }
  const bool intersects = operation.kind == SetOperation::Kind::Intersect;
  Bag result;
  for (const Term summand : distinct(left, pointers)) {
    Open row = algebra_->open(summand);
    const std::vector<Value> cells = values_of(row.columns);
    const Bag on_right = matching(right, cells, algebra_->number(1));
    if (operation.all) {
      const Term copy = row.variables.emplace_back(algebra_->variable("copy", true));
      const Term in_left = algebra_->total(matching(left, cells, algebra_->number(1)));
      const Term in_right = algebra_->total(on_right);
      row.conditions.insert(
          row.conditions.end(),
          {algebra_->not_null(copy), algebra_->negate(algebra_->less(copy, algebra_->number(0))),
           algebra_->less(copy, in_left),
           intersects ? algebra_->less(copy, in_right) : algebra_->negate(algebra_->less(copy, in_right))});
    } else {
      const Term found = algebra_->has_rows(on_right);
      row.conditions.push_back(intersects ? found : algebra_->negate(found));
    }
    algebra_->add_summand(result, std::move(row));
  }
  return result;
}

}  // namespace pgwhet::verify
