// SELECT ... FROM post p WHERE author IN (list or subquery) ORDER BY day LIMIT 10
//   =>  SELECT ... FROM (SELECT DISTINCT ...) wanted
//       CROSS JOIN LATERAL (SELECT ... FROM post p WHERE author = wanted.author ORDER BY day LIMIT 10) p
//       ORDER BY day LIMIT 10
//
// An index on (author, day) gives the order for one author only. The first n rows of all are among the first n of each
// author. Where the authors come from a join, it is the first n for each row of the other relations.
//
// NULLs: a NULL among the values matches nothing, either way. Errors: sort keys cannot fail, and the filters stay with
// the table. Just outside: without DISTINCT, a value that is listed twice would double its rows.

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/ordering/picks.hpp"
#include "rewrite/ordering/rules.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace ordering;

namespace {

// The comparison of an IN or = ANY, and the relation with the values for its right side.
struct Membership {
  const Expr* comparison;
  Relation values;
};

std::optional<Membership> membership(Subject& subject, const Expr& condition) {
  if (const auto* subquery = condition.as<Subquery>(); subquery != nullptr && subquery->kind == Subquery::Kind::Any) {
    const Expr& test = condition.args.front();
    if (!is_equality(test) || groupable_operand(test, 1) == nullptr ||
        !groupable_operand(test, 1)->is<SubqueryOutput>()) {
      return std::nullopt;
    }
    return Membership{&test, make_derived_table(*subquery->query, "listed", subject.ids.next())};
  }
  const auto* operation = condition.as<Operation>();
  if (operation == nullptr || operation->form != Operation::Form::Any ||
      operation->op->comparison != Comparison::Equal) {
    return std::nullopt;
  }
  const std::optional<Expr> call = subject.compose("unnest({0})", {with_types_spelled(condition.args.back())});
  if (!call || is_null_tested_by_field(*call->type) || subject.facts.may_fail(condition.args.back())) {
    return std::nullopt;
  }
  return Membership{&condition,
                    {.id = subject.ids.next(),
                     .alias = "listed",
                     .columns = {{.name = "listed", .type = call->type, .collation = call->collation}},
                     .source = FunctionScan{.items = {{.call = *call}}}}};
}

Query distinct_rows(Relation values) {
  const auto* derived = values.as<DerivedTable>();
  Query query = derived != nullptr && only_filters_and_projects(*derived->query) && derived->query->order_by.empty()
                    ? *derived->query
                    : select_from(std::move(values));
  query.distinct = true;
  return query;
}

// Turns one IN of the table into a join to its distinct values, if an index then gives the order.
bool join_listed_values(Subject& subject, const Query& block, JoinSpine& spine, ColumnId sorted) {
  const std::set<int> pinned = pinned_columns(sorted.relation, spine.conditions);
  for (Expr& condition : spine.conditions) {
    const std::optional<Membership> in = membership(subject, condition);
    const Expr* column = in ? bare_column(in->comparison->args.front()) : nullptr;
    if (column == nullptr || id_of(*column).relation != sorted.relation || id_of(*column) == sorted ||
        pinned.contains(id_of(*column).index) ||
        !index_order(subject.facts.relation(sorted.relation), pinned, {id_of(*column).index}, sorted.index)) {
      continue;
    }
    Query values = distinct_rows(in->values);
    values.outputs.front().name = name_for(*column, subject.facts, "value");
    Relation wanted = make_derived_table(values, "wanted", subject.ids.next());
    std::optional<Expr> equality = subject.compose("{0} = {1}", {*column, column_of(wanted, 0)});
    if (equality && equated_columns(*equality) &&
        equality->as<Operation>()->op == in->comparison->as<Operation>()->op &&
        equality->input_collation == in->comparison->input_collation &&
        !intersects(free_relations(values), relation_ids(block))) {
      condition = std::move(*equality);
      spine.core.push_back(std::move(wanted));
      return true;
    }
  }
  return false;
}

std::optional<Match> match_block(Subject& subject, Query& block) {
  const std::optional<ColumnId> sorted =
      is_top_n(block) && keeps_each_row(block) ? sorted_column(subject.facts, block, block.order_by) : std::nullopt;
  std::optional<JoinSpine> spine = sorted ? read_spine(block) : std::nullopt;
  if (!spine || !spine->core_ids().contains(sorted->relation)) {
    return std::nullopt;
  }
  Constraints relies_on;
  attach_parents(subject, *spine, {sorted->relation}, relies_on);
  const bool fits = spine->core.size() == 1 ? join_listed_values(subject, block, *spine, *sorted)
                                            : is_ordered_for_each_row(subject.facts, *spine, *sorted);
  const std::optional<Expr> count = fits ? rows_needed(subject, block) : std::nullopt;
  if (!count || !are_repeatable(subject.facts, spine->conditions, relies_on)) {
    return std::nullopt;
  }
  const Pick pick{.order = block.order_by, .limit = *count, .with_ties = block.with_ties};
  return Match{.cause =
                   "An index gives the order for one value at a time; the first rows of each value are now read "
                   "from it and merged.",
               .relies_on = relies_on,
               .apply = [&subject, &block, spine = *spine, table = sorted->relation, pick] {
                 keep_picked_rows(subject, block, spine, table, {pick});
               }};
}

}  // namespace

std::vector<Match> top_n_per_value(Subject& subject) { return match_each_block(subject, match_block); }

}  // namespace pgwhet::rewrite
