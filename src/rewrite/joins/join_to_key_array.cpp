// ... FROM sale s JOIN day d ON d.id = s.day_id WHERE d.year = 2024
//   =>  ... AND s.day_id = ANY (ARRAY(SELECT id FROM day WHERE year = 2024))       if an index starts with day_id
//   =>  ... AND s.day_id BETWEEN (SELECT min(id) FROM day WHERE ...) AND (SELECT max(id) FROM day WHERE ...)
//
// The join implies the new condition, which drops rows in the big table's scan and lets partitions be pruned.
//
// Both tables are inner-joined, by an equality that orders and groups as the columns' own types do. NULLs: a row whose
// key is NULL, or that the new condition is not true of, has no partner. Errors: only filters that cannot fail and hold
// no subquery are repeated. Under `sale LEFT JOIN day ON ... AND d.year = 2024`, the other sales would be lost.

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/joins/rules.hpp"
#include "rewrite/joins/star.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;

namespace {

constexpr double kLeastRows = 100'000;
constexpr double kLeastKeysForRange = 1'000;
constexpr std::string_view kAmongKeys = "{0} = ANY (ARRAY(SELECT {1} AS key))";
constexpr std::string_view kWithinKeys = "{0} BETWEEN (SELECT min({1}) AS min) AND (SELECT max({1}) AS max)";

struct Place {
  Query* block;
  Lookup lookup;
  Expr condition;  // Its subqueries have no FROM and WHERE yet.
};

bool is_number_or_time(const Expr& value) { return value.type->category == 'N' || value.type->category == 'D'; }

bool is_integer(const Expr& value) {
  const db::Oid type = value.type->base->oid;
  return type == type_oid::kInt2 || type == type_oid::kInt4 || type == type_oid::kInt8;
}

// Keys tend to follow dates and numbers. Those picked by a name or a flag span the whole range.
bool may_pick_a_range(const Expr* filter) {
  return contains(*filter, [](const Expr& part) { return part.is<ColumnRef>() && is_number_or_time(part); });
}

bool is_narrowed(const Query& block, const Expr& column) {
  const auto narrows = [&](const Expr& part) {
    return part.is<Operation>() && same(without_implicit_casts(part.args.front()), column) && has_subquery(part);
  };
  return std::ranges::any_of(block.where, [&](const Expr& condition) { return contains(condition, narrows); });
}

std::optional<Expr> implied_condition(Subject& subject, const Star& star, const Lookup& lookup) {
  const Expr reference = column_of(*star.hub, lookup.hub_column);
  const Expr key = column_of(*lookup.relation, lookup.column);
  const bool same_type = reference.type->base->oid == key.type->base->oid || (is_integer(reference) && is_integer(key));
  const bool is_bigger = estimated_rows(*lookup.relation) > estimated_rows(*star.hub);
  if (lookup.filters.empty() || !same_type || is_bigger || key.type->base->element != nullptr ||
      is_narrowed(*star.block, reference) || subject.facts.may_fail(reference) || subject.facts.may_fail(key)) {
    return std::nullopt;
  }
  if (starts_an_index(*star.hub, {lookup.hub_column})) {
    return subject.compose(kAmongKeys, {reference, key});
  }
  if (!is_number_or_time(key) || !may_have_rows(*lookup.relation, kLeastKeysForRange) ||
      std::ranges::none_of(lookup.filters, may_pick_a_range)) {
    return std::nullopt;
  }
  // The planner would take the range to pass 0.5% on top of the join, so it is hidden unless it can prune partitions.
  const bool prunes = table_of(*star.hub)->kind == db::Table::Kind::Partitioned;
  const std::string range(kWithinKeys);
  return subject.compose(prunes ? range : "coalesce(" + range + ", false)", {reference, key});
}

void fill_subqueries(Place& place, IdSource& ids) {
  descend(place.condition, [&](Expr& part) {
    if (auto* subquery = part.as<Subquery>()) {
      Query& keys = *subquery->query;
      keys.from.push_back({*place.lookup.relation});
      for (const Expr* filter : place.lookup.filters) {
        keys.where.push_back(*filter);
      }
      keys.outputs.front().name = keys.outputs.front().expr.is<Aggregate>()
                                      ? keys.outputs.front().name
                                      : place.lookup.relation->columns[place.lookup.column].name;
      renumber(keys, ids);
    }
    return true;
  });
}

void add_conditions(std::vector<Place> places, IdSource& ids) {
  // The filters point into the lists that are about to grow.
  for (Place& place : places) {
    fill_subqueries(place, ids);
  }
  for (Place& place : places) {
    add_conjunct(place.block->where, std::move(place.condition));
  }
}

}  // namespace

// One match covers every use of one small table.
std::vector<Match> join_to_key_array(Subject& subject) {
  std::vector<std::vector<Place>> groups;
  for (Star& star : stars_of(subject.statement, kLeastRows)) {
    for (Lookup& lookup : star.lookups) {
      std::erase_if(lookup.filters,
                    [&](const Expr* filter) { return has_subquery(*filter) || subject.facts.may_fail(*filter); });
      std::optional<Expr> condition =
          picks_one_row(*lookup.relation, lookup.filters) ? std::nullopt : implied_condition(subject, star, lookup);
      if (!condition) {
        continue;
      }
      const auto group = std::ranges::find(groups, table_of(*lookup.relation),
                                           [](const auto& each) { return table_of(*each.front().lookup.relation); });
      (group == groups.end() ? groups.emplace_back() : *group)
          .push_back({.block = star.block, .lookup = lookup, .condition = std::move(*condition)});
    }
  }
  std::vector<Match> matches;
  matches.reserve(groups.size());
  for (std::vector<Place>& group : groups) {
    const std::string& name = table_of(*group.front().lookup.relation)->name.name;
    matches.push_back(
        {.cause = "Rows were read only to be dropped by the join to " + name + "; its keys now filter their scan.",
         .apply = [&subject, places = std::move(group)] { add_conditions(places, subject.ids); }});
  }
  return matches;
}

}  // namespace pgwhet::rewrite
