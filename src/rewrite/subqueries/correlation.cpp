#include "rewrite/subqueries/correlation.hpp"

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite::subqueries {

using namespace sql;

namespace {

// Users rely on `SELECT array_agg(x) FROM (... ORDER BY y) s`, and grouping or joining would not keep that order.
bool may_collect_sorted_rows(const Query& query) {
  const auto collects = [](const Expr& part) {
    return part.is<Aggregate>() && part.as<Aggregate>()->order_by.empty() && part.type->category != 'N' &&
           depends_on_row_order(part);
  };
  return std::ranges::any_of(query.outputs, [&](const Output& output) { return contains(output.expr, collects); }) &&
         std::ranges::any_of(relations_of(query), [](const Relation* each) { return table_of(*each) == nullptr; });
}

}  // namespace

Comparison Link::comparison() const {
  const Comparison written = condition.as<Operation>()->op->comparison;
  return inner_side == 0 ? written : mirrored(written);
}

const Expr* Link::key() const { return groupable_operand(condition, inner_side); }

Expr Link::with_key(const Expr& value) const {
  Expr result = condition;
  replace_same(result.args[inner_side], *key(), value);
  qualify_columns(result);
  return result;
}

std::optional<Link> as_link(const Expr& condition, const RelationIds& inner, const RelationIds& outer) {
  const auto* operation = condition.as<Operation>();
  if (operation == nullptr || operation->form != Operation::Form::Plain ||
      operation->op->comparison == Comparison::None || !operation->op->function->strict || has_subquery(condition)) {
    return std::nullopt;
  }
  for (int side = 0; side < 2; ++side) {
    const RelationIds here = free_relations(condition.args[side]);
    if (intersects(here, inner) && !intersects(here, outer) && reads_none(condition.args[1 - side], inner)) {
      return Link{.condition = condition, .inner_side = side};
    }
  }
  return std::nullopt;
}

Query rows_of(const Query& query) {
  Query rows;
  rows.ctes = query.ctes;
  rows.with_recursive = query.with_recursive;
  rows.from = query.from;
  rows.where = query.where;
  return rows;
}

std::optional<Correlation> correlate(const Query& subquery, const RelationIds& outer) {
  const auto is_correlated = [&](const Expr* condition) { return !reads_none(*condition, outer); };
  const auto correlated = std::ranges::count_if(row_conditions(subquery), is_correlated);
  if (correlated == 0 || may_collect_sorted_rows(subquery)) {
    return std::nullopt;
  }
  Correlation result{.rows = rows_of(subquery)};
  if (std::ranges::count_if(subquery.where, [&](const Expr& each) { return is_correlated(&each); }) < correlated) {
    flatten_inner_joins(result.rows);
  }
  const RelationIds inner = relation_ids(subquery);
  for (Expr& condition : std::exchange(result.rows.where, {})) {
    if (!is_correlated(&condition)) {
      result.rows.where.push_back(std::move(condition));
    } else if (std::optional<Link> link = as_link(condition, inner, outer);
               link && link->comparison() == Comparison::Equal && link->key() != nullptr) {
      result.keys.push_back(std::move(*link));
    } else {
      result.others.push_back(std::move(condition));
    }
  }
  return intersects(free_relations(result.rows), outer) ? std::nullopt : std::optional(std::move(result));
}

bool keeps_a_first_row(const Query& query) {
  const Constant* count = query.limit ? without_implicit_casts(*query.limit).as<Constant>() : nullptr;
  const bool is_positive = count != nullptr && count->value && *count->value >= "1" && *count->value < ":";
  return !query.offset && (!query.limit || is_positive);
}

bool only_asks_for_a_row(const Query& query) {
  return keeps_a_first_row(query) && !is_aggregated(query) && !has_set_returning_output(query) &&
         std::ranges::none_of(relations_of(query), [](const Relation* relation) {
           return relation->as<SetOperation>() != nullptr || relation->as<Values>() != nullptr;
         });
}

bool anything_may_fail(const Query& query, const Facts& facts) {
  bool found = false;
  for (const Query* block : all_blocks(query)) {
    for_each_clause(*block, [&](const Expr& clause) { found = found || facts.may_fail(clause); });
  }
  return found;
}

bool an_operand_may_fail(const std::vector<Link>& links, const Facts& facts) {
  return std::ranges::any_of(
      links, [&](const Link& link) { return facts.may_fail(link.outer()) || facts.may_fail(link.inner()); });
}

bool derived_column_feeds_a_failure(const Subject& subject) {
  const auto is_derived = [&](RelationId id) { return !subject.facts.definitions({.relation = id}).empty(); };
  const auto feeds_one = [&](const Expr& part) {
    return is_fallible(part) && std::ranges::any_of(free_relations(part), is_derived);
  };
  const Query& statement = subject.statement;
  // The statement's own outputs are computed only for rows that all joins have kept.
  const auto is_result = [&](const Expr& clause) {
    return std::ranges::any_of(statement.outputs, [&](const Output& each) { return &each.expr == &clause; }) ||
           std::ranges::any_of(statement.order_by, [&](const SortKey& each) { return &*each.expr == &clause; });
  };
  bool found = false;
  for (const Query* block : all_blocks(statement)) {
    for_each_clause(*block,
                    [&](const Expr& clause) { found = found || (!is_result(clause) && contains(clause, feeds_one)); });
  }
  return found;
}

void group_by_keys(Query& grouped, const std::vector<Link>& keys, const Facts& facts) {
  for (const Link& link : keys) {
    const Expr& key = *link.key();
    if (std::ranges::none_of(grouped.group_by, [&](const GroupKey& each) { return same(each.expr, key); })) {
      grouped.group_by.push_back({.expr = standing_alone(key)});
    }
    expose(grouped, key, key.is<ColumnRef>() ? name_for(key, facts, "key") : "key");
  }
}

std::vector<Expr> join_conditions(const std::vector<Link>& keys, const Query& grouped, const Relation& groups) {
  std::vector<Expr> conditions;
  conditions.reserve(keys.size());
  for (const Link& link : keys) {
    conditions.push_back(link.with_key(column_of(groups, find_output(grouped, *link.key()).value())));
  }
  return conditions;
}

void join_groups(Query& block, Relation groups, std::vector<Expr> on) {
  const ExprTest is_missing = [&](const Expr& part) {
    return part.is<ColumnRef>() && part.as<ColumnRef>()->id.relation == groups.id;
  };
  const bool inner =
      std::ranges::any_of(block.where, [&](const Expr& condition) { return rejects_null(condition, is_missing); });
  if (inner && std::ranges::none_of(block.from, [](const FromItem& item) { return item.join() != nullptr; })) {
    block.from.push_back({std::move(groups)});
    std::ranges::move(on, std::back_inserter(block.where));
    return;
  }
  FromItem left = take_joined_from(block);
  block.from.push_back({Join{.kind = inner ? Join::Kind::Inner : Join::Kind::Left,
                             .left = Box(std::move(left)),
                             .right = Box(FromItem{std::move(groups)}),
                             .on = std::move(on)}});
}

std::optional<Expr> extreme_of(const Link& link, std::string_view aggregate, Composer& compose) {
  // Numbers, times, strings, intervals and enums. Other types have min and max only on newer servers, if at all.
  constexpr std::string_view kCategories = "NDSTE";
  const Expr& operand = link.inner();
  if (link.key() == nullptr || !link.condition.as<Operation>()->op->is_builtin() ||
      operand.collation != link.condition.input_collation ||
      kCategories.find(operand.type->base->category) == std::string_view::npos) {
    return std::nullopt;
  }
  std::optional<Expr> extreme = compose(std::string(aggregate) + "({0})", {standing_alone(*link.key())});
  return extreme && extreme->type->oid == operand.type->oid ? extreme : std::nullopt;
}

std::string_view deciding_extreme(Comparison comparison) {
  if (comparison == Comparison::Less || comparison == Comparison::LessOrEqual) {
    return "min";
  }
  return comparison == Comparison::Greater || comparison == Comparison::GreaterOrEqual ? "max" : "";
}

}  // namespace pgwhet::rewrite::subqueries
