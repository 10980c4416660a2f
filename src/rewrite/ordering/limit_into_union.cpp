// SELECT ... FROM a UNION ALL SELECT ... FROM b ORDER BY day LIMIT 10
//   =>  (SELECT ... FROM a ORDER BY day LIMIT 10) UNION ALL (SELECT ... FROM b ORDER BY day LIMIT 10)
//       ORDER BY day LIMIT 10
//
// A row among the first n of the whole is among the first n of its branch. The limit may also be in the only reader of
// the union, whose filters then go with it. Under UNION, a branch must count distinct rows, by the union's own types.
//
// NULLs sort the same in both places. Errors: filters that can fail are not moved, and sort keys are computed for the
// rows that were sorted before. Just outside: were WHERE left behind, a branch could spend its limit on rejected rows.

#include <algorithm>
#include <utility>

#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/ordering/join_spine.hpp"
#include "rewrite/ordering/rules.hpp"
#include "rewrite/ordering/sorting.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace ordering;

namespace {

struct LimitedUnion {
  const Query* top;          // The block with the LIMIT,
  const Relation* relation;  // and its one FROM item.
  bool all;
};

struct BranchLimit {
  Query* branch;
  std::vector<Expr> filters;
  std::vector<SortKey> order;
};

std::optional<LimitedUnion> find_limit(Subject& subject, const Query& block, bool all) {
  if (block.limit || block.offset) {
    return is_top_n(block) ? std::optional(LimitedUnion{&block, block.from.front().relation(), all}) : std::nullopt;
  }
  const std::optional<Use> use = sole_use(subject, block);
  if (!use || !is_top_n(*use->reader) || relations_of(*use->reader).size() != 1 || !keeps_each_row(*use->reader) ||
      (!all && !use->reader->where.empty())) {
    return std::nullopt;
  }
  return LimitedUnion{use->reader, use->relation, all};
}

// What an expression over the union's columns is in terms of one branch.
std::optional<Expr> in_branch(Subject& subject, const Relation& relation, const Query& branch, Expr value) {
  bool possible = !has_subquery(value) && reads_only(value, {relation.id});
  for_each_expr(value, [&](Expr& part) {
    if (!possible || !part.is<ColumnRef>()) {
      return;
    }
    std::optional<Expr> own;
    if (const int index = id_of(part).index; index >= 0) {
      const Expr& output = branch.outputs.at(index).expr;
      own = output.type->oid == part.type->oid ? output : subject.compose.cast(output, *part.type);
    }
    possible = own && !has_subquery(*own) && (own->collation == part.collation || own->is<Constant>());
    if (possible) {
      part = with_types_spelled(std::move(*own));
    }
  });
  return possible ? std::optional(std::move(value)) : std::nullopt;
}

bool has_types_of(const Query& branch, const Relation& relation) {
  return std::ranges::equal(branch.outputs, relation.columns, [](const Output& output, const Column& column) {
    return output.expr.type->oid == column.type->oid && output.expr.collation == column.collation;
  });
}

std::optional<BranchLimit> plan_branch(Subject& subject, const LimitedUnion& limited, Query& branch) {
  if (!only_filters_and_projects(branch) ||
      std::ranges::all_of(relations_of(branch), [](const Relation* each) { return is_small(*each); }) ||
      (!limited.all && !has_types_of(branch, *limited.relation))) {
    return std::nullopt;
  }
  BranchLimit plan{.branch = &branch};
  for (const Expr& condition : limited.top->where) {
    std::optional<Expr> filter = in_branch(subject, *limited.relation, branch, condition);
    if (!filter || subject.facts.may_fail(*filter)) {
      return std::nullopt;
    }
    plan.filters.push_back(std::move(*filter));
  }
  for (const SortKey& key : limited.top->order_by) {
    const std::optional<Expr> value = in_branch(subject, *limited.relation, branch, *key.expr);
    if (!value || (!limited.all && !key.expr->is<ColumnRef>())) {
      return std::nullopt;
    }
    std::optional<SortKey> own = sorted_like(subject, key, limited.all ? without_widening(*value) : *value);
    if (!own) {
      return std::nullopt;
    }
    add_sort_key(plan.order, std::move(*own));
  }
  return plan.order.empty() ? std::nullopt : std::optional(std::move(plan));
}

void limit_branch(const LimitedUnion& limited, const BranchLimit& plan, const Expr& count) {
  Query& branch = *plan.branch;
  for (const Expr& filter : plan.filters) {
    add_conjunct(branch.where, filter);
  }
  branch.distinct = !limited.all;
  branch.order_by = plan.order;
  branch.limit = count;
  branch.with_ties = limited.top->with_ties;
}

}  // namespace

std::vector<Match> limit_into_union(Subject& subject) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    auto* operation =
        set_operation_of(*block) != nullptr ? block->from.front().relation()->as<SetOperation>() : nullptr;
    if (operation == nullptr || operation->kind != SetOperation::Kind::Union) {
      continue;
    }
    const std::optional<LimitedUnion> limited = find_limit(subject, *block, operation->all);
    const std::optional<Expr> count = limited ? rows_needed(subject, *limited->top) : std::nullopt;
    if (!count) {
      continue;
    }
    std::vector<BranchLimit> plans;
    for (Query& branch : operation->branches) {
      if (std::optional<BranchLimit> plan = plan_branch(subject, *limited, branch)) {
        plans.push_back(std::move(*plan));
      }
    }
    if (!plans.empty()) {
      matches.push_back(
          {.cause = "Whole branches of a UNION were read and sorted for a few rows; each now stops early.",
           .apply = [limited = *limited, plans, count = *count] {
             for (const BranchLimit& plan : plans) {
               limit_branch(limited, plan, count);
             }
           }});
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
