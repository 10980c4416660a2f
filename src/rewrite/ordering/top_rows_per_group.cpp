// SELECT DISTINCT ON (k) ... FROM t ORDER BY k, d DESC
//   =>  SELECT ... FROM (each value of k) groups
//       CROSS JOIN LATERAL (SELECT ... FROM t WHERE k = groups.k ORDER BY d DESC LIMIT 1) t ORDER BY k, d DESC
//
// DISTINCT ON, min and max under GROUP BY, and a ranking whose reader keeps its first n all depend on just the first
// rows of each group. With an index on (k, d), the table is cut down to those, and the block is otherwise left as it
// is. The groups come from a table that the block or its reader joins on k, from an IN on k, or else from a loose
// index scan. For any one row of the other relations, the joined rows of the table must lie in one group.
//
// NULLs: a NULL key is a group that `=` misses, so it gets a probe of its own. max skips NULLs but keeps a group that
// has nothing else. Errors: sort keys cannot fail, and all else sees fewer rows. Just outside: count(*) OVER the same
// partition needs all of its rows.

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/ordering/listed_values.hpp"
#include "rewrite/ordering/picks.hpp"
#include "rewrite/ordering/rank_filter.hpp"
#include "rewrite/ordering/rules.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace ordering;

namespace {

// The rows of each group that a block depends on.
struct Demand {
  std::vector<Expr> partition;
  std::vector<Pick> picks;
  Constraints relies_on;
};

struct Plan {
  JoinSpine spine;
  ColumnId sorted;
  std::optional<DistinctValues> groups;
  Constraints relies_on;
};

bool is_among(const Expr& value, const std::vector<Expr>& values) {
  return std::ranges::any_of(values, [&](const Expr& each) { return same(each, value); });
}

std::optional<Demand> first_rows(std::vector<Expr> partition, const std::vector<SortKey>& order, Pick pick) {
  for (const SortKey& key : order) {
    if (!has_default_order(key)) {
      return std::nullopt;
    }
    if (!is_among(*key.expr, partition)) {
      pick.order.push_back(key);
    }
  }
  return Demand{.partition = std::move(partition), .picks = {std::move(pick)}};
}

std::optional<Demand> extreme_rows(Subject& subject, const Query& block) {
  const std::optional<Extremes> extremes = extremes_of(block);
  if (!extremes || !is_indexed(subject.facts, *extremes->column)) {
    return std::nullopt;
  }
  Demand demand;
  for (const GroupKey& key : block.group_by) {
    demand.partition.push_back(key.expr);
  }
  const bool nullable = !rely_on(subject.facts.not_null(*extremes->column, row_conditions(block)), demand.relies_on);
  demand.picks = pick_extremes(subject, *extremes, nullable).value_or(std::vector<Pick>());
  return demand.picks.empty() ? std::nullopt : std::optional(std::move(demand));
}

std::optional<Demand> demand_of(Subject& subject, const Query& block) {
  if (!block.group_by.empty()) {
    return block.grouping_sets.empty() && !has_set_returning_output(block) ? extreme_rows(subject, block)
                                                                           : std::nullopt;
  }
  if (!block.distinct_on.empty() && block.windows.empty() && !is_aggregated(block) &&
      !has_set_returning_output(block)) {
    return first_rows(block.distinct_on, block.order_by, {.limit = make_bigint(subject.symbols, 1)});
  }
  const std::optional<RankFilter> filter = rank_filter(subject, block);
  return filter ? first_rows(block.windows.front().partition_by, block.windows.front().order_by,
                             {.limit = filter->limit, .with_ties = filter->with_ties})
                : std::nullopt;
}

// The table's columns among the partition keys that its conditions leave open.
std::optional<std::set<int>> open_keys(const Demand& demand, const JoinSpine& spine, RelationId table,
                                       const std::set<int>& pinned) {
  std::set<int> open;
  for (const Expr& key : demand.partition) {
    const Expr* column = bare_column(key);
    if (column != nullptr && id_of(*column).relation == table) {
      if (!pinned.contains(id_of(*column).index)) {
        open.insert(id_of(*column).index);
      }
    } else if (has_subquery(key) || !reads_none(key, {table}) || !reads_none(key, spine.attached_ids())) {
      return std::nullopt;
    }
  }
  return open;
}

// For a table that nothing else in the block supplies with groups.
bool plan_alone(Subject& subject, const Query& block, const Demand& demand, const std::set<int>& open, Plan& plan) {
  std::set<RelationId> needed{plan.sorted.relation};
  for (const Expr& key : demand.partition) {
    needed.merge(free_relations(key));
  }
  attach_parents(subject, plan.spine, needed, plan.relies_on);
  if (plan.spine.core_ids() != std::set{plan.sorted.relation}) {
    return false;
  }
  const Relation& table = plan.spine.core.front();
  const std::set<int> pinned = pinned_columns(table.id, plan.spine.conditions);
  if (open.empty()) {
    return index_order(table, pinned, {}, plan.sorted.index).has_value();
  }
  if (open.size() == 1 && join_listed_values(subject, block, plan.spine, plan.sorted, *open.begin())) {
    return true;
  }
  std::vector<Expr> filters = plan.spine.conditions;
  std::erase_if(filters, has_subquery);
  plan.groups = plan_distinct_values(subject, table, filters, open, plan.sorted.index, plan.relies_on);
  return plan.groups.has_value();
}

std::optional<Plan> plan_groups(Subject& subject, const Query& block, const Demand& demand, Plan plan) {
  const RelationId table = plan.sorted.relation;
  const std::optional<std::vector<Expr>> conditions = plan.spine.conditions_on(table);
  if (!conditions || !are_repeatable(subject.facts, *conditions, plan.relies_on)) {
    return std::nullopt;
  }
  const std::optional<std::set<int>> open = open_keys(demand, plan.spine, table, pinned_columns(table, *conditions));
  if (!open || open->contains(plan.sorted.index)) {
    return std::nullopt;
  }
  if (open->empty() && is_ordered_for_each_row(subject.facts, plan.spine, plan.sorted)) {
    return plan;
  }
  // Joins to parents are set aside there, and a key that one of them pinned would be open again.
  std::vector<Expr> own = *conditions;
  std::erase_if(own, [&, ids = plan.spine.core_ids()](const Expr& condition) {
    return std::ranges::any_of(free_relations(condition),
                               [&](RelationId id) { return id != table && ids.contains(id); });
  });
  const std::set<int> open_alone = open_keys(demand, plan.spine, table, pinned_columns(table, own)).value();
  return plan_alone(subject, block, demand, open_alone, plan) ? std::optional(std::move(plan)) : std::nullopt;
}

void add_groups(Subject& subject, const DistinctValues& values, JoinSpine& spine, std::vector<Pick>& picks) {
  const Relation groups = make_derived_table(distinct_values_query(subject, values), "each_group", subject.ids.next());
  spine.core.push_back(groups);
  for (const Pick& pick : std::exchange(picks, {})) {
    picks.push_back(pick);
    for (std::size_t i = 0; i < values.columns.size(); ++i) {
      const std::vector<Expr> operands{column_of(values.table, values.columns[i]),
                                       column_of(groups, static_cast<int>(i))};
      picks.back().conditions.push_back(subject.compose("{0} = {1}", operands).value());
      if (values.has_null) {
        picks.push_back(pick);
        add_conjunct(picks.back().conditions, subject.compose("{1} IS NULL AND {0} IS NULL", operands).value());
      }
    }
  }
}

void cut_down(Subject& subject, Query& block, Plan plan, std::vector<Pick> picks) {
  if (block.group_by.empty() && plan.spine.core.size() == 1 && plan.spine.attached.empty()) {
    block.distinct_on.clear();  // One row of each group is all that is left.
  }
  if (plan.groups) {
    add_groups(subject, *plan.groups, plan.spine, picks);
  }
  keep_picked_rows(subject, block, std::move(plan.spine), plan.sorted.relation, picks);
}

// Whether it can be computed again for each row of its reader, one group at a time.
bool can_be_lateral(const Query& block, const Use& use) {
  const auto is_stored = [](const Relation* each) {
    return table_of(*each) != nullptr && !is_view(*each) && !each->as<TableScan>()->sample;
  };
  bool nests = false;
  for_each_child_block(block, [&](const Query& /*child*/) { nests = true; });
  return !nests && !block.limit && !block.offset && !block.distinct && !use.relation->lateral &&
         (block.group_by.empty() || (block.windows.empty() && block.distinct_on.empty())) &&
         std::ranges::all_of(relations_of(block), is_stored) &&
         (use.cte_owner == nullptr || free_relations(*use.reader).empty());
}

// Whether any two evaluations choose the same rows.
bool leaves_no_choice(const Facts& facts, const Query& block, const Demand& demand, Constraints& relies_on) {
  std::vector<const Expr*> keys = pointers_to(demand.partition);
  for (const SortKey& key : demand.picks.front().order) {
    keys.push_back(&*key.expr);
  }
  const auto numbers_rows = [](const Output& output) {
    return contains(output.expr, [](const Expr& part) { return calls_builtin(part, "row_number"); });
  };
  const bool keeps_ties = demand.picks.front().with_ties && std::ranges::none_of(block.outputs, numbers_rows);
  return !block.group_by.empty() || keeps_ties || rely_on(facts.identifies_row(block, keys), relies_on);
}

// The reader's equalities between partition keys and the key of a parent table, in terms of the block.
std::vector<Expr> joins_to_parent(Subject& subject, const Query& block, const Demand& demand, const Use& use,
                                  Constraints& relies_on) {
  const RelationId id = use.relation->id;
  std::optional<JoinSpine> spine = can_be_lateral(block, use) ? read_spine(*use.reader) : std::nullopt;
  const std::optional<std::vector<Expr>> conditions = spine ? spine->conditions_on(id) : std::nullopt;
  if (!conditions) {
    return {};
  }
  std::vector<Expr> equalities;
  std::set<ColumnId> parent_columns;
  for (Expr condition : *conditions) {
    const auto columns = equated_columns(condition);
    if (!columns || (columns->first.relation == id) == (columns->second.relation == id)) {
      continue;
    }
    const auto [own, other] = columns->first.relation == id ? *columns : std::pair(columns->second, columns->first);
    if (own.index >= 0 && block.outputs[own.index].expr.is<ColumnRef>() &&
        is_among(block.outputs[own.index].expr, demand.partition)) {
      replace_columns(condition, id, [&](int index) { return block.outputs[index].expr; });
      qualify_columns(condition);
      equalities.push_back(std::move(condition));
      parent_columns.insert(other);
    }
  }
  const bool runs_once_for_each = spine->attachment_of(id) == nullptr
                                      ? spine->core.size() == 2
                                      : spine->core.size() == 1 && spine->attachment_of(id) == &spine->attached.front();
  const auto is_parent = [&](const Relation& relation) {
    Constraints needed;
    const std::vector<Expr> key = row_key(subject.facts, relation, needed);
    return !key.empty() &&
           std::ranges::all_of(key, [&](const Expr& column) { return parent_columns.contains(id_of(column)); }) &&
           (leaves_no_choice(subject.facts, block, demand, relies_on) ||
            (runs_once_for_each && rely_on(needed, relies_on)));
  };
  return std::ranges::any_of(spine->core, is_parent) ? equalities : std::vector<Expr>();
}

void make_lateral(Subject& subject, const Query& block, const Use& use) {
  const RelationId id = use.relation->id;
  if (use.cte_owner != nullptr) {
    const RelationId cte = use.relation->as<CteScan>()->cte;
    use.relation->source = DerivedTable{Box(block)};
    std::erase_if(use.cte_owner->ctes, [&](const Cte& each) { return each.id == cte; });
  }
  JoinSpine spine = read_spine(*use.reader).value();
  spine.move_last(id);
  write_spine(subject, std::move(spine), *use.reader);
  relation_in(*use.reader, id).lateral = true;
}

}  // namespace

std::optional<Match> ordering::match_top_rows(Subject& subject, Query& block) {
  const std::optional<Demand> demand = demand_of(subject, block);
  const std::optional<ColumnId> sorted =
      demand ? sorted_column(subject.facts, block, demand->picks.front().order) : std::nullopt;
  const std::optional<JoinSpine> spine = sorted ? read_spine(block) : std::nullopt;
  if (!spine) {
    return std::nullopt;
  }
  const Plan start{.spine = *spine, .sorted = *sorted, .relies_on = demand->relies_on};
  std::optional<Plan> plan;
  std::optional<Use> use = spine->core_ids().contains(sorted->relation) ? sole_use(subject, block) : std::nullopt;
  if (use) {
    Plan joined = start;
    const std::vector<Expr> equalities = joins_to_parent(subject, block, *demand, *use, joined.relies_on);
    std::ranges::copy(equalities, std::back_inserter(joined.spine.conditions));
    plan = equalities.empty() ? std::nullopt : plan_groups(subject, block, *demand, std::move(joined));
  }
  if (!plan) {
    use.reset();
    plan = plan_groups(subject, block, *demand, start);
  }
  if (!plan) {
    return std::nullopt;
  }
  return Match{.cause =
                   "All rows of each group were read to keep the first; those are now fetched from an index, "
                   "group by group.",
               .relies_on = plan->relies_on,
               .apply = [&subject, &block, plan = *plan, picks = demand->picks, use] {
                 cut_down(subject, block, plan, picks);
                 if (use) {
                   make_lateral(subject, block, *use);
                 }
               }};
}

std::vector<Match> top_rows_per_group(Subject& subject) { return match_each_block(subject, match_top_rows); }

}  // namespace pgwhet::rewrite
