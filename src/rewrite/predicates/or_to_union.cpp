// SELECT ... WHERE p OR q  =>  SELECT ... WHERE p UNION ALL SELECT ... WHERE q AND (p) IS NOT TRUE
//
// An OR across tables, with a subquery or between join conditions is tested on each joined row. In a branch of its
// own, each arm can drive an index or a join. A block that does more than filter does it over the union.
//
// Each row passes exactly one branch, that of its first true arm: NOT p would lose those for which p is NULL, and a
// plain UNION would lose duplicates. FROM and WHERE are evaluated again, so must be repeatable; two samples of a table
// differ. No arm may fail, since each now meets rows that an earlier arm or the join kept from it.

#include <algorithm>
#include <map>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/predicates/filters.hpp"
#include "rewrite/predicates/operands.hpp"
#include "rewrite/predicates/rules.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace predicates;

namespace {

constexpr std::size_t kMostArms = 16;
constexpr std::size_t kMostBranches = 6;

using Branch = std::vector<const Expr*>;  // Its arms.

// The column by which an index could answer the test.
const Expr* searched_column(const Expr& test, const Facts& facts) {
  if (!test.is<Operation>() && !test.is(Test::IsNull)) {
    return nullptr;
  }
  const auto found = std::ranges::find_if(test.args, [&](const Expr& side) { return is_indexed(side, facts, ""); });
  return found == test.args.end() ? nullptr : &unlabelled(*found);
}

// Whether an arm has a conjunct of its own that a join or an index could use.
bool can_drive(const Expr& arm, const Expr& disjunction, const Facts& facts) {
  return std::ranges::any_of(operands_of(arm, Logic::And), [&](const Expr& test) {
    const bool joins =
        !readings(test).empty() && readings(test).front().how == Comparison::Equal && free_relations(test).size() > 1;
    return (joins || has_subquery(test) || searched_column(test, facts) != nullptr) &&
           !std::ranges::all_of(disjunction.args, [&](const Expr& other) {
             return std::ranges::any_of(operands_of(other, Logic::And), [&](const Expr& c) { return same(c, test); });
           });
  });
}

// Arms on one table stay together, as its indexes combine in a bitmap; but not under a LIMIT, as a bitmap has no order.
std::vector<Branch> branches_of(const Expr& disjunction, const Query& block, const Facts& facts) {
  const bool by_column =
      block.limit && !block.order_by.empty() && std::ranges::all_of(disjunction.args, [&](const Expr& arm) {
        return !readings(arm).empty() && searched_column(arm, facts) != nullptr;
      });
  std::vector<Branch> branches;
  std::map<std::pair<std::set<RelationId>, int>, std::size_t> known;
  for (const Expr& arm : disjunction.args) {
    const std::set<RelationId> used = free_relations(arm);
    std::size_t place = branches.size();
    if (used.size() <= 1 && !has_subquery(arm)) {
      const int column = by_column ? searched_column(arm, facts)->as<ColumnRef>()->id.index : 0;
      place = known.try_emplace({used, column}, place).first->second;
    }
    branches.resize(std::max(branches.size(), place + 1));
    branches[place].push_back(&arm);
  }
  // The last arm is never tested twice.
  std::ranges::stable_partition(branches, [](const Branch& branch) { return !has_subquery(*branch.front()); });
  return branches;
}

// A CTE that gains a scan is computed whole.
bool can_scan_again(const Relation& relation, Subject& subject, Constraints& relies_on) {
  if (const auto* scan = relation.as<TableScan>()) {
    return !scan->sample && !scan->table->may_leave_choices;
  }
  if (const auto* derived = relation.as<DerivedTable>()) {
    return rely_on(subject.facts.is_repeatable(*derived->query), relies_on);
  }
  for (Query* block : relation.as<CteScan>() != nullptr ? all_blocks(subject.statement) : std::vector<Query*>()) {
    for (Cte& cte : block->ctes) {
      if (cte.id == relation.as<CteScan>()->cte) {
        return !cte.recursive && rely_on(subject.facts.is_repeatable(*cte.query), relies_on) &&
               std::ranges::none_of(cte.query->outputs,
                                    [&](const Output& output) { return subject.facts.may_fail(output.expr); });
      }
    }
  }
  return true;
}

bool can_repeat(const Query& block, Subject& subject, Constraints& relies_on) {
  bool repeatable = true;
  const auto check = [&](const Expr& clause) {
    repeatable =
        repeatable && !contains(clause, [&](const Expr& part) {
          return part.is<Subquery>() && !rely_on(subject.facts.is_repeatable(*part.as<Subquery>()->query), relies_on);
        });
  };
  std::ranges::for_each(block.where, check);
  for (const FromItem& item : block.from) {
    for_each_clause(item, check);
  }
  for (const Query* inner : all_blocks(block)) {
    for (const Relation* relation : relations_of(*inner)) {
      repeatable = repeatable && can_scan_again(*relation, subject, relies_on);
    }
  }
  return repeatable;
}

bool becomes_the_union(const Query& block, const Subject& subject) {
  return &block == &subject.statement && only_filters_and_projects(block) && block.order_by.empty();
}

// Whether each column that the clauses above WHERE use can come through a derived table.
bool can_pass_columns(const Query& block, const Facts& facts) {
  Query above = block;
  above.from.clear();
  above.where.clear();
  const std::set<RelationId> own = relation_ids(block);
  bool can = true;
  for_each_expr(above, [&](const Expr& part) {
    if (const auto* column = part.as<ColumnRef>(); column != nullptr && own.contains(column->id.relation)) {
      can = can && column->id.index >= 0 && !facts.may_fail(part);
    }
  });
  return can;
}

// The columns that a block may use ungrouped only because it groups by their table's primary key.
std::vector<Expr> ungrouped_columns(const Query& block) {
  std::vector<Expr> columns;
  const std::function<void(const Expr&)> collect = [&](const Expr& part) {
    const auto is_part = [&](const Expr& other) { return same(other, part); };
    if (part.is<Aggregate>() || std::ranges::any_of(block.group_by, is_part, &GroupKey::expr)) {
      return;
    }
    if (part.is<ColumnRef>() && std::ranges::none_of(columns, is_part)) {
      columns.push_back(part);
    }
    for_each_child(part, collect);
  };
  if (!block.group_by.empty() && block.grouping_sets.empty()) {
    std::ranges::for_each(block.outputs, collect, &Output::expr);
    std::ranges::for_each(block.having, collect);
    std::ranges::for_each(block.order_by, [&](const SortKey& key) { collect(*key.expr); });
  }
  return columns;
}

bool groups_determine(const Query& block, const std::vector<Expr>& columns, const Facts& facts,
                      Constraints& relies_on) {
  std::vector<const Expr*> keys;
  keys.reserve(block.group_by.size());
  for (const GroupKey& key : block.group_by) {
    keys.push_back(&key.expr);
  }
  return std::ranges::all_of(
      columns, [&](const Expr& column) { return rely_on(facts.determines(block, keys, column), relies_on); });
}

// `rows` has all that the branches share; `slot` is where in it the OR stands.
Query make_union(Query& rows, Expr& slot, const std::vector<Branch>& branches, Subject& subject) {
  std::vector<Expr> tests;
  for (const Branch& branch : branches) {
    std::vector<Expr> arms;
    for (const Expr* arm : branch) {
      arms.push_back(*arm);
    }
    tests.push_back(make_logic(Logic::Or, std::move(arms)));
  }
  SetOperation operation{.all = true};
  std::vector<Expr> earlier;
  for (const Expr& test : tests) {
    slot = test;
    Query branch = rows;
    branch.where.insert(branch.where.end(), earlier.begin(), earlier.end());
    flatten_logic(branch);
    operation.branches.push_back(fresh_copy(std::move(branch), subject.ids));
    earlier.push_back(not_true(test, subject.symbols));
  }
  return make_set_operation(std::move(operation), subject.ids.next());
}

void split(Query& block, const Expr* disjunction, const std::vector<Branch>& branches, Subject& subject) {
  const bool whole = becomes_the_union(block, subject);
  const std::string alias = unused_name(subject.statement, "matching");
  const std::set<RelationId> own = relation_ids(block);
  for (Expr& column : ungrouped_columns(block)) {
    block.group_by.push_back({.expr = std::move(column)});
  }
  // Moving the lists leaves their elements where they are.
  Query rows;
  rows.from = std::exchange(block.from, {});
  rows.where = std::exchange(block.where, {});
  Expr* slot = nullptr;
  for_each_clause(rows, [&](Expr& clause) { slot = &clause == disjunction ? &clause : slot; });

  if (whole) {
    rows.outputs = std::move(block.outputs);
    Query combined = make_union(rows, *slot, branches, subject);
    block.from = std::move(combined.from);
    block.outputs = std::move(combined.outputs);
    return;
  }
  const RelationId id = subject.ids.next();
  for_each_expr(block, [&](Expr& part) {
    if (auto* column = part.as<ColumnRef>(); column != nullptr && own.contains(column->id.relation)) {
      column->id = {.relation = id, .index = expose(rows, part, name_for(part, subject.facts, "value"))};
      column->qualified = false;
    }
  });
  if (rows.outputs.empty()) {
    expose(rows, make_integer(subject.symbols, 1), "one");
  }
  block.from.push_back({make_derived_table(make_union(rows, *slot, branches, subject), alias, id)});
}

std::optional<Match> match(Query& block, const Expr& disjunction, Subject& subject) {
  const Facts& facts = subject.facts;
  std::vector<Branch> branches = branches_of(disjunction, block, facts);
  if (branches.size() < 2 || branches.size() > kMostBranches ||
      std::ranges::none_of(disjunction.args, [&](const Expr& arm) { return can_drive(arm, disjunction, facts); }) ||
      may_fail_on_rows(disjunction, facts) || !free_relations(block).empty()) {
    return std::nullopt;
  }
  Constraints relies_on;
  if (!can_repeat(block, subject, relies_on) ||
      (!becomes_the_union(block, subject) && !can_pass_columns(block, facts)) ||
      !groups_determine(block, ungrouped_columns(block), facts, relies_on)) {
    return std::nullopt;
  }
  return Match{.cause = "An OR kept its arms from driving an index or a join; each now has a branch of a UNION ALL.",
               .relies_on = std::move(relies_on),
               .apply = [&subject, &block, &disjunction, branches = std::move(branches)] {
                 split(block, &disjunction, branches, subject);
               }};
}

}  // namespace

std::vector<Match> or_to_union(Subject& subject) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    for (const Expr* test : row_conditions(*block)) {
      if (test->is(Logic::Or) && test->args.size() <= kMostArms && !block->from.empty()) {
        if (std::optional<Match> found = match(*block, *test, subject)) {
          matches.push_back(std::move(*found));
        }
      }
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
