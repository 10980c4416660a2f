#include "rewrite/ordering/page.hpp"

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/ordering/sorting.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite::ordering {

using namespace sql;

namespace {

using ValueList = std::vector<const Expr*>;

// The lists of values by which the block merges rows.
std::vector<ValueList> merging_keys(const Query& block) {
  std::vector<ValueList> lists(2);
  for (const GroupKey& key : block.group_by) {
    lists.front().push_back(&key.expr);
  }
  lists.back() = pointers_to(block.distinct_on);
  for (std::size_t i = 0; block.distinct && i < block.outputs.size(); ++i) {
    lists.back().push_back(&block.outputs[i].expr);
  }
  std::erase_if(lists, [](const ValueList& list) { return list.empty(); });
  return lists;
}

bool determine(const Facts& facts, const Query& block, const ValueList& given, const ValueList& targets,
               Constraints& relies_on) {
  Constraints needed;
  const bool holds = !given.empty() && !targets.empty() && std::ranges::all_of(targets, [&](const Expr* target) {
    return rely_on(facts.determines(block, given, *target), needed);
  });
  if (holds) {
    relies_on.merge(needed);
  }
  return holds;
}

bool is_limited(const Relation& relation) {
  return relation.as<DerivedTable>() != nullptr && relation.as<DerivedTable>()->query->limit;
}

bool can_lead(const SortKey& key) {
  return has_default_order(key) && !has_subquery(*key.expr) && !has_aggregate_or_window(*key.expr);
}

void find_keys(Subject& subject, Page& page) {
  for (const Relation& relation : page.spine.core) {
    std::vector<Expr> key = row_key(subject.facts, relation, page.key_constraints);
    const auto can_be_joined = [&](const Expr& column) {
      const std::optional<Expr> equality = subject.compose("{0} = {0}", {column});
      return equality && equated_columns(*equality);
    };
    if (key.empty() || !std::ranges::all_of(key, can_be_joined)) {
      page.keys.clear();
      return;
    }
    std::ranges::move(key, std::back_inserter(page.keys));
  }
}

bool gives_one_row_each(const Facts& facts, const Query& block, Page& page) {
  const ValueList keys = pointers_to(page.keys);
  return !keys.empty() && (std::ranges::any_of(merging_keys(block),
                                               [&](const ValueList& list) {
                                                 return determine(facts, block, keys, list, page.relies_on);
                                               }) ||
                           rely_on(facts.identifies_row(block, keys), page.relies_on));
}

Query cut_to_page(Query rows, Query& block, const Page& page) {
  rows.order_by = page.order;
  rows.with_ties = page.with_ties;
  if (page.takes_offset) {
    rows.limit = std::exchange(block.limit, std::nullopt);
    rows.offset = std::exchange(block.offset, std::nullopt);
  } else {
    rows.limit = page.rows_needed;
  }
  return rows;
}

// A derived table has no primary key that would let its other columns be used ungrouped.
void group_by_used_columns(Query& block, RelationId page) {
  std::vector<Expr> used;
  const auto note = [&](const Expr& part) {
    if (part.is<ColumnRef>() && id_of(part).relation == page) {
      used.push_back(part);
    }
  };
  for (const Output& output : block.outputs) {
    for_each_expr(output.expr, note);
  }
  for (const SortKey& key : block.order_by) {
    for_each_expr(*key.expr, note);
  }
  for (const Expr& column : used) {
    if (std::ranges::none_of(block.group_by, [&](const GroupKey& key) { return same(key.expr, column); })) {
      block.group_by.push_back({.expr = column});
    }
  }
}

}  // namespace

std::optional<Page> plan_page(Subject& subject, const Query& block) {
  if (!is_top_n(block) || !block.having.empty() || !can_lead(block.order_by.front()) ||
      (block.group_by.empty() && is_aggregated(block))) {
    return std::nullopt;
  }
  std::optional<JoinSpine> spine = read_spine(block);
  std::optional<Expr> needed = spine ? rows_needed(subject, block) : std::nullopt;
  if (!needed) {
    return std::nullopt;
  }
  Page page{.spine = std::move(*spine), .rows_needed = std::move(*needed)};
  attach_parents(subject, page.spine, free_relations(*block.order_by.front().expr), page.relies_on);
  const std::set<RelationId> attached = page.spine.attached_ids();
  ValueList leading;
  for (const SortKey& key : block.order_by) {
    if (!can_lead(key) || !reads_none(*key.expr, attached)) {
      break;
    }
    add_sort_key(page.order, key);
    leading.push_back(&*key.expr);
  }
  if (page.order.empty() || std::ranges::any_of(page.spine.core, is_limited)) {
    return std::nullopt;
  }

  find_keys(subject, page);
  const auto tells_rows_apart = [&](const ValueList& given) {
    return determine(subject.facts, block, given, pointers_to(page.keys), page.relies_on) &&
           rely_on(page.key_constraints, page.relies_on);
  };
  if (!std::ranges::all_of(merging_keys(block), tells_rows_apart)) {
    return std::nullopt;
  }
  page.with_ties = block.with_ties || (leading.size() < block.order_by.size() && !tells_rows_apart(leading));
  page.takes_offset = !page.with_ties && gives_one_row_each(subject.facts, block, page) &&
                      rely_on(page.key_constraints, page.relies_on);
  return page;
}

void select_page(Subject& subject, Query& block, const Page& page) {
  const RelationId id =
      replace_core(subject, block, page.spine, [&](Query rows) { return cut_to_page(std::move(rows), block, page); });
  if (!block.group_by.empty()) {
    group_by_used_columns(block, id);
  }
}

void join_to_page(Subject& subject, Query& block, Page page) {
  std::vector<Relation> tables = page.spine.core;
  Query rows = cut_to_page(take_core(subject, page.spine), block, page);
  for (const Expr& key : page.keys) {
    expose(rows, key, name_for(key, subject.facts, "id"));
  }
  const Relation keys = make_derived_table(fresh_copy(std::move(rows), subject.ids), "page", subject.ids.next());
  for (std::size_t i = 0; i < page.keys.size(); ++i) {
    page.spine.conditions.push_back(
        subject.compose("{0} = {1}", {page.keys[i], column_of(keys, static_cast<int>(i))}).value());
  }
  tables.insert(tables.begin(), keys);
  page.spine.core = std::move(tables);
  write_spine(subject, std::move(page.spine), block);
}

}  // namespace pgwhet::rewrite::ordering
