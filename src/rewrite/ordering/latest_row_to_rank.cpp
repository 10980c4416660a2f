// SELECT ... FROM t a WHERE NOT EXISTS (SELECT FROM t b WHERE b.k = a.k AND b.d > a.d)
//   =>  SELECT ... FROM (SELECT ..., rank() OVER (PARTITION BY k ORDER BY d DESC) AS place FROM t) a WHERE place = 1
//
// The same goes for LEFT JOIN ... IS NULL, for a count of later rows below n, and for a.d = (SELECT max(b.d) ...) or
// (SELECT b.d ... ORDER BY b.d DESC LIMIT 1). A row with no later one in its group has rank 1. Any other filter on b
// must be one that a meets too, and moves below the window. With a.id IN (SELECT b.id ... ORDER BY ... LIMIT n), where
// the id and the group make a key, a is the row b and so meets its filters, and the rank is row_number(). Where an
// index fits, TopRowsPerGroup follows at once.
//
// NULLs: a row with a NULL key or d has no later row, so NOT EXISTS keeps it, while it equals no subquery's value.
// Errors: the moved filters and sort keys cannot fail. Just outside: with b.paid alone, an unpaid row after the last
// paid one is kept as well.

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/joins/from_list.hpp"
#include "rewrite/ordering/join_spine.hpp"
#include "rewrite/ordering/rank_filter.hpp"
#include "rewrite/ordering/rival_probe.hpp"
#include "rewrite/ordering/rules.hpp"
#include "rewrite/ordering/sorting.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace ordering;

namespace {

struct Step {
  int column = 0;
  bool descending = false;
};

struct Ranking {
  const Relation* table = nullptr;
  std::set<int> partition;
  std::vector<Step> order;    // From the probe's comparisons,
  std::vector<SortKey> keys;  // or from its ORDER BY.
  bool breaks_ties = false;
  std::vector<Expr> filters;
  std::vector<Expr> nullable;  // Among the columns of the partition and the order.
  std::vector<Expr> guards;    // For the rows that were ranked first.
  Constraints relies_on;
};

// Reads comparisons between the same columns of the table and of its rival.
class Comparisons {
 public:
  Comparisons(Subject& subject, const Query& block, const Relation& table, RelationId rival)
      : subject_(&subject), block_(&block), table_(&table), rival_(rival) {}

  // The rival's column is equal to the table's, directly or through one of the block's own conditions.
  [[nodiscard]] std::optional<int> equal_column(const Expr& condition) const {
    const auto columns = equated_columns(condition);
    if (!columns) {
      return std::nullopt;
    }
    const auto [theirs, other] =
        columns->first.relation == rival_ ? *columns : std::pair(columns->second, columns->first);
    const ColumnId own{.relation = table_->id, .index = theirs.index};
    const std::set<ColumnId> wanted{own, other};
    const auto equates_them = [&](const Expr* each) {
      const auto equated = equated_columns(*each);
      return equated && std::set<ColumnId>{equated->first, equated->second} == wanted;
    };
    const bool equal = other == own || std::ranges::any_of(row_conditions(*block_), equates_them);
    return theirs.relation == rival_ && theirs.index >= 0 && equal ? std::optional(theirs.index) : std::nullopt;
  }

  // The order in which the condition says that the rival comes first; empty if it says something else.
  [[nodiscard]] std::vector<Step> order(const Expr& condition) const {
    if (const auto* operation = condition.as<Operation>()) {
      const bool binary = operation->form == Operation::Form::Plain && condition.args.size() == 2;
      return binary ? steps({operation->op}, condition.args) : std::vector<Step>();
    }
    if (const auto* rows = condition.as<RowComparison>()) {
      return steps(rows->operators, condition.args);
    }
    for (int side = 0; side < 2 && condition.is(Logic::Or) && condition.args.size() == 2; ++side) {
      std::vector<Step> first = order(condition.args[side]);
      const Expr& tie = condition.args[1 - side];
      for (int part = 0; part < 2 && first.size() == 1 && tie.is(Logic::And) && tie.args.size() == 2; ++part) {
        if (const std::vector<Step> rest = order(tie.args[1 - part]);
            !rest.empty() && equal_column(tie.args[part]) == first.front().column) {
          first.insert(first.end(), rest.begin(), rest.end());
          return first;
        }
      }
    }
    return {};
  }

 private:
  [[nodiscard]] std::vector<Step> steps(const std::vector<const Operator*>& operators,
                                        const std::vector<Expr>& operands) const {
    std::vector<Step> found;
    for (std::size_t i = 0; i < operators.size(); ++i) {
      const Expr* left = bare_column(operands[i]);
      const Expr* right = bare_column(operands[operators.size() + i]);
      if (left == nullptr || right == nullptr || id_of(*left).index != id_of(*right).index ||
          std::set{id_of(*left).relation, id_of(*right).relation} != std::set{table_->id, rival_}) {
        return {};
      }
      const bool greater = operators[i]->comparison == Comparison::Greater;
      const std::optional<SortKey> key = subject_->compose.sort_key(*left, greater ? "DESC" : "");
      if (!key || key->op != operators[i]) {
        return {};
      }
      found.push_back({.column = id_of(*left).index, .descending = greater == (id_of(*left).relation == rival_)});
    }
    return found;
  }

  Subject* subject_;
  const Query* block_;
  const Relation* table_;
  RelationId rival_;
};

bool read_conditions(Subject& subject, const Query& block, const Probe& probe, Ranking& ranking) {
  const Comparisons comparisons(subject, block, *ranking.table, probe.rival->id);
  for (const Expr& condition : *probe.conditions) {
    if (const std::optional<int> column = comparisons.equal_column(condition)) {
      ranking.partition.insert(*column);
    } else if (std::vector<Step> order = comparisons.order(condition);
               !order.empty() && ranking.order.empty() && probe.kind != Probe::Kind::FirstRows) {
      ranking.order = std::move(order);
    } else if (has_subquery(condition) || !reads_only(condition, {probe.rival->id}) ||
               subject.facts.may_fail(condition)) {
      return false;
    } else {
      ranking.filters.push_back(condition);
      redirect_columns(ranking.filters.back(), probe.rival->id, ranking.table->id);
    }
  }
  return !ranking.partition.empty();
}

bool meets_filters(const Query& block, const Ranking& ranking) {
  const std::vector<const Expr*> conditions = row_conditions(block);
  return std::ranges::all_of(ranking.filters, [&](const Expr& filter) {
    return std::ranges::any_of(conditions, [&](const Expr* each) { return same(*each, filter); });
  });
}

// The block's filters that keep or drop whole groups, and so leave fewer to be ranked.
void add_group_filters(const Facts& facts, const Query& block, Ranking& ranking) {
  const auto splits_groups = [&](const Expr& part) {
    return part.is<Subquery>() ||
           (part.is<ColumnRef>() && (!ranking.partition.contains(id_of(part).index) || !equal_means_identical(part)));
  };
  for (const Expr* condition : row_conditions(block)) {
    if (!contains(*condition, splits_groups) && free_relations(*condition) == std::set{ranking.table->id} &&
        !facts.may_fail(*condition) &&
        std::ranges::none_of(ranking.filters, [&](const Expr& each) { return same(each, *condition); })) {
      ranking.filters.push_back(*condition);
    }
  }
}

// Whether rows of one group that are equal in this column are one row.
bool completes_a_key(int column, Ranking& ranking) {
  const TableScan& scan = *ranking.table->as<TableScan>();
  std::set<std::string> names{scan.column_names[column]};
  for (const int index : ranking.partition) {
    names.insert(scan.column_names[index]);
  }
  const auto key = std::ranges::find_if(scan.table->keys, [&](const db::UniqueKey& each) {
    return std::ranges::all_of(each.columns, [&](const std::string& name) { return names.contains(name); });
  });
  if (key == scan.table->keys.end() || (scan.table->has_children && !scan.only)) {
    return false;
  }
  ranking.relies_on.insert(describe(*scan.table, *key));
  return true;
}

// Whether the subquery gives the rival's own version of the compared column.
bool compares_like_columns(const Probe& probe, const Expr& given, const Ranking& ranking) {
  const ColumnId column = id_of(given);
  return column.relation == probe.rival->id && column.index >= 0 &&
         id_of(*probe.compared) == ColumnId{.relation = ranking.table->id, .index = column.index};
}

bool read_first_rows(Subject& subject, const Probe& probe, Ranking& ranking) {
  const Expr& given = probe.query->outputs.front().expr;
  std::vector<SortKey> order = probe.query->order_by;
  if (!compares_like_columns(probe, given, ranking) || !sorts_only(subject.facts, order, probe.rival->id)) {
    return false;
  }
  ranking.breaks_ties = completes_a_key(id_of(given).index, ranking);
  if (!ranking.breaks_ties) {
    if (probe.places > 1 || !same(*order.front().expr, given) || !has_default_order(order.front())) {
      return false;
    }
    order.resize(1);
  }
  for (SortKey& key : order) {
    redirect_columns(*key.expr, probe.rival->id, ranking.table->id);
    add_sort_key(ranking.keys, std::move(key));
  }
  if (!rely_on(subject.facts.not_null(*probe.compared), ranking.relies_on)) {
    ranking.guards.push_back(make_test(subject.symbols, Test::IsNotNull, *probe.compared));
  }
  return true;
}

// Whether the tested column is NULL only where the LEFT JOIN found nothing, and nothing else reads the rival.
bool is_anti_join(Subject& subject, const Query& block, const Probe& probe, Ranking& ranking) {
  int uses = 0;
  const auto is_use = [&](const Expr& part) { return part.is<ColumnRef>() && id_of(part).relation == probe.rival->id; };
  for_each_expr(block, [&](const Expr& part) { uses += is_use(part) ? 1 : 0; });
  for (const Expr& condition : *probe.conditions) {
    for_each_expr(condition, [&](const Expr& part) { uses -= is_use(part) ? 1 : 0; });
  }
  return uses == 1 &&
         (subject.facts.not_null(*probe.compared, pointers_to(*probe.conditions)) ||
          rely_on(subject.facts.not_null(column_of(*ranking.table, id_of(*probe.compared).index)), ranking.relies_on));
}

bool note_nullable_columns(Subject& subject, Ranking& ranking) {
  std::set<int> columns = ranking.partition;
  for (const Step& step : ranking.order) {
    if (!columns.insert(step.column).second) {
      return false;
    }
  }
  for (const int index : columns) {
    Expr column = column_of(*ranking.table, index);
    if (is_null_tested_by_field(*column.type) || !subject.compose.sort_key(column)) {
      return false;
    }
    if (!rely_on(subject.facts.not_null(column, pointers_to(ranking.filters)), ranking.relies_on)) {
      // With several steps, a NULL in one leaves the others to decide for some pairs of rows only.
      if (ranking.order.size() > 1 && !ranking.partition.contains(index)) {
        return false;
      }
      ranking.nullable.push_back(std::move(column));
    }
  }
  return true;
}

std::optional<Ranking> plan_ranking(Subject& subject, const Query& block, const Probe& probe, const Relation& table) {
  const auto* own = table.as<TableScan>();
  const auto* theirs = probe.rival->as<TableScan>();
  if (own == nullptr || theirs == nullptr || own->table->name != theirs->table->name || own->only != theirs->only ||
      own->sample || theirs->sample || is_view(table) || is_small(table) ||
      !fits_derived_table(subject.facts, block, table.id)) {
    return std::nullopt;
  }
  Ranking ranking{.table = &table};
  if (probe.kind == Probe::Kind::Extreme) {
    const Expr& extreme = probe.query->outputs.front().expr;
    if (!compares_like_columns(probe, *bare_column(extreme.args.front()), ranking)) {
      return std::nullopt;
    }
    ranking.order.push_back({.column = id_of(*probe.compared).index, .descending = calls_builtin(extreme, "max")});
  }
  const bool fits =
      (probe.kind != Probe::Kind::LeftJoin || is_anti_join(subject, block, probe, ranking)) &&
      read_conditions(subject, block, probe, ranking) &&
      (probe.kind == Probe::Kind::FirstRows ? read_first_rows(subject, probe, ranking) : !ranking.order.empty()) &&
      (ranking.breaks_ties || meets_filters(block, ranking));
  if (!fits) {
    return std::nullopt;
  }
  add_group_filters(subject.facts, block, ranking);
  return note_nullable_columns(subject, ranking) ? std::optional(std::move(ranking)) : std::nullopt;
}

Window window_for(Subject& subject, const Ranking& ranking, bool keeps_nulls) {
  Window window{.order_by = ranking.keys};
  for (const int index : ranking.partition) {
    window.partition_by.push_back(column_of(*ranking.table, index));
  }
  for (const Step& step : ranking.order) {
    SortKey key =
        subject.compose.sort_key(column_of(*ranking.table, step.column), step.descending ? "DESC" : "").value();
    key.nulls_first = key.nulls_first && (!keeps_nulls || ranking.nullable.empty());
    window.order_by.push_back(std::move(key));
  }
  return window;
}

// Returns the block that ranks.
Query& rank_rows(Subject& subject, Query& block, std::size_t conjunct, const Probe& probe, const Ranking& ranking) {
  const bool keeps_nulls = probe.kind == Probe::Kind::FewRivals || probe.kind == Probe::Kind::LeftJoin;
  const RelationId table = ranking.table->id;
  Query rows;
  rows.from.push_back({*ranking.table});
  rows.where = ranking.filters;
  rows.windows.push_back(window_for(subject, ranking, keeps_nulls));
  std::ranges::copy(ranking.guards, std::back_inserter(block.where));
  Expr& condition = block.where[conjunct];
  if (probe.kind == Probe::Kind::LeftJoin) {
    FromItem& join = *left_join_to(block, probe.rival->id);
    FromItem preserved = std::move(*join.join()->left);
    join = std::move(preserved);
  }
  // The rank's test joins these once its column exists.
  condition = Expr(Logic::Or, condition.type);
  for (const Expr& column : ranking.nullable) {
    (keeps_nulls ? condition.args : rows.where)
        .push_back(make_test(subject.symbols, keeps_nulls ? Test::IsNull : Test::IsNotNull, column));
  }
  const RelationId id = hand_over_columns(subject, block, rows);
  const int rank =
      expose(rows, subject.compose(ranking.breaks_ties ? "row_number() OVER ()" : "rank() OVER ()").value(), "place");
  Relation& place = relation_in(block, table);
  place = make_derived_table(std::move(rows), place.alias, id);
  const std::vector<Expr> operands{column_of(place, rank), make_integer(subject.symbols, probe.places)};
  condition.args.insert(condition.args.begin(),
                        subject.compose(probe.places == 1 ? "{0} = {1}" : "{0} <= {1}", operands).value());
  condition = make_logic(Logic::Or, std::move(condition.args));
  return *place.as<DerivedTable>()->query;
}

// A derived table has no primary key for GROUP BY to lean on.
bool may_group_by_key(const Query& block, const Relation& table) {
  return std::ranges::any_of(block.group_by, [&](const GroupKey& key) {
    return key.expr.is<ColumnRef>() && id_of(key.expr).relation == table.id && id_of(key.expr).index >= 0 &&
           std::ranges::any_of(table_of(table)->keys, [&](const db::UniqueKey& each) {
             return each.primary && each.columns.front() == table.as<TableScan>()->column_names[id_of(key.expr).index];
           });
  });
}

std::optional<Match> match_block(Subject& subject, Query& block) {
  for (std::size_t conjunct = 0; conjunct < block.where.size(); ++conjunct) {
    const std::optional<Probe> probe = probe_of(block, block.where[conjunct]);
    for (const Relation* table : probe ? inner_relations(block) : std::vector<Relation*>()) {
      const std::optional<Ranking> ranking = plan_ranking(subject, block, *probe, *table);
      if (!ranking || may_group_by_key(block, *table)) {
        continue;
      }
      return Match{
          .cause = "Each row searched its own table for a later one; the first of each group is now found once.",
          .relies_on = ranking->relies_on,
          .apply = [&subject, &block, conjunct, probe = *probe, ranking = *ranking] {
            Query& ranked = rank_rows(subject, block, conjunct, probe, ranking);
            Subject edited(subject.statement, subject.compose);
            const std::optional<Match> next = match_top_rows(edited, ranked);
            if (next && std::ranges::includes(ranking.relies_on, next->relies_on)) {
              next->apply();
            }
          }};
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<Match> latest_row_to_rank(Subject& subject) { return match_each_block(subject, match_block); }

}  // namespace pgwhet::rewrite
