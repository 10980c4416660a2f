// ... WHERE t.x > (SELECT avg(s.y) FROM s WHERE s.k = t.k)
//   =>  ... FROM t, (SELECT k, avg(y) FROM s GROUP BY k) g WHERE g.k = t.k AND t.x > g.avg
//
// The subquery runs once for each outer row; grouping runs once. CorrelatedAggregateToCte is the same rewrite with the
// groups in a materialised CTE, which keeps the planner from computing them again inside a nested loop.
//
// The subquery has no GROUP BY, HAVING or LIMIT, so it gives exactly one row. Its aggregates are known ones, and it
// refers to its block only through `inner = outer` conjuncts whose equality is that of GROUP BY. So an outer row meets
// at most one group, made of exactly the rows that the subquery saw.
//
// NULLs: an outer row with no group, as with a NULL key, saw aggregates over no rows: NULL, or 0 for count. So the
// join is a LEFT JOIN and counts are coalesced. It is an inner join only where WHERE rejects that NULL anyway; with
// `(SELECT count(*) ...) = 0` an inner join would lose exactly the rows that are asked for.
//
// Errors: groups that no outer row asks for are now computed, and the planner may test conditions on them. So nothing
// in the subquery may fail, nor anything that a condition computes from the aggregates.

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/subqueries/rules.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;

namespace {

struct Correlation {
  std::size_t conjunct = 0;  // In the subquery's WHERE.
  int inner_side = 0;
};

bool is_single_aggregation(const Query& query) {
  bool plain = true;
  for_each_expr(query.outputs.front().expr, [&](const Expr& part) {
    plain = plain && !part.is<Subquery>() && (!part.is<Aggregate>() || is_plain_aggregate(part));
  });
  return plain && query.group_by.empty() && query.grouping_sets.empty() && query.having.empty() &&
         query.windows.empty() && !query.limit && !query.offset && !has_set_returning_output(query) &&
         contains(query.outputs.front().expr, [](const Expr& part) { return part.is<Aggregate>(); });
}

std::optional<Correlation> as_correlation(const Query& query, std::size_t conjunct, const std::set<RelationId>& outer) {
  const Expr& condition = query.where[conjunct];
  const std::set<RelationId> inner = relation_ids(query);
  const auto is_subquery = [](const Expr& part) { return part.is<Subquery>(); };
  for (int side = 0; side < 2 && is_equality(condition) && !contains(condition, is_subquery); ++side) {
    const std::set<RelationId> here = free_relations(condition.args[side]);
    if (intersects(here, inner) && !intersects(here, outer) &&
        !intersects(free_relations(condition.args[1 - side]), inner) && groupable_operand(condition, side) != nullptr) {
      return Correlation{.conjunct = conjunct, .inner_side = side};
    }
  }
  return std::nullopt;
}

std::vector<Expr> aggregates_in(Expr output) {
  std::vector<Expr> found;
  descend(output, [&](Expr& part) {
    if (part.is<Aggregate>() && std::ranges::none_of(found, [&](const Expr& each) { return same(each, part); })) {
      found.push_back(part);
    }
    return !part.is<Aggregate>();
  });
  return found;
}

// The subquery's rows, grouped by the inner operands: those first, then the aggregates.
Query grouped_query(const Query& query, const std::vector<Correlation>& correlations, const Facts& facts) {
  Query grouped;
  grouped.ctes = query.ctes;
  grouped.with_recursive = query.with_recursive;
  grouped.from = query.from;
  std::set<std::string> names;
  for (std::size_t i = 0; i < query.where.size(); ++i) {
    const auto correlation = std::ranges::find(correlations, i, &Correlation::conjunct);
    if (correlation == correlations.end()) {
      grouped.where.push_back(query.where[i]);
      continue;
    }
    Expr key = *groupable_operand(query.where[i], correlation->inner_side);
    if (auto* cast = key.as<Cast>(); cast != nullptr && cast->spelling == CastSpelling::None) {
      cast->spelling = CastSpelling::DoubleColon;
    }
    if (!find_output(grouped, key)) {
      const auto* column = key.as<ColumnRef>();
      const bool named = column != nullptr && column->id.index >= 0;
      const std::string name = named ? facts.relation(column->id.relation).columns[column->id.index].name : "key";
      grouped.group_by.push_back({.expr = key});
      grouped.outputs.push_back({.expr = std::move(key), .name = claim_name(name, names)});
    }
  }
  for (Expr& aggregate : aggregates_in(query.outputs.front().expr)) {
    const std::string name = claim_name(call_of(aggregate)->function->name, names);
    grouped.outputs.push_back({.expr = std::move(aggregate), .name = name});
  }
  return grouped;
}

// How a block uses a subquery.
struct Use {
  bool in_where = false;
  bool elsewhere = false;
  bool above_grouping = false;
  bool feeds_a_failure = false;  // A condition computes something fallible from it.
};

class Decorrelation {
 public:
  Decorrelation(Subject& subject, Query& block, Expr subquery)
      : subject_(&subject), block_(&block), subquery_(std::move(subquery)) {}

  // Whether all conditions hold.
  bool check() {
    const std::set<RelationId> outer = relation_ids(*block_);
    if (!is_single_aggregation(query())) {
      return false;
    }
    for (std::size_t i = 0; i < query().where.size(); ++i) {
      if (!intersects(free_relations(query().where[i]), outer)) {
        continue;
      }
      const std::optional<Correlation> correlation = as_correlation(query(), i, outer);
      if (!correlation) {
        return false;
      }
      correlations_.push_back(*correlation);
    }
    if (correlations_.empty()) {
      return false;
    }
    grouped_ = grouped_query(query(), correlations_, subject_->facts);
    find_use();
    return (use_.in_where || use_.elsewhere) && !intersects(free_relations(grouped_), outer) && raises_no_new_error() &&
           keeps_the_groups();
  }

  void apply(bool as_cte) {
    const std::string name = unused_name(subject_->statement, "by_" + grouped_.outputs.front().name);
    Relation groups = make_derived_table(grouped_, name, subject_->ids.next());
    if (as_cte) {
      const RelationId id = subject_->ids.next();
      block_->ctes.push_back(
          {.id = id, .name = name, .query = Box(grouped_), .materialization = Cte::Materialization::Always});
      groups.source = CteScan{id};
    }

    const Expr value = value_from(groups);
    for_each_own_clause([&](Expr& clause) {
      descend(clause, [&](Expr& part) {
        const bool found = same(part, subquery_);
        if (found) {
          part = value;
        }
        return !found;
      });
    });
    flatten_logic(*block_);
    for (std::size_t i = grouped_.group_by.size(); use_.above_grouping && i < groups.columns.size(); ++i) {
      block_->group_by.push_back({.expr = column_of(groups, static_cast<int>(i))});
    }
    std::vector<Expr> on = join_conditions(groups);
    join(std::move(groups), std::move(on));
  }

 private:
  [[nodiscard]] const Query& query() const { return *subquery_.as<Subquery>()->query; }

  // Not those inside FROM, which could not see the new relation.
  void for_each_own_clause(const std::function<void(Expr&)>& visit) {
    std::vector<FromItem> from = std::exchange(block_->from, {});
    for_each_clause(*block_, visit);
    block_->from = std::move(from);
  }

  void find_use() {
    const auto is_among = [](const Expr& clause, const std::vector<Expr>& list) {
      return std::ranges::any_of(list, [&](const Expr& each) { return &each == &clause; });
    };
    const bool aggregated = is_aggregated(*block_);
    for_each_own_clause([&](const Expr& clause) {
      const bool in_where = is_among(clause, block_->where);
      note_use(clause, {.in_where = in_where, .elsewhere = !in_where, .above_grouping = aggregated && !in_where},
               in_where || is_among(clause, block_->having) || block_ != &subject_->statement);
    });
  }

  // `here` is what a use at this expression would be.
  void note_use(const Expr& expr, Use here, bool may_become_a_condition) {
    const auto is_it = [&](const Expr& key) { return same(key, expr); };
    here.above_grouping =
        here.above_grouping && !expr.is<Aggregate>() && std::ranges::none_of(block_->group_by, is_it, &GroupKey::expr);
    if (same(expr, subquery_)) {
      const bool own_failure = may_become_a_condition && contains(query().outputs.front().expr, is_fallible);
      use_ = {.in_where = use_.in_where || here.in_where,
              .elsewhere = use_.elsewhere || here.elsewhere,
              .above_grouping = use_.above_grouping || here.above_grouping,
              .feeds_a_failure = use_.feeds_a_failure || here.feeds_a_failure || own_failure};
      return;
    }
    here.feeds_a_failure = here.feeds_a_failure || (may_become_a_condition && is_fallible(expr));
    for_each_child(expr, [&](const Expr& child) { note_use(child, here, may_become_a_condition); });
  }

  [[nodiscard]] bool raises_no_new_error() {
    const auto may_fail = [this](const Expr& expr) { return subject_->facts.may_fail(expr); };
    const bool outer_key_may_fail = std::ranges::any_of(correlations_, [&](const Correlation& each) {
      return contains(query().where[each.conjunct].args[1 - each.inner_side], is_fallible);
    });
    // Its conditions too: the correlation kept them from most rows, and now nothing does.
    bool inside_may_fail = false;
    for (const Query* inner : all_blocks(std::as_const(grouped_))) {
      for_each_clause(*inner, [&](const Expr& clause) { inside_may_fail = inside_may_fail || may_fail(clause); });
    }
    return !use_.feeds_a_failure && !outer_key_may_fail && !inside_may_fail && !feeds_a_failure_further_out();
  }

  // The planner can merge this block into another, and move that one's expressions down to the groups.
  [[nodiscard]] bool feeds_a_failure_further_out() const {
    bool found = false;
    if (use_.elsewhere && block_ != &subject_->statement) {
      for_each_expr(std::as_const(subject_->statement), [&](const Expr& expr) {
        found = found || (is_fallible(expr) && contains(expr, [&](const Expr& part) {
                            const auto* column = part.as<ColumnRef>();
                            return column != nullptr && !subject_->facts.definitions(column->id).empty();
                          }));
      });
    }
    return found;
  }

  // Above GROUP BY, the new columns become keys too. That splits no group if its rows all meet the same match.
  [[nodiscard]] bool keeps_the_groups() const {
    return !use_.above_grouping ||
           (block_->grouping_sets.empty() && std::ranges::all_of(correlations_, [&](const Correlation& each) {
              const Expr* outer = groupable_operand(query().where[each.conjunct], 1 - each.inner_side);
              return outer != nullptr && outer->is<ColumnRef>();
            }));
  }

  // The subquery's output, over the columns of the groups.
  [[nodiscard]] Expr value_from(const Relation& groups) const {
    Expr value = query().outputs.front().expr;
    descend(value, [&](Expr& part) {
      if (!part.is<Aggregate>()) {
        return true;
      }
      const bool is_count = call_of(part)->function->name == "count";
      part = column_of(groups, find_output(grouped_, part).value());
      if (is_count) {
        part = Expr(Choice::Coalesce, part.type, {part, make_bigint(subject_->symbols, 0)});
      }
      return false;
    });
    return value;
  }

  [[nodiscard]] std::vector<Expr> join_conditions(const Relation& groups) const {
    std::vector<Expr> conditions;
    for (const Correlation& each : correlations_) {
      const Expr& original = query().where[each.conjunct];
      const Expr& key = *groupable_operand(original, each.inner_side);
      Expr& condition = conditions.emplace_back(original);
      descend(condition.args[each.inner_side], [&](Expr& part) {
        const bool found = same(part, key);
        if (found) {
          part = column_of(groups, find_output(grouped_, key).value());
        }
        return !found;
      });
      qualify_columns(condition);
    }
    return conditions;
  }

  void join(Relation groups, std::vector<Expr> on) {
    const ExprTest is_missing = [&](const Expr& part) {
      return part.is<ColumnRef>() && part.as<ColumnRef>()->id.relation == groups.id;
    };
    const bool inner =
        std::ranges::any_of(block_->where, [&](const Expr& condition) { return rejects_null(condition, is_missing); });
    if (inner && std::ranges::none_of(block_->from, [](const FromItem& item) { return item.join() != nullptr; })) {
      block_->from.push_back({std::move(groups)});
      std::ranges::move(on, std::back_inserter(block_->where));
      return;
    }
    // ON sees only its own join's inputs, so the FROM items become one.
    FromItem left = std::move(block_->from.front());
    for (std::size_t i = 1; i < block_->from.size(); ++i) {
      left = {Join{.left = Box(std::move(left)), .right = Box(std::move(block_->from[i]))}};
    }
    block_->from = {{Join{.kind = inner ? Join::Kind::Inner : Join::Kind::Left,
                          .left = Box(std::move(left)),
                          .right = Box(FromItem{std::move(groups)}),
                          .on = std::move(on)}}};
  }

  Subject* subject_;
  Query* block_;
  Expr subquery_;
  std::vector<Correlation> correlations_;
  Query grouped_;
  Use use_;
};

std::vector<Match> find(Subject& subject, bool as_cte) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    std::set<std::string> seen;
    std::vector<const Expr*> subqueries;
    for_each_clause(*block, [&](Expr& clause) {
      descend(clause, [&](const Expr& part) {
        const auto* subquery = part.as<Subquery>();
        if (subquery != nullptr && subquery->kind == Subquery::Kind::Scalar &&
            seen.insert(canonical_form(part)).second) {
          subqueries.push_back(&part);
        }
        return true;
      });
    });
    for (const Expr* subquery : subqueries) {
      if (Decorrelation edit(subject, *block, *subquery); edit.check()) {
        matches.push_back({.cause = "An aggregate subquery ran again for each outer row; its groups are now computed "
                                    "once and joined.",
                           .apply = [edit = std::move(edit), as_cte]() mutable { edit.apply(as_cte); }});
      }
    }
  }
  return matches;
}

}  // namespace

std::vector<Match> correlated_aggregate_to_join(Subject& subject) { return find(subject, false); }
std::vector<Match> correlated_aggregate_to_cte(Subject& subject) { return find(subject, true); }

}  // namespace pgwhet::rewrite
