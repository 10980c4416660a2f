#include "rewrite/sharing/restriction.hpp"

#include <algorithm>
#include <utility>

#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite::sharing {

using namespace sql;

namespace {

bool is_whole_union(const Query& query) {
  const SetOperation* operation = set_operation_of(query);
  return operation != nullptr && operation->kind == SetOperation::Kind::Union && !query.limit && !query.offset;
}

template <typename Block>
void add_leaves(Block& query, std::vector<Block*>& leaves) {
  if (!is_whole_union(query)) {
    leaves.push_back(&query);
    return;
  }
  for (Block& branch : query.from.front().relation()->template as<SetOperation>()->branches) {
    if (std::ranges::equal(branch.outputs, query.outputs, arrives_unchanged, &Output::expr, &Output::expr)) {
      add_leaves(branch, leaves);
    } else {
      leaves.push_back(&branch);
    }
  }
}

// Whether a false WHERE would leave it with no rows, and another would leave some of those that it has.
bool takes_conditions(const Query& leaf) {
  const Relation* only = leaf.from.size() == 1 ? leaf.from.front().relation() : nullptr;
  const auto has_keys = [](const GroupingSet& set) {
    return set.kind == GroupingSet::Kind::Simple && !set.keys.empty();
  };
  const bool has_total = leaf.grouping_sets.empty() ? leaf.group_by.empty() && is_aggregated(leaf)
                                                    : std::ranges::none_of(leaf.grouping_sets, has_keys);
  return (only == nullptr || (only->as<SetOperation>() == nullptr && only->as<Values>() == nullptr)) && !leaf.limit &&
         !leaf.offset && !has_total && !has_set_returning_output(leaf);
}

bool is_key_of_every_group(const Query& leaf, const Expr& value) {
  const auto is_value = [&](int key) { return same(leaf.group_by.at(key).expr, value); };
  return std::ranges::any_of(leaf.grouping_sets, [&](const GroupingSet& set) {
    return set.kind == GroupingSet::Kind::Simple && std::ranges::any_of(set.keys, is_value);
  });
}

// Whether all rows that bear on one row of the result agree on this output.
bool is_same_for_its_sources(const Query& leaf, const Expr& value) {
  if (has_aggregate_or_window(value) || has_subquery(value) ||
      (!leaf.grouping_sets.empty() && !is_key_of_every_group(leaf, value))) {
    return false;
  }
  if (free_relations(value).empty()) {
    return true;
  }
  const auto is_value = [&](const Expr& key) { return same(key, value); };
  return (leaf.group_by.empty() || value.is<ColumnRef>() ||
          std::ranges::any_of(leaf.group_by, is_value, &GroupKey::expr)) &&
         (leaf.distinct_on.empty() || std::ranges::any_of(leaf.distinct_on, is_value)) &&
         std::ranges::all_of(leaf.windows,
                             [&](const Window& window) { return std::ranges::any_of(window.partition_by, is_value); });
}

// The filter with the leaf's outputs in place of its columns, if all of those are `usable`.
std::optional<Expr> over_outputs(const Query& leaf, const Expr& filter, const ExprTest& usable) {
  const bool blocked = contains(filter, [&](const Expr& part) {
    const auto* column = part.as<ColumnRef>();
    if (column == nullptr) {
      return false;
    }
    const Expr& output = leaf.outputs.at(column->id.index).expr;
    return !arrives_unchanged(output, part) || !usable(output);
  });
  if (blocked) {
    return std::nullopt;
  }
  Expr result = filter;
  replace_columns(result, kScanned, [&](int index) { return leaf.outputs.at(index).expr; });
  return result;
}

std::optional<bool> truth_in(const Query& leaf, const Expr& filter) {
  const std::optional<Expr> test = over_outputs(leaf, filter, [&](const Expr& output) {
    return leaf.grouping_sets.empty() && !contains(output, [](const Expr& part) { return part.is<ColumnRef>(); });
  });
  return test ? constant_truth(*test) : std::nullopt;
}

// Whether the UNION's columns would keep their types if all of its branches were like this one.
bool has_types_of(const Query& branch, const Query& whole) {
  const auto agree = [](const Expr& output, const Expr& column) {
    return output.type == column.type && arrives_unchanged(output, column);
  };
  return std::ranges::equal(branch.outputs, whole.outputs, agree, &Output::expr, &Output::expr);
}

void drop_branches(Query& query, const std::set<const Query*>& dropped) {
  std::vector<Query>& branches = query.from.front().relation()->as<SetOperation>()->branches;
  std::erase_if(branches, [&](const Query& branch) { return dropped.contains(&branch); });
  for (std::size_t i = 0; i < query.outputs.size(); ++i) {
    branches.front().outputs[i].name = query.outputs[i].name;
  }
  if (branches.size() == 1) {
    Query last = std::move(branches.front());
    query = std::move(last);
  }
}

}  // namespace

std::vector<const Query*> union_leaves(const Query& query) {
  std::vector<const Query*> leaves;
  add_leaves(query, leaves);
  return leaves;
}

bool is_ruled_out(const Query& leaf, const Conjunction& filters) {
  return std::ranges::any_of(filters, [&](const Expr& filter) { return truth_in(leaf, filter) == false; });
}

bool arrives_unchanged(const Expr& output, const Expr& column) {
  return output.type->oid == column.type->oid && (output.collation == column.collation || output.is<Constant>());
}

Restriction::Restriction(const Query& query, const std::vector<Conjunction>& wanted, Subject& subject)
    : subject_(&subject) {
  for (const Query* leaf : union_leaves(query)) {
    parts_.push_back(restrict_leaf(*leaf, wanted));
  }
  if (is_whole_union(query)) {
    choose_branches_to_drop(query);
  }
}

std::optional<Expr> Restriction::as_row_condition(const Query& leaf, const Expr& filter) const {
  if (!sees_only_equality(filter) || !takes_conditions(leaf)) {
    return std::nullopt;
  }
  return over_outputs(leaf, filter, [&](const Expr& output) {
    return is_same_for_its_sources(leaf, output) && !subject_->facts.may_fail(output);
  });
}

Restriction::Part Restriction::restrict_leaf(const Query& leaf, const std::vector<Conjunction>& wanted) const {
  std::vector<Conjunction> alternatives;
  for (const Conjunction& filters : wanted) {
    if (is_ruled_out(leaf, filters)) {
      continue;
    }
    Conjunction& conditions = alternatives.emplace_back();
    for (const Expr& filter : filters) {
      if (std::optional<Expr> condition = truth_in(leaf, filter) ? std::nullopt : as_row_condition(leaf, filter)) {
        add_conjunct(conditions, std::move(*condition));
      }
    }
  }
  Part part{.leaf = &leaf, .ruled_out = alternatives.empty()};
  if (!part.ruled_out) {
    part.added = Factored(alternatives).any();
  } else if (takes_conditions(leaf)) {
    part.added.push_back(make_constant(subject_->symbols.type(type_oid::kBool), "f"));
  }
  if (!part.added.empty()) {
    const std::set<std::string> present = condition_keys(leaf.where);
    std::erase_if(part.added, [&](const Expr& condition) { return present.contains(condition_key(condition)); });
  }
  return part;
}

void Restriction::choose_branches_to_drop(const Query& query) {
  const SetOperation& operation = *set_operation_of(query);
  std::vector<Part*> unwanted;
  for (const Query& branch : operation.branches) {
    const auto part = std::ranges::find(parts_, &branch, &Part::leaf);
    if (part != parts_.end() && part->ruled_out) {
      unwanted.push_back(&*part);
    } else if (!has_types_of(branch, query)) {
      return;
    }
  }
  const bool one_can_stand_alone = operation.all && query.ctes.empty() && query.order_by.empty();
  if (operation.branches.size() - unwanted.size() >= (one_can_stand_alone ? 1U : 2U)) {
    for (Part* part : unwanted) {
      part->dropped = true;
    }
  }
}

bool Restriction::changes_anything() const {
  return std::ranges::any_of(parts_, [](const Part& part) { return part.dropped || !part.added.empty(); });
}

std::string Restriction::signature() const {
  std::string text;
  for (const Part& part : parts_) {
    text += part.ruled_out ? "none " : "some ";
    for (const std::string& key : condition_keys(part.added)) {
      text += std::to_string(key.size()) + " " + key;
    }
  }
  return text;
}

bool Restriction::enforces(const Part& part, const Expr& filter) const {
  if (part.dropped || (part.ruled_out && takes_conditions(*part.leaf)) || truth_in(*part.leaf, filter) == true) {
    return true;
  }
  const std::optional<Expr> condition = as_row_condition(*part.leaf, filter);
  return condition && condition_keys(part.added).contains(condition_key(*condition));
}

void Restriction::add_enforced(const std::vector<Filter>& filters, std::set<const Expr*>& sources) const {
  for (const Filter& filter : filters) {
    if (filter.source != nullptr &&
        std::ranges::all_of(parts_, [&](const Part& part) { return enforces(part, filter.test); })) {
      sources.insert(filter.source);
    }
  }
}

void Restriction::apply(Query& query) const {
  std::vector<Query*> leaves;
  add_leaves(query, leaves);
  std::set<const Query*> dropped;
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    for (const Expr& condition : parts_.at(i).added) {
      leaves[i]->where.push_back(fresh_copy(condition, subject_->ids));
    }
    if (parts_.at(i).dropped) {
      dropped.insert(leaves[i]);
    }
  }
  if (!dropped.empty()) {
    drop_branches(query, dropped);
  }
}

}  // namespace pgwhet::rewrite::sharing
