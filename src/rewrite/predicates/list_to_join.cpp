// WHERE a IN (1, 2, ...)               =>  WHERE a IN (SELECT unnest(ARRAY[1, 2, ...]))
// WHERE (a, b) IN ((1, 2), (3, 4), ...)  =>  WHERE (a, b) IN (VALUES (1, 2), (3, 4), ...)
//
// The planner estimates each item of a list, and takes a list of rows for an OR of ANDs, which it tests arm by arm. A
// semi-join is planned once, and can hash the list or probe an index with it.
//
// Both forms are true exactly when some item is equal in all fields, which no NULL is. The operators must stay the
// same, so each field has one type in all rows: a real column equals the real 0.1 and not the float8. The operands
// must not fail, as a join may compute them for other rows.

#include <algorithm>
#include <utility>

#include "rewrite/inspect.hpp"
#include "rewrite/predicates/filters.hpp"
#include "rewrite/predicates/operands.hpp"
#include "rewrite/predicates/rules.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/compare.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace predicates;

namespace {

constexpr std::size_t kLongList = 100;
constexpr std::size_t kLongRowList = 5;

using Row = std::vector<Expr>;

bool can_join_by(const Expr& operand, const Facts& facts) {
  return !is_fixed(operand) && !has_subquery(operand) && !may_fail_on_rows(operand, facts) &&
         !is_null_tested_by_field(*operand.type);
}

bool compares_alike(const Expr& test, const Expr& operand, const Expr& value) {
  return (is_integer(operand) && is_integer(value) && std::ranges::all_of(test.args, is_integer)) ||
         (test.args.front().type->oid == operand.type->oid && test.args.back().type->oid == value.type->oid);
}

Improved improve_list(const Filter& filter) {
  const Expr& test = filter.test;
  if (!is_membership(test)) {
    return std::nullopt;
  }
  const std::span<const Expr> items = listed_values(test);
  const bool is_long =
      items.size() >= kLongList ||
      std::cmp_greater_equal(std::ranges::count(text_of(test.args.back()).value_or(""), ','), kLongList);
  if (!is_long || !std::ranges::all_of(items, is_given) || !can_join_by(test.args.front(), filter.subject.facts)) {
    return std::nullopt;
  }
  Expr array = typed(without_implicit_casts(test.args.back()));
  if (auto* written = array.as<ArrayOf>()) {
    *written = {.from_list = false, .cast = CastSpelling::DoubleColon};
  }
  std::optional<Expr> join = filter.subject.compose("{0} IN (SELECT unnest({1}))", {test.args.front(), array});
  const auto* equality = join ? join->args.front().as<Operation>() : nullptr;
  return equality != nullptr && equality->op == test.as<Operation>()->op ? instead(std::move(join)) : std::nullopt;
}

// An arm's comparisons of operands with given values. Empty if it has anything else.
std::vector<Compared> fields_of(const Expr& arm) {
  std::vector<Compared> fields;
  for (const Expr& test : operands_of(arm, Logic::And)) {
    const std::vector<Compared> both = readings(test);
    const auto field =
        std::ranges::find_if(both, is_given, [](const Compared& each) -> const Expr& { return each.value; });
    if (field == both.end() || field->how != Comparison::Equal) {
      return {};
    }
    fields.push_back(*field);
  }
  return fields;
}

// Each arm's values, in the order of the model's fields. Empty unless all arms compare the same operands.
std::vector<Row> rows_of(const Expr& disjunction, const std::vector<Compared>& model) {
  std::vector<Row> rows;
  for (const Expr& arm : disjunction.args) {
    const std::vector<Compared> fields = fields_of(arm);
    Row& row = rows.emplace_back();
    std::vector<bool> used(fields.size());
    for (const Compared& wanted : model) {
      const auto field =
          std::ranges::find_if(fields, [&](const Compared& each) { return same(each.operand, wanted.operand); });
      if (field == fields.end() || fields.size() != model.size() || used[field - fields.begin()]) {
        return {};
      }
      used[field - fields.begin()] = true;
      row.push_back(field->value);
    }
  }
  return rows;
}

// Gives a field one type in all rows, if only the size of integer literals differs.
bool unify(std::vector<Row>& rows, std::size_t field, Symbols& symbols) {
  const auto is_uniform = [&] {
    return std::ranges::all_of(rows, [&](const Row& row) { return row[field].type == rows.front()[field].type; });
  };
  if (is_uniform()) {
    return true;
  }
  for (Row& row : rows) {
    if (const std::optional<std::int64_t> number = integer_of(row[field]); number && is_integer(row[field])) {
      row[field] = make_bigint(symbols, *number);
    }
  }
  return is_uniform();
}

Improved improve_rows(const Filter& filter) {
  Subject& subject = filter.subject;
  if (!filter.test.is(Logic::Or) || filter.test.args.size() < kLongRowList) {
    return std::nullopt;
  }
  const std::vector<Compared> model = fields_of(filter.test.args.front());
  std::vector<Row> rows = model.size() > 1 ? rows_of(filter.test, model) : std::vector<Row>();
  if (rows.empty()) {
    return std::nullopt;
  }
  std::vector<Expr> arguments;
  std::string operands;
  std::string values;
  for (std::size_t i = 0; i < model.size(); ++i) {
    if (!can_join_by(model[i].operand, subject.facts) || !unify(rows, i, subject.symbols)) {
      return std::nullopt;
    }
    rows.front()[i] = typed(rows.front()[i]);  // The other rows take their types from it.
    operands += (i == 0 ? "({" : ", {") + std::to_string(2 * i) + "}";
    values += (i == 0 ? "({" : ", {") + std::to_string(2 * i + 1) + "}";
    arguments.push_back(model[i].operand);
    arguments.push_back(rows.front()[i]);
  }
  std::optional<Expr> join = subject.compose(operands + ") IN (VALUES " + values + "), " + values + "))", arguments);
  if (!join || !std::ranges::equal(join->args.front().args, model, [](const Expr& test, const Compared& field) {
        return compares_alike(test, field.operand, field.value);
      })) {
    return std::nullopt;
  }
  join->as<Subquery>()->query->from.front().relation()->as<Values>()->rows = std::move(rows);
  return instead(std::move(join));
}

}  // namespace

std::vector<Match> in_list_to_join(Subject& subject) {
  return improve_filters(subject, "A long list was planned item by item; it is now one side of a join.", improve_list);
}

std::vector<Match> row_list_to_join(Subject& subject) {
  return improve_filters(subject, "A list of rows was planned and tested row by row; it is now one side of a join.",
                         improve_rows);
}

}  // namespace pgwhet::rewrite
