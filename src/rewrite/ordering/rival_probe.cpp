#include "rewrite/ordering/rival_probe.hpp"

#include <utility>

#include "rewrite/ordering/sorting.hpp"
#include "sql/facts/expressions.hpp"

namespace pgwhet::rewrite::ordering {

using namespace sql;

namespace {

FromItem* left_join_under(FromItem& item, RelationId id) {
  Join* join = item.join();
  if (join == nullptr || (join->kind != Join::Kind::Inner && join->kind != Join::Kind::Left)) {
    return nullptr;
  }
  const Relation* right = join->right->relation();
  return join->kind == Join::Kind::Left && right != nullptr && right->id == id ? &item
                                                                               : left_join_under(*join->left, id);
}

const Query* one_table_subquery(const Expr& value, Subquery::Kind kind) {
  const auto* subquery = value.as<Subquery>();
  const Query* query = subquery != nullptr && subquery->kind == kind ? &*subquery->query : nullptr;
  return query != nullptr && query->from.size() == 1 && query->from.front().relation() != nullptr && !query->offset &&
                 (!query->limit || integer_literal(*query->limit).value_or(0) > 0) && query->group_by.empty() &&
                 query->grouping_sets.empty() && query->having.empty() && !has_set_returning_output(*query)
             ? query
             : nullptr;
}

Probe probe_in(const Query& query, Probe::Kind kind, const Expr* compared = nullptr, std::int64_t places = 1) {
  return {.kind = kind,
          .rival = query.from.front().relation(),
          .conditions = &query.where,
          .query = &query,
          .compared = compared,
          .places = places};
}

std::optional<Probe> first_rows_probe(const Query& query, const Expr& compared) {
  if (!compared.is<ColumnRef>() || !is_top_n(query) || query.with_ties || !keeps_each_row(query) ||
      !query.outputs.front().expr.is<ColumnRef>()) {
    return std::nullopt;
  }
  return probe_in(query, Probe::Kind::FirstRows, &compared, integer_literal(query.limit.value()).value());
}

std::optional<Probe> in_probe(const Expr& condition) {
  const Query* query = one_table_subquery(condition, Subquery::Kind::Any);
  if (query == nullptr || !is_equality(condition.args.front())) {
    return std::nullopt;
  }
  const Expr* compared = groupable_operand(condition.args.front(), 0);
  const Expr* listed = groupable_operand(condition.args.front(), 1);
  return compared != nullptr && listed != nullptr && listed->is<SubqueryOutput>() ? first_rows_probe(*query, *compared)
                                                                                  : std::nullopt;
}

// The subquery is on this side of the comparison.
std::optional<Probe> count_probe(const Expr& condition, int side) {
  const Query* query = one_table_subquery(condition.args[side], Subquery::Kind::Scalar);
  const std::int64_t bound = integer_literal(condition.args[1 - side]).value_or(-1);
  const auto* count = query != nullptr ? query->outputs.front().expr.as<Aggregate>() : nullptr;
  if (count == nullptr || !count->star || count->filter || !calls_builtin(query->outputs.front().expr, "count") ||
      !std::in_range<std::uint32_t>(bound)) {
    return std::nullopt;
  }
  const Comparison comparison = condition.as<Operation>()->op->comparison;
  const bool below = comparison == (side == 0 ? Comparison::Less : Comparison::Greater) && bound > 0;
  const bool up_to = comparison == (side == 0 ? Comparison::LessOrEqual : Comparison::GreaterOrEqual) ||
                     (comparison == Comparison::Equal && bound == 0);
  if (!below && !up_to) {
    return std::nullopt;
  }
  return probe_in(*query, Probe::Kind::FewRivals, nullptr, below ? bound : bound + 1);
}

std::optional<Probe> equality_probe(const Expr& condition, int side) {
  const Expr* value = is_equality(condition) ? groupable_operand(condition, side) : nullptr;
  const Query* query = value != nullptr ? one_table_subquery(*value, Subquery::Kind::Scalar) : nullptr;
  const Expr* compared = query != nullptr ? groupable_operand(condition, 1 - side) : nullptr;
  if (compared == nullptr || !compared->is<ColumnRef>()) {
    return std::nullopt;
  }
  if (query->outputs.front().expr.is<Aggregate>() && extremes_of(*query)) {
    return probe_in(*query, Probe::Kind::Extreme, compared);
  }
  return has_at_most_one_row(*query) ? first_rows_probe(*query, *compared) : std::nullopt;
}

}  // namespace

FromItem* left_join_to(Query& block, RelationId id) {
  for (FromItem& item : block.from) {
    if (FromItem* found = left_join_under(item, id)) {
      return found;
    }
  }
  return nullptr;
}

std::optional<Probe> probe_of(Query& block, const Expr& condition) {
  if (condition.is(Logic::Not)) {
    const Query* query = one_table_subquery(condition.args.front(), Subquery::Kind::Exists);
    return query != nullptr && !is_aggregated(*query) ? std::optional(probe_in(*query, Probe::Kind::FewRivals))
                                                      : std::nullopt;
  }
  if (const Expr* column = condition.is(Test::IsNull) ? bare_column(condition.args.front()) : nullptr) {
    const FromItem* item =
        is_null_tested_by_field(*column->type) ? nullptr : left_join_to(block, id_of(*column).relation);
    return item != nullptr ? std::optional(Probe{.kind = Probe::Kind::LeftJoin,
                                                 .rival = item->join()->right->relation(),
                                                 .conditions = &item->join()->on,
                                                 .compared = column})
                           : std::nullopt;
  }
  const auto* operation = condition.as<Operation>();
  if (operation == nullptr || operation->form != Operation::Form::Plain || condition.args.size() != 2) {
    return in_probe(condition);
  }
  for (int side = 0; side < 2; ++side) {
    for (const auto probe_by : {count_probe, equality_probe}) {
      if (std::optional<Probe> probe = probe_by(condition, side)) {
        return probe;
      }
    }
  }
  return std::nullopt;
}

}  // namespace pgwhet::rewrite::ordering
