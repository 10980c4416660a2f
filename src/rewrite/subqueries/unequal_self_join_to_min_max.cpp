// SELECT DISTINCT a.k FROM t a JOIN t b ON a.k = b.k AND a.x <> b.x
//   =>  SELECT a.k FROM t a WHERE a.k IS NOT NULL GROUP BY a.k HAVING min(a.x) <> max(a.x)
//
// The join makes all pairs of a key's rows to learn whether two differ. `<` and `>` are covered too.
//
// Both sides have the same source and filters, and the rest of the statement reads only their keys, whose equal values
// cannot be told apart. Nothing depends on the number of pairs: count(*) over them would change.
//
// NULLs: min and max skip a NULL x, as the comparison does. A NULL key joins nothing, so its group is left out.
//
// Errors: x is now computed for all rows, so it cannot fail; nor can the filters.

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/subqueries/readers.hpp"
#include "rewrite/subqueries/rules.hpp"
#include "rewrite/subqueries/same_rows.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace subqueries;

namespace {

struct SelfJoin {
  RelationId kept{};
  RelationId dropped{};
  Expr having;
  std::set<int> keys;
  std::vector<Expr> filters;  // Of the kept side.
  std::vector<Expr> rest;     // The block's other conditions.
  std::set<int> outputs;      // Those that stay.
  Constraints constraints;
};

// For a condition such as `a.x <> b.x`, the start of a plan.
std::optional<SelfJoin> as_inequality(const Expr& condition, const Query& block, Subject& subject) {
  using enum Comparison;
  const auto* operation = condition.as<Operation>();
  const Comparison comparison = operation != nullptr ? operation->op->comparison : None;
  if (comparison != NotEqual && comparison != Less && comparison != Greater) {
    return std::nullopt;
  }
  const RelationIds left = free_relations(condition.args.front());
  const RelationIds right = free_relations(condition.args.back());
  if (left.size() != 1 || right.size() != 1 || !reads_only(condition, relation_ids(block))) {
    return std::nullopt;
  }
  const RelationId a = *left.begin();
  const RelationId b = *right.begin();
  const std::optional<Link> link = as_link(condition, left, right);
  if (!link || !same_source(subject.facts.relation(a), subject.facts.relation(b)) ||
      !compares_partners(*link, {{a, b}}) || subject.facts.may_fail(condition)) {
    return std::nullopt;
  }
  const std::optional<Expr> least = extreme_of(*link, "min", subject.compose);
  const std::optional<Expr> greatest = extreme_of(*link, "max", subject.compose);
  if (!least || !greatest) {
    return std::nullopt;
  }
  SelfJoin plan{.kept = a, .dropped = b, .having = condition};
  plan.having.args = comparison == Greater ? std::vector{*greatest, *least} : std::vector{*least, *greatest};
  return plan;
}

std::optional<int> as_key(const Expr& condition, const SelfJoin& plan, const Facts& facts) {
  const auto columns = equated_columns(condition);
  const bool is_key = columns && columns->first.index == columns->second.index && columns->first.index >= 0 &&
                      free_relations(condition) == RelationIds{plan.kept, plan.dropped} &&
                      equal_means_identical(column_of(facts.relation(plan.kept), columns->first.index));
  return is_key ? std::optional(columns->first.index) : std::nullopt;
}

template <typename Tree>
bool reads_only_keys(const Tree& tree, const SelfJoin& plan) {
  bool only_keys = true;
  for_each_expr(tree, [&](const Expr& part) {
    const auto* column = part.as<ColumnRef>();
    if (column != nullptr && (column->id.relation == plan.kept || column->id.relation == plan.dropped)) {
      only_keys = only_keys && plan.keys.contains(column->id.index);
    }
  });
  return only_keys;
}

// Sorts the block's conditions into the plan, and says whether both sides have the same filters.
bool sort_conditions(SelfJoin& plan, const Query& block, const Expr& inequality, const Facts& facts) {
  std::vector<const Expr*> conditions = row_conditions(block);
  std::erase_if(conditions, [&](const Expr* condition) {
    const std::optional<int> key = as_key(*condition, plan, facts);
    if (key) {
      plan.keys.insert(*key);
    }
    return key || condition == &inequality;
  });
  std::vector<Expr> twins;
  for (const Expr* condition : conditions) {
    if (reads_only_keys(*condition, plan)) {
      plan.rest.push_back(*condition);
    } else if (facts.may_fail(*condition) || free_relations(*condition).size() != 1) {
      return false;
    } else if (reads_only(*condition, {plan.kept})) {
      plan.filters.push_back(*condition);
    } else {
      twins.push_back(translated(*condition, {{plan.dropped, plan.kept}}));
    }
  }
  return !plan.keys.empty() && same_conditions(plan.filters, twins);
}

bool others_read_only_keys(const SelfJoin& plan, Query block) {
  flatten_inner_joins(block);
  block.where.clear();
  for (int index = 0; Output& output : std::exchange(block.outputs, {})) {
    if (plan.outputs.contains(index++)) {
      block.outputs.push_back(std::move(output));
    }
  }
  return reads_only_keys(block, plan);
}

void leave_out_null_keys(SelfJoin& plan, Subject& subject) {
  for (const int index : plan.keys) {
    Expr key = column_of(subject.facts.relation(plan.kept), index);
    if (!rely_on(subject.facts.not_null(key), plan.constraints)) {
      plan.filters.push_back(make_test(subject.symbols, Test::IsNotNull, std::move(key)));
    }
  }
}

void group_instead(Subject& subject, Query& block, const SelfJoin& plan) {
  Readers(subject).keep_outputs(block, plan.outputs);
  const Relation source = subject.facts.relation(plan.kept);
  flatten_inner_joins(block);
  block.where = plan.rest;
  std::erase_if(block.from, [&](const FromItem& item) { return item.relation()->id == plan.dropped; });
  redirect_columns(block, plan.dropped, plan.kept);

  const bool in_place = block.from.size() == 1 && !is_aggregated(block);
  Query inner;
  Query& grouped = in_place ? block : inner;
  grouped.where.insert(grouped.where.end(), plan.filters.begin(), plan.filters.end());
  grouped.having.push_back(plan.having);
  for (const int index : plan.keys) {
    grouped.group_by.push_back({.expr = column_of(source, index)});
  }
  if (in_place) {
    return;
  }
  inner.from.push_back({source});
  for (const int index : plan.keys) {
    expose(inner, column_of(source, index), source.columns[index].name);
  }
  const Relation varied = make_derived_table(inner, unused_name(subject.statement, "varied"), subject.ids.next());
  replace_columns(block, plan.kept,
                  [&](int index) { return column_of(varied, find_output(inner, column_of(source, index)).value()); });
  std::ranges::find(block.from, plan.kept, [](const FromItem& item) { return item.relation()->id; })->item = varied;
}

}  // namespace

std::vector<Match> unequal_self_join_to_min_max(Subject& subject) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    for (const Expr* condition : row_conditions(*block)) {
      std::optional<SelfJoin> plan = as_inequality(*condition, *block, subject);
      if (!plan || has_outer_join(*block) || !sort_conditions(*plan, *block, *condition, subject.facts)) {
        continue;
      }
      Readers readers(subject);
      plan->outputs = readers.needed_outputs(*block);
      if (readers.ignores_duplicates(*block) && others_read_only_keys(*plan, *block)) {
        leave_out_null_keys(*plan, subject);
        matches.push_back({.cause = "A self-join made all pairs of a key's rows to find two that differ; their least "
                                    "and greatest values show that.",
                           .relies_on = plan->constraints,
                           .apply = [&subject, block, plan = *plan] { group_instead(subject, *block, plan); }});
      }
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
