// SELECT ... WHERE p OR q  =>  SELECT ... WHERE p UNION ALL SELECT ... WHERE q AND (p) IS NOT TRUE
//
// An OR across tables, with a subquery or between join conditions is tested on each joined row. In a branch of its
// own, each arm can drive an index or a join. A block that does more than filter does it over the union.
//
// Each row passes exactly one branch, that of its first true arm: NOT p would lose those for which p is NULL, and a
// plain UNION would lose duplicates. FROM and WHERE are evaluated again, so must be repeatable; two samples of a table
// differ. No arm may fail, since each now meets rows that an earlier arm or the join kept from it; a LIKE
// pattern that could end in a lone backslash gets a guard.
//
// A correlated EXISTS has a row if one of its branches has, so it becomes an OR of one EXISTS for each arm.

#include <algorithm>
#include <map>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/predicates/failures.hpp"
#include "rewrite/predicates/filters.hpp"
#include "rewrite/predicates/operands.hpp"
#include "rewrite/predicates/rules.hpp"
#include "rewrite/ungrouped.hpp"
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

bool may_have_expression_index(const Expr& side, const Facts& facts) {
  return !unlabelled(side).is<ColumnRef>() && contains(side, [&](const Expr& part) {
    const db::Table* table = is_worth_filtering(part, facts) && part.is<ColumnRef>()
                                 ? table_of(facts.relation(part.as<ColumnRef>()->id.relation))
                                 : nullptr;
    return table != nullptr && std::ranges::any_of(table->indexes, [](const db::Index& index) {
             return std::ranges::count(index.columns, "") > 0;
           });
  });
}

// A pattern is slow enough that it pays to test it before a join repeats its rows, even with no index.
bool may_search(const Expr& test, const Facts& facts) {
  if (calls(test, {"~~", "~~*"})) {
    return contains(test.args.front(), [&](const Expr& part) { return is_worth_filtering(part, facts); });
  }
  return searched_column(test, facts) != nullptr ||
         (test.is<Operation>() &&
          std::ranges::any_of(test.args, [&](const Expr& side) { return may_have_expression_index(side, facts); }));
}

bool joins(const Expr& test) {
  return !readings(test).empty() && readings(test).front().how == Comparison::Equal && free_relations(test).size() > 1;
}

// Whether an arm has a conjunct of its own that a join or an index could use.
bool can_drive(const Expr& arm, const Expr& disjunction, const Facts& facts) {
  return std::ranges::any_of(operands_of(arm, Logic::And), [&](const Expr& test) {
    return (joins(test) || has_subquery(test) || may_search(test, facts)) &&
           !std::ranges::all_of(disjunction.args, [&](const Expr& other) {
             return std::ranges::any_of(operands_of(other, Logic::And), [&](const Expr& c) { return same(c, test); });
           });
  });
}

// Arms on one table stay together, as its indexes combine in a bitmap; but not under a LIMIT, as a bitmap has no order.
std::vector<Branch> branches_of(const Expr& disjunction, const Query& block, const Facts& facts) {
  const bool by_column =
      block.limit && !block.order_by.empty() && std::ranges::all_of(disjunction.args, [&](const Expr& arm) {
        return std::ranges::any_of(operands_of(arm, Logic::And), [&](const Expr& test) {
          return (!readings(test).empty() || is_membership(test)) && searched_column(test, facts) != nullptr;
        });
      });
  std::vector<Branch> branches;
  std::map<std::pair<std::set<RelationId>, int>, std::size_t> known;
  for (const Expr& arm : disjunction.args) {
    const std::set<RelationId> used = free_relations(arm);
    std::size_t place = branches.size();
    if (used.size() <= 1 && !has_subquery(arm) && (!by_column || !arm.is(Logic::And))) {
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

void split(Query& block, const Expr* disjunction, const std::vector<Branch>& branches, const PatternGuards& guards,
           Subject& subject) {
  const bool whole = becomes_the_union(block, subject);
  const std::string alias = unused_name(subject.statement, "matching");
  const std::set<RelationId> own = relation_ids(block);
  add_group_keys(block, ungrouped_columns(block, own));
  // Moving the lists leaves their elements where they are.
  Query rows;
  rows.from = std::exchange(block.from, {});
  rows.where = std::exchange(block.where, {});
  Expr* slot = nullptr;
  for_each_clause(rows, [&](Expr& clause) { slot = &clause == disjunction ? &clause : slot; });
  put_guards(*slot, guards);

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
      !free_relations(block).empty()) {
    return std::nullopt;
  }
  PatternGuards guards = pattern_guards(disjunction, subject);
  Constraints relies_on;
  if (!rely_on(cannot_fail(disjunction, facts, guards), relies_on) || !can_repeat(block, subject, relies_on) ||
      (!becomes_the_union(block, subject) && !can_pass_columns(block, facts)) ||
      !rely_on(groups_determine(block, ungrouped_columns(block, relation_ids(block)), facts), relies_on)) {
    return std::nullopt;
  }
  return Match{.cause = "An OR kept its arms from driving an index or a join; each now has a branch of a UNION ALL.",
               .relies_on = std::move(relies_on),
               .apply = [&subject, &block, &disjunction, branches = std::move(branches), guards = std::move(guards)] {
                 split(block, &disjunction, branches, guards, subject);
               }};
}

// The conjunct of WHERE that is an OR whose arms each correlate the block by an equality, or the end.
auto correlating_or(const Query& block) {
  const std::set<RelationId> own = relation_ids(block);
  const auto correlates = [&](const Expr& test) { return joins(test) && !reads_only(test, own); };
  return std::ranges::find_if(block.where, [&](const Expr& test) {
    return test.is(Logic::Or) && test.args.size() <= kMostBranches &&
           std::ranges::all_of(test.args, [&](const Expr& arm) {
             return std::ranges::any_of(operands_of(arm, Logic::And), correlates);
           });
  });
}

Improved split_exists(const Filter& filter) {
  Subject& subject = filter.subject;
  const bool negated = filter.test.is(Logic::Not);
  const auto* exists = (negated ? filter.test.args.front() : filter.test).as<Subquery>();
  if (exists == nullptr || exists->kind != Subquery::Kind::Exists) {
    return std::nullopt;
  }
  const Query& original = *exists->query;
  const auto disjunction = correlating_or(original);
  if (disjunction == original.where.end()) {
    return std::nullopt;
  }
  Query rows = original;
  if (rows.limit && !rows.with_ties && integer_of(*rows.limit).value_or(0) > 0) {
    rows.limit.reset();
  }
  if (!only_filters_and_projects(rows) || subject.facts.may_fail(filter.test) ||
      !can_repeat(original, subject, filter.relies_on)) {
    return std::nullopt;
  }
  std::vector<Expr> tests;
  for (const Expr& arm : disjunction->args) {
    Query branch = rows;
    branch.where[disjunction - original.where.begin()] = arm;
    flatten_logic(branch);
    Expr test = make_exists(std::move(branch), subject.symbols);
    tests.push_back(negated ? make_not(std::move(test)) : std::move(test));
  }
  return instead(make_logic(negated ? Logic::And : Logic::Or, std::move(tests)));
}

}  // namespace

std::vector<Match> or_to_union(Subject& subject) {
  std::vector<Match> matches = improve_filters(
      subject, "An OR kept a subquery from being joined by its equalities; each arm now has an EXISTS of its own.",
      split_exists);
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
