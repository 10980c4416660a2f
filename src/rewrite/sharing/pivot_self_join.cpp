// WITH c AS (SELECT k, y, sum(v) AS s FROM t GROUP BY k, y)
// SELECT a.k, b.s - a.s FROM c a, c b WHERE a.k = b.k AND a.y = 1 AND b.y = 2
//   =>  WITH c AS (... WHERE y = 1 OR y = 2 ...), c_pivot AS MATERIALIZED (
//         SELECT k, max(s) FILTER (WHERE y = 1) AS a_s, max(s) FILTER (WHERE y = 2) AS b_s FROM c
//         WHERE k IS NOT NULL GROUP BY k HAVING bool_or(y = 1) AND bool_or(y = 2))
//       SELECT k, b_s - a_s FROM c_pivot
//
// Inner joins of a shared CTE with itself become one pass over it. All scans are joined on the same columns, and those
// with the columns that a scan's filters fix must be a key of the one UNION branch that the filters leave. Were the CTE
// also grouped by z, the join would give a row for each pair of z, and the pivot only one.
//
// NULLs: a NULL key joins nothing and is left out. HAVING tells a missing row from one whose values are NULL.
//
// Errors: the filters cannot fail, and the pivot is a fence, so that no condition meets a group which HAVING drops.

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/sharing/joined.hpp"
#include "rewrite/sharing/new_cte.hpp"
#include "rewrite/sharing/restriction.hpp"
#include "rewrite/sharing/rules.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace sharing;

namespace {

struct Side {
  const Relation* scan = nullptr;
  std::vector<Filter> filters;
};

struct SelfJoin {
  UsedCte used;
  Query* block = nullptr;
  std::vector<Side> sides;
  std::vector<int> keys;
};

SelfJoin self_join_in(Query& block, const UsedCte& used) {
  SelfJoin join{.used = used, .block = &block};
  const std::vector<const Expr*> conditions = row_conditions(block);
  const std::vector<const Relation*> inner = inner_joined(block);
  for (const Consumer& consumer : used.consumers) {
    if (std::ranges::count(inner, consumer.scan) > 0) {
      std::vector<Filter> filters = filters_on(*consumer.scan, conditions);
      std::erase_if(filters, [](const Filter& filter) { return filter.source == nullptr; });
      if (!filters.empty()) {
        join.sides.push_back({.scan = consumer.scan, .filters = std::move(filters)});
      }
    }
  }
  const EqualColumns equal(conditions);
  for (int index = 0; join.sides.size() > 1 && std::cmp_less(index, used.cte->query->outputs.size()); ++index) {
    const Relation& first = *join.sides.front().scan;
    const auto is_joined = [&](const Side& side) { return equal.are_equal({first.id, index}, {side.scan->id, index}); };
    if (std::ranges::all_of(join.sides, is_joined) && equal_means_identical(column_of(first, index))) {
      join.keys.push_back(index);
    }
  }
  return join;
}

// Those that a filter sets equal to a value that is the same for all rows.
std::vector<int> fixed_columns(const std::vector<Filter>& filters) {
  std::vector<int> fixed;
  for (const Filter& filter : filters) {
    for (int side = 0; side < 2 && is_equality(filter.test); ++side) {
      const Expr* operand = groupable_operand(filter.test, side);
      if (operand != nullptr && operand->is<ColumnRef>() && free_relations(filter.test.args[1 - side]).empty()) {
        fixed.push_back(operand->as<ColumnRef>()->id.index);
      }
    }
  }
  return fixed;
}

Proof has_one_row_for_each_key(const SelfJoin& join, const Side& side, const Facts& facts) {
  std::vector<const Query*> leaves = union_leaves(*join.used.cte->query);
  const Conjunction tests = tests_of(side.filters);
  std::erase_if(leaves, [&](const Query* leaf) { return is_ruled_out(*leaf, tests); });
  if (leaves.size() != 1) {
    return std::nullopt;
  }
  std::vector<int> columns = fixed_columns(side.filters);
  columns.insert(columns.end(), join.keys.begin(), join.keys.end());
  std::vector<const Expr*> given;
  for (const int index : columns) {
    if (const Expr& output = leaves.front()->outputs[index].expr;
        arrives_unchanged(output, column_of(*side.scan, index))) {
      given.push_back(&output);
    }
  }
  return facts.is_key(*leaves.front(), given);
}

// The conditions that the pivot takes over.
std::set<const Expr*> absorbed_conditions(const SelfJoin& join) {
  std::set<const Expr*> absorbed;
  std::set<RelationId> scans;
  for (const Side& side : join.sides) {
    scans.insert(side.scan->id);
    for (const Filter& filter : side.filters) {
      absorbed.insert(filter.source);
    }
  }
  for (const Expr* condition : row_conditions(*join.block)) {
    if (const auto columns = equated_columns(*condition); columns && columns->first.index == columns->second.index &&
                                                          reads_only(*condition, scans) &&
                                                          std::ranges::count(join.keys, columns->first.index) > 0) {
      absorbed.insert(condition);
    }
  }
  return absorbed;
}

// The value of a column in the one row that passes the test.
std::optional<Expr> pick(const Expr& column, const Expr& test, Composer& compose) {
  const bool is_flag = column.type->oid == type_oid::kBool;
  const std::optional<Expr> value =
      compose(is_flag ? "bool_or({0}) FILTER (WHERE {1})" : "max({0}) FILTER (WHERE {1})", {column, test});
  const bool is_lossless = value && (value->type->oid == column.type->oid || column.type->oid == type_oid::kVarchar);
  return is_lossless ? compose.cast(*value, *column.type) : std::nullopt;
}

struct Pivot {
  Query query;
  Conjunction filters;              // What any side wants. HAVING makes up for leaving them out.
  std::map<ColumnId, int> outputs;  // For the columns of the scans.
};

std::optional<Pivot> build_pivot(const SelfJoin& join, Subject& subject) {
  const Cte& cte = *join.used.cte;
  const Relation source = scan_of(cte, cte.name, join.sides.front().scan->id);
  Pivot pivot;
  pivot.query.from.push_back({source});
  for (const int key : join.keys) {
    pivot.query.group_by.push_back({.expr = column_of(source, key)});
    pivot.query.where.push_back(make_test(subject.symbols, Test::IsNotNull, column_of(source, key)));
    expose(pivot.query, column_of(source, key), source.columns[key].name);
  }
  const std::set<ColumnId> needed = columns_read(*join.block, absorbed_conditions(join));
  std::vector<Conjunction> alternatives;
  for (const Side& side : join.sides) {
    const Expr test = make_logic(Logic::And, alternatives.emplace_back(tests_of(side.filters, source.id)));
    const std::optional<Expr> is_present = subject.compose("bool_or({0})", {test});
    if (!is_present) {
      return std::nullopt;
    }
    pivot.query.having.push_back(*is_present);
    for (const ColumnId id : needed) {
      if (id.relation != side.scan->id) {
        continue;
      }
      std::optional<Expr> value = id.index < 0 ? std::nullopt : std::optional(column_of(source, id.index));
      if (value && std::ranges::count(join.keys, id.index) == 0) {
        value = pick(*value, test, subject.compose);
      }
      if (!value) {
        return std::nullopt;
      }
      pivot.outputs[id] = expose(pivot.query, *value, side.scan->alias + "_" + source.columns[id.index].name);
    }
  }
  pivot.filters = Factored(alternatives).any();
  return pivot;
}

void apply_pivot(const SelfJoin& join, const Pivot& pivot, Subject& subject) {
  std::set<RelationId> scans;
  std::vector<Conjunction> wanted;
  for (const Side& side : join.sides) {
    scans.insert(side.scan->id);
    wanted.push_back(tests_of(side.filters));
  }
  Query& source = *join.used.cte->query;
  const Restriction restriction(source, wanted, subject);
  // Filters go into the CTE or stay above it: in both places, the planner would count them twice.
  const bool restricts = join.sides.size() == join.used.consumers.size() && restriction.changes_anything();
  Query query = pivot.query;
  if (!restricts) {
    std::ranges::copy(pivot.filters, std::back_inserter(query.where));
  }
  Cte cte = make_cte(fresh_copy(std::move(query), subject.ids), join.used.cte->name + "_pivot", subject);
  cte.materialization = Cte::Materialization::Always;
  const Relation scan = scan_of(cte, cte.name, subject.ids.next());

  Query& block = *join.block;
  erase_conditions(block, absorbed_conditions(join), subject.symbols);
  replace_relations(block, scans, scan, pivot.outputs);
  if (restricts) {
    restriction.apply(source);
  }
  std::vector<Cte>& ctes = join.used.owner->ctes;
  ctes.insert(ctes.begin() + (join.used.cte - ctes.data()) + 1, std::move(cte));
}

std::optional<Match> match_pivot(const SelfJoin& join, Subject& subject) {
  Constraints constraints;
  const auto is_unique = [&](const Side& side) {
    return rely_on(has_one_row_for_each_key(join, side, subject.facts), constraints);
  };
  if (join.keys.empty() || !std::ranges::all_of(join.sides, is_unique)) {
    return std::nullopt;
  }
  std::optional<Pivot> pivot = build_pivot(join, subject);
  if (!pivot) {
    return std::nullopt;
  }
  const auto edit = [join, built = std::move(*pivot), &subject] { apply_pivot(join, built, subject); };
  return Match{.cause = "The CTE " + join.used.cte->name +
                        " was joined to itself to put its rows side by side; one grouping now does that.",
               .relies_on = std::move(constraints),
               .apply = edit};
}

}  // namespace

std::vector<Match> pivot_self_join(Subject& subject) {
  std::vector<Match> matches;
  for (const UsedCte& used : used_ctes(subject.statement)) {
    std::set<const Query*> seen;
    for (const Consumer& consumer : used.consumers) {
      if (!used.is_materialized() || std::ranges::count(used.consumers, consumer.block, &Consumer::block) < 2 ||
          !seen.insert(consumer.block).second) {
        continue;
      }
      if (std::optional<Match> match = match_pivot(self_join_in(*consumer.block, used), subject)) {
        matches.push_back(std::move(*match));
      }
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
