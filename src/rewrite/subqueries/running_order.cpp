#include "rewrite/subqueries/running_order.hpp"

#include <utility>

#include "sql/tree/compare.hpp"

namespace pgwhet::rewrite::subqueries {

using namespace sql;

namespace {

// A comparison of one value of the inner row with the same of the outer row.
std::optional<Link> as_partner_link(const Expr& condition, const Pairing& pairing) {
  RelationIds inner;
  RelationIds outer;
  for (const auto& [from, to] : pairing) {
    inner.insert(from);
    outer.insert(to);
  }
  std::optional<Link> link = as_link(condition, inner, outer);
  return link && compares_partners(*link, pairing) ? link : std::nullopt;
}

std::optional<RunningOrder> from_comparison(const Expr& condition, const Pairing& pairing) {
  const std::optional<Link> link = as_partner_link(condition, pairing);
  if (!link || deciding_extreme(link->comparison()).empty()) {
    return std::nullopt;
  }
  using enum Comparison;
  const Comparison comparison = link->comparison();
  RunningOrder order{.with_peers = comparison == LessOrEqual || comparison == GreaterOrEqual};
  order.keys.push_back({.value = translated(*link->key(), pairing),
                        .descending = comparison == Greater || comparison == GreaterOrEqual});
  return order;
}

std::optional<RunningOrder> from_rows(const Expr& condition, const Pairing& pairing) {
  const std::vector<const Operator*>& operators = condition.as<RowComparison>()->operators;
  RunningOrder order;
  for (std::size_t i = 0; i < operators.size(); ++i) {
    Expr field(Operation{.op = operators[i]}, condition.type,
               {condition.args[i], condition.args[operators.size() + i]});
    field.input_collation = condition.args[i].collation;
    std::optional<RunningOrder> next = from_comparison(field, pairing);
    if (!next) {
      return std::nullopt;
    }
    order.keys.push_back(std::move(next->keys.front()));
    order.with_peers = next->with_peers;
  }
  return order;
}

// `ahead` is a strict comparison, and `tied` the equality of the same values with a further order.
std::optional<RunningOrder> from_tie_break(const Expr& ahead, const Expr& tied, const Pairing& pairing) {
  std::optional<RunningOrder> order = from_comparison(ahead, pairing);
  if (!order || order->with_peers || !tied.is(Logic::And) || tied.args.size() != 2) {
    return std::nullopt;
  }
  for (int side = 0; side < 2; ++side) {
    const std::optional<Link> equal = as_partner_link(tied.args[side], pairing);
    const std::optional<RunningOrder> rest = as_running_order(tied.args[1 - side], pairing);
    if (equal && rest && equal->comparison() == Comparison::Equal &&
        same(translated(*equal->key(), pairing), order->keys.front().value)) {
      order->keys.insert(order->keys.end(), rest->keys.begin(), rest->keys.end());
      order->with_peers = rest->with_peers;
      return order;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<RunningOrder> as_running_order(const Expr& condition, const Pairing& pairing) {
  if (condition.is(Logic::Or) && condition.args.size() == 2) {
    const int tied = condition.args[0].is(Logic::And) ? 0 : 1;
    return from_tie_break(condition.args[1 - tied], condition.args[tied], pairing);
  }
  return condition.is<RowComparison>() ? from_rows(condition, pairing) : from_comparison(condition, pairing);
}

}  // namespace pgwhet::rewrite::subqueries
