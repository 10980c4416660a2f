#include "rewrite/aggregation/two_stages.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "rewrite/aggregation/grouping.hpp"
#include "rewrite/aggregation/products.hpp"
#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite::aggregation {

using namespace sql;

namespace {

constexpr std::string_view kGroupedPrefix = "grouped_";
constexpr std::string_view kDistinctPrefix = "distinct_";

bool is_exact(const Expr& value) { return value.type->oid == type_oid::kInt8 || value.type->oid == type_oid::kNumeric; }

// Sums of real are left out: they lose too many digits. The average of real is not its sum over its count.
bool has_partials(const Expr& call) {
  const auto& aggregate = *call.as<Aggregate>();
  if (!aggregate.order_by.empty() || !is_plain_aggregate(call)) {
    return false;
  }
  if (is_builtin_aggregate(call, {"avg", "count", "sum"})) {
    return !aggregate.distinct && (is_exact(call) || call.args.front().type->oid == type_oid::kFloat8 ||
                                   (is_builtin_aggregate(call, {"sum"}) && call.type->oid == type_oid::kInterval));
  }
  return is_idempotent(call);
}

bool counts_a_constant(const Expr& call) {
  const auto* constant = call.args.size() == 1 ? call.args.front().as<Constant>() : nullptr;
  return constant != nullptr && constant->value && is_builtin_aggregate(call, {"count"}) && has_partials(call);
}

// Rewrites copies of a block's clauses to read the lower stage, and collects that stage's outputs on the way.
class Stager {
 public:
  Stager(Subject& subject, const Query& block, Staging staging)
      : subject_(&subject), block_(&block), staging_(std::move(staging)), id_(subject.ids.next()) {
    std::ranges::set_difference(relation_ids(block), staging_.lower, std::inserter(others_, others_.end()));
    for (const GroupKey& key : block.group_by) {
      if (!key.expr.is<ColumnRef>() && can_compute_below(key.expr) && !reads_none(key.expr, staging_.lower) &&
          (others_.empty() || equal_means_identical(key.expr)) &&
          (!staging_.optional || yields_null(key.expr, is_lower_column()))) {
        computed_keys_.push_back(&key.expr);
      }
    }
  }

  void lift_condition(Expr& condition) {
    for (int side = 0; side < 2 && is_equality(condition); ++side) {
      if (const Expr* operand = groupable_operand(condition, side); operand != nullptr && operand->is<ColumnRef>()) {
        lift(condition.args[side], true);
      }
    }
    lift(condition, false);
  }

  Query lift_upper_clauses() {
    Query upper = upper_clauses(*block_);
    std::vector<GroupKey> keys = std::exchange(upper.group_by, {});
    for (GroupKey& key : keys) {
      lift(key.expr, key.expr.is<ColumnRef>() || is_computed_key(key.expr));
    }
    const bool aggregated = is_aggregated(*block_);
    for_each_clause(upper,
                    [&](Expr& clause) { lift(clause, aggregated || (upper.distinct && clause.is<ColumnRef>())); });
    upper.group_by = std::move(keys);
    if (aggregated && !staging_.one_row_each) {
      add_dependent_keys(upper);
    }
    return upper;
  }

  [[nodiscard]] bool succeeded() const { return !failed_ && !lower_.group_by.empty(); }
  [[nodiscard]] Query& lower() { return lower_; }

  // Also describes it in `stages`.
  FromItem take_lower_stage(const std::string& name, Stages& stages) {
    stages.lower = id_;
    stages.has_partials = lower_.outputs.size() > lower_.group_by.size();
    for (const GroupKey& key : lower_.group_by) {
      stages.keys.push_back(key.expr);
    }
    if (!stages.has_partials) {
      lower_.group_by.clear();
      lower_.distinct = true;
    }
    const std::string wish = std::string(stages.has_partials ? kGroupedPrefix : kDistinctPrefix) + name;
    return {make_derived_table(std::move(lower_), unused_name(subject_->statement, wish), id_)};
  }

 private:
  [[nodiscard]] ExprTest is_lower_column() const {
    return [this](const Expr& part) {
      return part.is<ColumnRef>() && staging_.lower.contains(part.as<ColumnRef>()->id.relation);
    };
  }

  [[nodiscard]] bool is_computed_key(const Expr& expr) const {
    return std::ranges::any_of(computed_keys_, [&](const Expr* each) { return same(*each, expr); });
  }

  [[nodiscard]] bool can_compute_below(const Expr& expr) const {
    return !returns_set(expr) && (others_.empty() || (reads_none(expr, others_) && !subject_->facts.may_fail(expr)));
  }

  Expr fail(const Expr& placeholder) {
    failed_ = true;
    return placeholder;
  }

  Expr compose(const std::string& pattern, const std::vector<Expr>& arguments) {
    std::optional<Expr> result = subject_->compose(pattern, arguments);
    return result ? std::move(*result) : fail(arguments.front());
  }

  Expr as_numeric(const Expr& value) {
    return value.type->oid == type_oid::kNumeric ? value : compose("{0}::numeric", {value});
  }

  Expr column(const Expr& value, const std::string& name) {
    const int index = expose(lower_, value, name);
    return {ColumnRef{.id = {.relation = id_, .index = index}}, value.type, {}, value.collation};
  }

  // `any_equal` says that any value which equals the real one will do.
  Expr key(const Expr& value, bool any_equal) {
    const bool is_special = value.is<ColumnRef>() && value.as<ColumnRef>()->id.index < 0;
    if (is_special || !can_compute_below(value) ||
        !(equal_means_identical(value) || (any_equal && subject_->compose.sort_key(value)))) {
      return fail(value);
    }
    if (!find_output(lower_, value)) {
      lower_.group_by.push_back({.expr = standing_alone(value)});
    }
    return column(value, name_for(value, subject_->facts, "key"));
  }

  void lift(Expr& expr, bool any_equal) {
    const bool widens = expr.is<Cast>() && expr.type == subject_->symbols.type(type_oid::kNumeric);
    if (failed_) {
      return;
    }
    if (is_lower_column()(expr) || is_computed_key(expr)) {
      expr = key(expr, any_equal);
    } else if (expr.is<Aggregate>()) {
      const std::optional<Expr> typed = subject_->compose.cast(result_of(expr), *expr.type);
      expr = typed ? *typed : fail(expr);
    } else if (widens && expr.args.front().is<Aggregate>() && expr.args.front().type->oid == type_oid::kInt8) {
      expr = as_numeric(result_of(expr.args.front()));
    } else {
      for_each_child(expr, [&](Expr& child) { lift(child, any_equal); });
      if (auto* subquery = expr.as<Subquery>()) {
        for_each_expr(*subquery->query, [&](Expr& part) {
          if (is_lower_column()(part)) {
            part = key(part, any_equal);
          }
        });
      }
    }
  }

  // A table's primary key in GROUP BY lets its other columns be read, but a subquery has no such key.
  void add_dependent_keys(Query& upper) {
    std::vector<GroupKey> keys = std::exchange(upper.group_by, {});
    const auto is_key = [&](const Expr& part) {
      return std::ranges::any_of(keys, [&](const GroupKey& each) { return same(each.expr, part); });
    };
    const auto note = [&](const Expr& part) {
      if (part.is<ColumnRef>() && part.as<ColumnRef>()->id.relation == id_ && !is_key(part)) {
        keys.push_back({.expr = part});
        failed_ = failed_ || !upper.grouping_sets.empty();
      }
    };
    for_each_clause(upper, [&](Expr& clause) {
      descend(clause, [&](const Expr& part) {
        note(part);
        if (const auto* subquery = part.as<Subquery>(); subquery != nullptr && !is_key(part)) {
          for_each_expr(*subquery->query, note);
        }
        return !part.is<Aggregate>() && !is_key(part);
      });
    });
    upper.group_by = std::move(keys);
  }

  // The aggregate's value, though a bigint may have become numeric.
  Expr result_of(const Expr& call) {
    if (counts_a_constant(call)) {
      Expr rows = subject_->compose("count(*)").value();
      rows.as<Aggregate>()->filter = call.as<Aggregate>()->filter;
      return result_of(rows);
    }
    if (staging_.groups_distinct && call.as<Aggregate>()->distinct) {
      return count_of_keys(call);
    }
    if (ignores_duplicates(call) && !(comes_from_below(call) && skips_missing_row(call))) {
      Expr kept = call;
      for_each_child(kept, [&](Expr& child) { lift(child, false); });
      return staging_.one_row_each ? fail(call) : kept;
    }
    if (!has_partials(call)) {
      return fail(call);
    }
    if (is_builtin_aggregate(call, {"avg"})) {
      const Expr sum = combined(sibling("sum({0})", call));
      return compose("{0} / {1}", {is_exact(call) ? as_numeric(sum) : sum, combined(sibling("count({0})", call))});
    }
    const bool may_be_empty = block_->group_by.empty() || !block_->grouping_sets.empty() ||
                              (call.as<Aggregate>()->filter && !filters_below(call)) || !comes_from_below(call) ||
                              (staging_.optional && skips_missing_row(call));
    Expr result = combined(call);
    return is_builtin_aggregate(call, {"count"}) && may_be_empty ? compose("coalesce({0}, 0)", {result}) : result;
  }

  Expr sibling(const std::string& pattern, const Expr& call) {
    Expr other = compose(pattern, call.args);
    if (!other.is<Aggregate>()) {
      return fail(call);
    }
    other.as<Aggregate>()->filter = call.as<Aggregate>()->filter;
    return other;
  }

  Expr count_of_keys(const Expr& call) {
    Expr count = call;
    auto& aggregate = *count.as<Aggregate>();
    aggregate.distinct = false;
    count.args.front() = key(call.args.front(), true);
    if (aggregate.filter) {
      aggregate.filter = Box(column(compose("bool_or({0})", {*aggregate.filter}), "counted"));
    }
    return count;
  }

  [[nodiscard]] bool comes_from_below(const Expr& call) const {
    const bool same_rows = staging_.every_row_joins && (!call.as<Aggregate>()->filter || filters_below(call));
    return has_partials(call) && std::ranges::all_of(call.args, [&](const Expr& argument) {
             return (can_compute_below(argument) || (same_rows && reads_none(argument, others_))) &&
                    (others_.empty() || !reads_none(argument, staging_.lower));
           });
  }

  [[nodiscard]] bool filters_below(const Expr& call) const {
    const Box<Expr>& filter = call.as<Aggregate>()->filter;
    return filter && can_compute_below(*filter);
  }

  // Whether the row of NULLs that stands for no group adds nothing.
  [[nodiscard]] bool skips_missing_row(const Expr& call) const {
    return !staging_.optional ||
           (filters_below(call) && rejects_null(*call.as<Aggregate>()->filter, is_lower_column())) ||
           (!call.args.empty() && is_null_for_nulls(call.args.front(), is_lower_column()));
  }

  Expr partial(const Expr& call) {
    const bool widens = staging_.wide_partials && is_builtin_aggregate(call, {"count", "sum"}) && is_exact(call);
    return column(widens ? as_numeric(call) : call, name_of_aggregate(call, subject_->facts));
  }

  Expr row_count() { return partial(subject_->compose("count(*)").value()); }
  Expr weight() { return staging_.optional ? compose("coalesce({0}, 1)", {row_count()}) : row_count(); }

  // What one row of the upper stage adds to the aggregate.
  Expr share_from_below(Expr call) {
    const bool skips = skips_missing_row(call);
    const bool filtered = filters_below(call);
    if (!filtered) {
      call.as<Aggregate>()->filter = {};
    }
    if (skips) {
      return partial(call);
    }
    if (call.args.empty()) {
      return filtered ? fail(call) : weight();
    }
    const std::optional<Expr> missing = value_for_nulls(call.args.front(), is_lower_column());
    if (filtered || !missing || !is_builtin_aggregate(call, {"sum"}) || !is_exact(call)) {
      return fail(call);
    }
    return compose("CASE WHEN {0} IS NULL THEN {1} ELSE {2} END", {row_count(), *missing, partial(call)});
  }

  Expr product(const std::vector<Expr>& factors) {
    Expr result = factors.front();
    for (std::size_t i = 1; i < factors.size(); ++i) {
      result = compose("{0} * {1}", {as_numeric(result), factors[i]});
    }
    return result;
  }

  // How many of the group's rows pass the filter, or NULL for none.
  Expr weight_under(const Box<Expr>& filter) {
    if (!filter) {
      return weight();
    }
    Expr count = subject_->compose("count(*)").value();
    count.as<Aggregate>()->filter = filter;
    return compose("nullif({0}, 0)", {partial(count)});
  }

  // The same where the argument reads the other relations. `filter` goes below, and a count adds to those above.
  Expr share_from_above(const Expr& call, const Box<Expr>& filter, std::vector<Expr>& filters) {
    const Expr& value = call.args.front();
    const bool is_count = is_builtin_aggregate(call, {"count"});
    if (!is_exact(call) || is_null_tested_by_field(*value.type)) {
      return fail(call);
    }
    if (!reads_none(value, staging_.lower)) {
      return is_count ? fail(call) : share_of_product(call, filter);
    }
    if (is_count) {
      filters.push_back(make_test(subject_->symbols, Test::IsNotNull, value));
      return weight_under(filter);
    }
    return product({value, weight_under(filter)});
  }

  // A factor from above can leave the sum, unless it is infinite: 2 * Infinity - Infinity is NaN.
  Expr share_of_product(const Expr& call, const Box<Expr>& filter) {
    std::vector<Expr> below;
    std::vector<Expr> above;
    for (const Expr* factor : factors_of(call.args.front())) {
      const bool is_above = reads_none(*factor, staging_.lower);
      if (is_above ? !is_finite(*factor, subject_->facts) : !can_compute_below(*factor)) {
        return fail(call);
      }
      (is_above ? above : below).push_back(*factor);
    }
    Expr sum = compose("sum({0})", {product(below)});
    if (failed_) {
      return call;
    }
    sum.as<Aggregate>()->filter = filter;
    above.insert(above.begin(), share_from_below(std::move(sum)));
    return product(above);
  }

  Expr combined(const Expr& call) {
    const bool below = comes_from_below(call);
    const Box<Expr>& filter = call.as<Aggregate>()->filter;
    // Below, a filter no longer guards an argument that stays above.
    const bool moves_filter =
        filters_below(call) && (below || (!subject_->facts.may_fail(call) &&
                                          (!staging_.optional || rejects_null(*filter, is_lower_column()))));
    std::vector<Expr> filters;
    if (filter && !moves_filter) {
      lift(filters.emplace_back(*filter), false);
    }
    Expr share = below ? share_from_below(call) : share_from_above(call, moves_filter ? filter : Box<Expr>(), filters);
    if (failed_ || staging_.one_row_each) {
      return filters.empty() ? share : fail(call);
    }
    const std::string name = is_builtin_aggregate(call, {"count"}) ? "sum" : call_of(call)->function->name;
    Expr result = compose(name + "({0})", {share});
    if (!failed_ && !filters.empty()) {
      result.as<Aggregate>()->filter = Box(make_logic(Logic::And, std::move(filters)));
    }
    return result;
  }

  Subject* subject_;
  const Query* block_;
  Staging staging_;
  RelationId id_;
  std::set<RelationId> others_;
  std::vector<const Expr*> computed_keys_;  // Those of GROUP BY that the lower stage computes.
  Query lower_;
  bool failed_ = false;
};

}  // namespace

std::optional<Stages> stage_members(Subject& subject, const Query& block, const JoinGraph& graph, Members members,
                                    const std::string& name, Staging staging) {
  staging.lower = graph.ids(members);
  staging.optional = is_subset(members, graph.optional());
  const Members owner = staging.optional ? members : 0;
  Stager stager(subject, block, staging);

  JoinList below;
  JoinList::Item stage{.optional = staging.optional};
  JoinList above = graph.copy(graph.all() & ~members);
  for (const JoinGraph::Condition& condition : graph.conditions()) {
    if (condition.owner == owner && condition.reads != 0 && is_subset(condition.reads, members)) {
      below.where.push_back(*condition.expr);
    } else if (condition.owner == members) {
      stager.lift_condition(stage.on.emplace_back(*condition.expr));
    } else if (condition.owner == 0 && (condition.reads & members) != 0) {
      stager.lift_condition(above.where.emplace_back(*condition.expr));
    }
  }
  for (JoinList::Item& item : above.items) {
    std::ranges::for_each(item.on, [&](Expr& condition) { stager.lift_condition(condition); });
  }
  Stages stages{.block = stager.lift_upper_clauses()};
  if (!stager.succeeded() || (staging.optional && stage.on.empty())) {
    return std::nullopt;
  }

  for (const Members member : each_of(members)) {
    below.items.push_back({.from = graph.item(member)});
  }
  graph.install(std::move(below), stager.lower());
  stage.from = stager.take_lower_stage(name, stages);
  above.items.insert(above.items.begin() + std::countr_zero(members), std::move(stage));
  graph.install(std::move(above), stages.block);
  if (staging.one_row_each) {
    ungroup(stages.block);
  }
  return stages;
}

std::optional<Stages> stage_input(Subject& subject, const Query& block, Staging staging) {
  staging.lower = relation_ids(block);
  Stager stager(subject, block, std::move(staging));
  Stages stages{.block = stager.lift_upper_clauses()};
  if (!stager.succeeded()) {
    return std::nullopt;
  }
  stager.lower().from = block.from;
  stager.lower().where = block.where;
  stages.block.from.push_back(stager.take_lower_stage("rows", stages));
  return stages;
}

bool groups_nothing(const Stages& stages, const JoinGraph& graph, Members member) {
  std::set<ColumnId> columns;
  for (const Expr& key : stages.keys) {
    if (const auto* column = key.as<ColumnRef>()) {
      columns.insert(column->id);
    }
  }
  for (const JoinGraph::Condition& condition : graph.conditions()) {
    const auto pair = equated_columns(*condition.expr);
    if (pair && (columns.contains(pair->first) || columns.contains(pair->second))) {
      columns.insert({pair->first, pair->second});
    }
  }
  return graph.covers_key(member, columns);
}

bool is_lower_stage(const Relation& relation) {
  return relation.as<DerivedTable>() != nullptr &&
         (relation.alias.starts_with(kGroupedPrefix) || relation.alias.starts_with(kDistinctPrefix));
}

std::vector<Query*> without_stages(std::vector<Query*> blocks, const Query& statement) {
  for (const Query* block : all_blocks(statement)) {
    for (const Relation* relation : relations_of(*block)) {
      if (is_lower_stage(*relation)) {
        std::erase(blocks, block);
        std::erase(blocks, &*relation->as<DerivedTable>()->query);
      }
    }
  }
  return blocks;
}

}  // namespace pgwhet::rewrite::aggregation
