#include "rewrite/ordering/rank_filter.hpp"

#include <algorithm>

#include "rewrite/inspect.hpp"
#include "rewrite/ordering/join_spine.hpp"
#include "rewrite/ordering/sorting.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite::ordering {

using namespace sql;

namespace {

bool only_ranks(const Query& block) {
  bool others = false;
  for_each_clause(block, [&](const Expr& clause) {
    others = others || contains(clause, [](const Expr& part) {
               return part.is<WindowCall>() && !calls_builtin(part, "row_number") && !calls_builtin(part, "rank") &&
                      !calls_builtin(part, "dense_rank");
             });
  });
  return !others;
}

void add_outer_join_conditions(const FromItem& item, const Relation* nullable, std::vector<const Expr*>& conditions) {
  const Join* join = item.join();
  if (join == nullptr) {
    return;
  }
  if ((join->kind == Join::Kind::Left && join->right->relation() == nullable) ||
      (join->kind == Join::Kind::Right && join->left->relation() == nullable)) {
    std::ranges::copy(pointers_to(join->on), std::back_inserter(conditions));
  }
  add_outer_join_conditions(*join->left, nullable, conditions);
  add_outer_join_conditions(*join->right, nullable, conditions);
}

// A number of rows that the comparison's operand on this side cannot exceed.
std::optional<Expr> upper_bound(Subject& subject, const Expr& condition, int side) {
  const Comparison comparison = condition.as<Operation>()->op->comparison;
  const bool below = comparison == (side == 0 ? Comparison::Less : Comparison::Greater);
  const bool up_to = comparison == (side == 0 ? Comparison::LessOrEqual : Comparison::GreaterOrEqual);
  const Expr& bound = condition.args[1 - side];
  if ((!below && !up_to && comparison != Comparison::Equal) || !is_integer(bound)) {
    return std::nullopt;
  }
  if (const std::optional<std::int64_t> number = integer_literal(bound)) {
    return *number > 0 ? std::optional(make_bigint(subject.symbols, *number - (below ? 1 : 0))) : std::nullopt;
  }
  return without_widening(bound).is<Parameter>()
             ? subject.compose("greatest({0}::bigint, 0)", {with_types_spelled(bound)})
             : std::nullopt;
}

}  // namespace

std::optional<RankFilter> rank_filter(Subject& subject, const Query& block) {
  if (block.windows.size() != 1 || block.limit || block.offset || !keeps_each_row(block) || !only_ranks(block) ||
      has_set_returning_output(block)) {
    return std::nullopt;
  }
  const std::optional<Use> use = sole_use(subject, block);
  if (!use) {
    return std::nullopt;
  }
  std::vector<const Expr*> conditions = row_conditions(*use->reader);
  for (const FromItem& item : use->reader->from) {
    add_outer_join_conditions(item, use->relation, conditions);
  }
  for (const Expr* condition : conditions) {
    const auto* operation = condition->as<Operation>();
    if (operation == nullptr || operation->form != Operation::Form::Plain || condition->args.size() != 2) {
      continue;
    }
    for (int side = 0; side < 2; ++side) {
      const Expr* column = bare_column(condition->args[side]);
      if (column == nullptr || id_of(*column).relation != use->relation->id) {
        continue;
      }
      const Expr& rank = block.outputs.at(id_of(*column).index).expr;
      const std::optional<Expr> limit = rank.is<WindowCall>() ? upper_bound(subject, *condition, side) : std::nullopt;
      if (limit && (!calls_builtin(rank, "dense_rank") || integer_literal(*limit) == 1)) {
        return RankFilter{.limit = *limit, .with_ties = !calls_builtin(rank, "row_number")};
      }
    }
  }
  return std::nullopt;
}

}  // namespace pgwhet::rewrite::ordering
