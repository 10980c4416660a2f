// SELECT k FROM t WHERE p UNION SELECT k FROM t WHERE q  =>  SELECT DISTINCT k FROM t WHERE p OR q
//
// Branches that differ only in their filters become one scan. They only filter and project, and have the same joins.
// Under UNION ALL no row may pass two of them, which is known where they set one column equal to different constants:
// with `y = 1` and `z = 1`, a row that has both comes twice, and would come once.
//
// NULLs: `p OR q` is true exactly where one of them is.
//
// Errors: the filters that differ cannot fail, and the outputs are computed for the same rows.

#include <algorithm>

#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/sharing/conditions.hpp"
#include "rewrite/sharing/matching.hpp"
#include "rewrite/sharing/new_cte.hpp"
#include "rewrite/sharing/rules.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace sharing;

namespace {

struct Merge {
  Query model;
  std::vector<std::size_t> branches;
  std::vector<Conjunction> conditions;  // Over the model's FROM.
};

// Whether `a` sets a value equal to a constant of which `b` is false.
bool contradicts(const Expr& a, const Expr& b) {
  for (int side = 0; side < 2 && is_equality(a); ++side) {
    const Expr& value = a.args[side];
    const Expr& constant = a.args[1 - side];
    if (constant.is<Constant>() && constant.type->oid == value.type->oid && equal_means_identical(value) &&
        groupable_operand(a, side) != nullptr) {
      Expr test = b;
      replace_same(test, value, constant);
      if (constant_truth(test) == false) {
        return true;
      }
    }
  }
  return false;
}

bool are_disjoint(const Conjunction& left, const Conjunction& right) {
  return std::ranges::any_of(left, [&](const Expr& a) {
    return std::ranges::any_of(right, [&](const Expr& b) { return contradicts(a, b) || contradicts(b, a); });
  });
}

bool is_plain_scan(const Query& branch) {
  const auto is_sampled = [](const Relation* each) {
    return table_of(*each) != nullptr && each->as<TableScan>()->sample;
  };
  return !branch.from.empty() && branch.ctes.empty() && branch.order_by.empty() && only_filters_and_projects(branch) &&
         std::ranges::none_of(relations_of(branch), is_sampled);
}

bool can_join(const Merge& merge, const Query& aligned, bool keeps_duplicates, const Facts& facts) {
  const auto suits_or = [&](const Conjunction& rest) {
    return std::ranges::none_of(
        rest, [&](const Expr& each) { return has_subquery(each) || is_join_equality(each) || facts.may_fail(each); });
  };
  const auto is_apart = [&](const Conjunction& other) { return are_disjoint(other, aligned.where); };
  const auto is_same = [](const Output& a, const Output& b) { return same(a.expr, b.expr); };
  return std::ranges::equal(merge.model.outputs, aligned.outputs, is_same) &&
         std::ranges::all_of(Factored({merge.model.where, aligned.where}).rests, suits_or) &&
         (!keeps_duplicates || std::ranges::all_of(merge.conditions, is_apart));
}

Merge plan_merge(const SetOperation& operation, std::size_t first, const Facts& facts) {
  Merge merge{.branches = {first}};
  const std::string signature = from_signature(operation.branches[first]);
  for (std::size_t i = first + 1; i < operation.branches.size(); ++i) {
    const Query& branch = operation.branches[i];
    if (from_signature(branch) != signature || !is_plain_scan(branch)) {
      continue;
    }
    if (merge.conditions.empty()) {
      merge.model = flattened(operation.branches[first]);
      merge.conditions.push_back(merge.model.where);
    }
    if (const std::optional<Query> aligned = aligned_with(merge.model, branch);
        aligned && can_join(merge, *aligned, operation.all, facts)) {
      merge.branches.push_back(i);
      merge.conditions.push_back(aligned->where);
    }
  }
  return merge;
}

void apply_merge(Query& block, const Merge& merge) {
  Relation& combined = *block.from.front().relation();
  SetOperation& operation = *combined.as<SetOperation>();
  Query merged = merge.model;
  merged.where = Factored(merge.conditions).any();
  if (merge.branches.size() < operation.branches.size()) {
    operation.branches[merge.branches.front()] = std::move(merged);
    for (std::size_t i = merge.branches.size() - 1; i > 0; --i) {
      operation.branches.erase(operation.branches.begin() + static_cast<std::ptrdiff_t>(merge.branches[i]));
    }
    return;
  }
  merged.distinct = !operation.all;
  if (block.ctes.empty() && block.order_by.empty() && !block.limit && !block.offset) {
    block = std::move(merged);
  } else {
    combined.alias = "merged";
    combined.source = DerivedTable{Box(std::move(merged))};
  }
}

}  // namespace

std::vector<Match> merge_union_scans(Subject& subject) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    const SetOperation* operation = set_operation_of(*block);
    if (operation == nullptr || operation->kind != SetOperation::Kind::Union || block->outputs.empty()) {
      continue;
    }
    std::set<std::size_t> taken;
    for (std::size_t first = 0; first < operation->branches.size(); ++first) {
      const Query& branch = operation->branches[first];
      if (taken.contains(first) || !is_plain_scan(branch) || !may_be_costly(branch)) {
        continue;
      }
      if (const Merge merge = plan_merge(*operation, first, subject.facts); merge.branches.size() > 1) {
        taken.insert(merge.branches.begin(), merge.branches.end());
        matches.push_back({.cause = "Branches of a UNION each scanned the same tables; one scan now serves them.",
                           .apply = [block, merge] { apply_merge(*block, merge); }});
      }
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
