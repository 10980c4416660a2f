#include "rewrite/ordering/listed_values.hpp"

#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/ordering/sorting.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite::ordering {

using namespace sql;

namespace {

// The comparison by which a condition looks a value up, and the side that the value is on.
struct Membership {
  const Expr* comparison = nullptr;  // Null for a condition of any other kind.
  int side = 0;
};

Membership membership(const Expr& condition, RelationId table) {
  if (const auto* operation = condition.as<Operation>()) {
    const bool is_in = operation->form == Operation::Form::Any && operation->op->comparison == Comparison::Equal;
    return {.comparison = is_in ? &condition : nullptr};
  }
  const auto* subquery = condition.as<Subquery>();
  if (subquery != nullptr && subquery->kind == Subquery::Kind::Any) {
    const Expr& test = condition.args.front();
    const Expr* listed = is_equality(test) ? groupable_operand(test, 1) : nullptr;
    return {.comparison = listed != nullptr && listed->is<SubqueryOutput>() ? &test : nullptr};
  }
  if (subquery != nullptr && subquery->kind == Subquery::Kind::Exists) {
    for (const Expr& each : subquery->query->where) {
      const auto columns = equated_columns(each);
      if (columns && (columns->first.relation == table || columns->second.relation == table)) {
        return {.comparison = &each, .side = columns->first.relation == table ? 0 : 1};
      }
    }
  }
  return {};
}

std::optional<Query> array_elements(Subject& subject, const Expr& array) {
  const std::optional<Expr> call = subject.compose("unnest({0})", {with_types_spelled(array)});
  if (!call || is_null_tested_by_field(*call->type) || subject.facts.may_fail(array)) {
    return std::nullopt;
  }
  return select_from({.id = subject.ids.next(),
                      .alias = "listed",
                      .columns = {{.name = "listed", .type = call->type, .collation = call->collation}},
                      .source = FunctionScan{.items = {{.call = *call}}}});
}

// What an EXISTS compares the value with.
std::optional<Query> compared_values(const Query& exists, const Membership& in) {
  Query query = exists;
  if (query.limit && integer_literal(*query.limit).value_or(0) > 0) {
    query.limit.reset();
    query.with_ties = false;
  }
  if (!only_filters_and_projects(query)) {
    return std::nullopt;
  }
  query.where.erase(query.where.begin() + (in.comparison - exists.where.data()));
  query.order_by.clear();
  query.outputs.clear();
  expose(query, *groupable_operand(*in.comparison, 1 - in.side), "listed");
  return query;
}

// A query to which DISTINCT can be added.
std::optional<Query> listed_values(Subject& subject, const Expr& condition, const Membership& in) {
  const auto* subquery = condition.as<Subquery>();
  if (subquery == nullptr) {
    return array_elements(subject, condition.args.back());
  }
  const Query& query = *subquery->query;
  if (subject.facts.may_fail(condition)) {
    return std::nullopt;  // It would be computed for values that no row asks for.
  }
  if (subquery->kind == Subquery::Kind::Exists) {
    return compared_values(query, in);
  }
  return only_filters_and_projects(query) && query.order_by.empty()
             ? query
             : select_from(make_derived_table(query, "listed", subject.ids.next()));
}

}  // namespace

bool join_listed_values(Subject& subject, const Query& block, JoinSpine& spine, ColumnId sorted,
                        std::optional<int> key) {
  const std::set<int> pinned = pinned_columns(sorted.relation, spine.conditions);
  for (Expr& condition : spine.conditions) {
    const Membership in = membership(condition, sorted.relation);
    const Expr* column = in.comparison != nullptr ? bare_column(in.comparison->args[in.side]) : nullptr;
    if (column == nullptr || id_of(*column).relation != sorted.relation) {
      continue;
    }
    const int index = id_of(*column).index;
    const bool fits = index == key.value_or(index) && index != sorted.index && !pinned.contains(index) &&
                      index_order(subject.facts.relation(sorted.relation), pinned, {index}, sorted.index);
    std::optional<Query> values = fits ? listed_values(subject, condition, in) : std::nullopt;
    if (!values || intersects(free_relations(*values), relation_ids(block))) {
      continue;
    }
    values->distinct = true;
    values->outputs.front().name = name_for(*column, subject.facts, "value");
    Relation wanted = make_derived_table(std::move(*values), "wanted", subject.ids.next());
    std::optional<Expr> equality =
        subject.compose(in.side == 0 ? "{0} = {1}" : "{1} = {0}", {*column, column_of(wanted, 0)});
    if (equality && equated_columns(*equality) && equality->as<Operation>()->op == in.comparison->as<Operation>()->op &&
        equality->input_collation == in.comparison->input_collation) {
      condition = std::move(*equality);
      spine.core.push_back(std::move(wanted));
      return true;
    }
  }
  return false;
}

}  // namespace pgwhet::rewrite::ordering
