// SELECT (SELECT x FROM s WHERE s.k = t.k ORDER BY d LIMIT 1), (SELECT y FROM ... the same) FROM t
//   =>  SELECT f.x, f.y FROM t LEFT JOIN (SELECT DISTINCT ON (k) x, y, k FROM s ORDER BY k, d) f ON f.k = t.k
//   =>  SELECT f.x, f.y FROM t LEFT JOIN LATERAL (SELECT x, y FROM s WHERE s.k = t.k ORDER BY d LIMIT 1) f ON true
//
// Each subquery searches for its row again for each outer row. FirstRowToJoin sorts the table once, and also takes a
// LATERAL subquery of this form. FirstRowToLateral searches once for all subqueries that differ only in their value.
//
// For FirstRowToJoin, the subquery refers to its block only through `inner = outer` conjuncts whose equality is that of
// DISTINCT ON. With `s.d < t.d` too, rows of t with one key would have different first rows. Of tied rows, any may be
// the first, as before.
//
// NULLs: where a scalar subquery had no row, as for a NULL key, the LEFT JOIN gives its NULL.
//
// Errors: rows that nothing asks for are now read, and the planner may test conditions on them. So nothing in the
// subquery may fail, nor anything that a condition computes from it.

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/subqueries/placement.hpp"
#include "rewrite/subqueries/rules.hpp"
#include "rewrite/subqueries/same_rows.hpp"
#include "rewrite/subqueries/sites.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace subqueries;

namespace {

constexpr const char* kSortedOnce =
    "A subquery searched for its first row again for each outer row; one sort now finds those of all keys.";

bool picks_a_first_row(const Query& query, const Query& block, const Facts& facts) {
  return query.limit && !query.order_by.empty() && has_at_most_one_row(query) && only_asks_for_a_row(query) &&
         query.ctes.empty() && query.windows.empty() && !query.distinct && query.distinct_on.empty() &&
         intersects(free_relations(query), relation_ids(block)) && !anything_may_fail(query, facts);
}

// Then each search reads one index entry, which no sort can beat.
bool is_found_by_index(const Link& link, const Query& query, const Facts& facts) {
  const auto* key = link.key()->as<ColumnRef>();
  const auto* order = query.order_by.front().expr->as<ColumnRef>();
  return key != nullptr && order != nullptr && key->id.relation == order->id.relation &&
         starts_an_index(facts.relation(key->id.relation), {key->id.index, order->id.index});
}

struct FirstRows {
  Query query;  // With the subquery's outputs first.
  std::vector<Link> keys;
};

std::optional<FirstRows> for_all_keys(const Query& query, const Query& block, Subject& subject) {
  const RelationIds outer = relation_ids(block);
  std::optional<Correlation> correlation = correlate(query, outer);
  if (!correlation || !correlation->others.empty() || std::ranges::any_of(correlation->keys, [&](const Link& link) {
        return is_found_by_index(link, query, subject.facts);
      })) {
    return std::nullopt;
  }
  Query& rows = correlation->rows;
  rows.outputs = query.outputs;
  group_by_keys(rows, correlation->keys, subject.facts);
  for (const GroupKey& key : std::exchange(rows.group_by, {})) {
    std::optional<SortKey> sort_key = subject.compose.sort_key(key.expr);
    // The planner moves a condition on a key below DISTINCT ON, where it could choose between 1.0 and 1.00.
    if (!sort_key || (find_output(query, key.expr) && !equal_means_identical(key.expr))) {
      return std::nullopt;
    }
    rows.distinct_on.push_back(key.expr);
    rows.order_by.push_back(std::move(*sort_key));
  }
  for (const SortKey& key : query.order_by) {
    if (std::ranges::none_of(rows.distinct_on, [&](const Expr& each) { return same(each, *key.expr); })) {
      rows.order_by.push_back(key);
    }
  }
  if (intersects(free_relations(rows), outer)) {
    return std::nullopt;
  }
  return FirstRows{.query = std::move(rows), .keys = std::move(correlation->keys)};
}

// The scalar subqueries of a block that pick the same row.
struct Family {
  std::string form;                         // Of each, without its output.
  Query query;                              // With the outputs of all.
  std::vector<std::pair<Expr*, int>> uses;  // Each with its output.
};

void add_use(std::vector<Family>& families, Expr& use, const Facts& facts) {
  const Query& own = *use.as<Subquery>()->query;
  Query bare = own;
  bare.outputs.clear();
  const std::string form = canonical_form(bare);
  auto family = std::ranges::find(families, form, &Family::form);
  if (family == families.end()) {
    family = families.insert(family, Family{.form = form, .query = std::move(bare)});
  }
  Pairing pairing;
  const std::vector<const Relation*> partners = relations_of(std::as_const(family->query));
  for (const Relation* relation : relations_of(own)) {
    pairing.emplace(relation->id, partners[pairing.size()]->id);
  }
  const Expr value = translated(own.outputs.front().expr, pairing);
  family->uses.emplace_back(&use, expose(family->query, value, name_for(value, facts, "value")));
}

// The planner can merge an inner block into another, which makes conditions of its outputs.
bool may_feed_a_failure(Query& block, const Subject& subject) {
  const auto may_fail = [&](const Expr& clause) { return has_subquery(clause) && subject.facts.may_fail(clause); };
  if (&block == &subject.statement) {
    return std::ranges::any_of(block.where, may_fail);
  }
  bool found = false;
  for_each_clause(block, [&](const Expr& clause) { found = found || may_fail(clause); });
  return found || derived_column_feeds_a_failure(subject);
}

std::vector<Family> families_of(Query& block, const Subject& subject) {
  std::vector<Expr*> subqueries;
  for_each_clause_after_from(block, [&](Expr& clause) {
    descend(clause, [&](Expr& part) {
      if (subquery_of(part, Subquery::Kind::Scalar) != nullptr) {
        subqueries.push_back(&part);
      }
      return true;
    });
  });
  std::vector<Family> families;
  for (Expr* each : subqueries) {
    if (picks_a_first_row(*each->as<Subquery>()->query, block, subject.facts)) {
      add_use(families, *each, subject.facts);
    }
  }
  if (!families.empty() && (is_aggregated(block) || may_feed_a_failure(block, subject))) {
    families.clear();
  }
  return families;
}

// A relation over the query, whose columns take the place of the subqueries.
Relation replace_uses(const Family& family, const Query& query, Subject& subject) {
  Relation rows = make_derived_table(query, unused_name(subject.statement, "first_row"), subject.ids.next());
  for (const auto& [use, output] : family.uses) {
    *use = column_of(rows, output);
  }
  return rows;
}

std::optional<FirstRows> for_all_keys_of_lateral(const Placement& place, Subject& subject) {
  const auto* derived = place.relation().as<DerivedTable>();
  if (!place.relation().lateral || derived == nullptr || !place.follows_preserved_rows() ||
      !picks_a_first_row(*derived->query, *place.block, subject.facts)) {
    return std::nullopt;
  }
  // ON sees only its own join's inputs, and a whole row would show the new keys.
  RelationIds out_of_sight = relation_ids(*place.block);
  for (const RelationId id : place.partners()) {
    out_of_sight.erase(id);
  }
  if (intersects(free_relations(*derived->query), out_of_sight) ||
      used_columns(*place.block, place.relation().id).contains(ColumnId::kWholeRow) ||
      derived_column_feeds_a_failure(subject)) {
    return std::nullopt;
  }
  return for_all_keys(*derived->query, *place.block, subject);
}

void replace_lateral(const Placement& place, const FirstRows& first) {
  Relation& relation = place.relation();
  relation = make_derived_table(first.query, relation.alias, relation.id);
  std::vector<Expr>& conditions = place.parent != nullptr ? place.join()->on : place.block->where;
  std::erase_if(conditions, [](const Expr& each) {
    return each.is<Constant>() && each.as<Constant>()->value.value_or("").starts_with('t');
  });
  std::ranges::move(join_conditions(first.keys, first.query, relation), std::back_inserter(conditions));
  if (place.parent != nullptr) {
    place.join()->using_columns.clear();
  }
}

}  // namespace

std::vector<Match> first_row_to_join(Subject& subject) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    for (Family& family : families_of(*block, subject)) {
      if (std::optional<FirstRows> first = for_all_keys(family.query, *block, subject)) {
        matches.push_back(
            {.cause = kSortedOnce, .apply = [&subject, block, family = std::move(family), first = std::move(*first)] {
               const Relation rows = replace_uses(family, first.query, subject);
               join_groups(*block, rows, join_conditions(first.keys, first.query, rows));
             }});
      }
    }
  }
  for_each_placement(subject.statement, [&](const Placement& place) {
    if (std::optional<FirstRows> first = for_all_keys_of_lateral(place, subject)) {
      matches.push_back(
          {.cause = kSortedOnce, .apply = [place, first = std::move(*first)] { replace_lateral(place, first); }});
    }
  });
  return matches;
}

std::vector<Match> first_row_to_lateral(Subject& subject) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    for (Family& family : families_of(*block, subject)) {
      if (family.query.outputs.size() < 2) {
        continue;
      }
      matches.push_back({.cause = "Several subqueries searched for the same row; one now gives all of their values.",
                         .apply = [&subject, block, family = std::move(family)] {
                           Relation row = replace_uses(family, family.query, subject);
                           row.lateral = true;
                           FromItem left = take_joined_from(*block);
                           block->from.push_back({Join{.kind = Join::Kind::Left,
                                                       .left = Box(std::move(left)),
                                                       .right = Box(FromItem{std::move(row)}),
                                                       .on = {subject.compose("true").value()}}});
                         }});
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
