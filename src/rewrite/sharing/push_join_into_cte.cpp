// WITH c AS (SELECT k, sum(v) FROM t GROUP BY k) SELECT ... FROM c JOIN d ON d.k = c.k WHERE d.y = 1
//   =>  WITH c AS (SELECT k, sum(v) FROM t WHERE k IN (SELECT d.k FROM d WHERE d.y = 1) GROUP BY k) SELECT ...
//
// The planner never takes a join below a grouping, so it computes groups that then find no partner. This restricts a
// CTE or derived table that groups, or that is materialised, to the keys that its readers' partners have.
//
// Every reader equates the same output with a column of a table, CTE or subquery that is filtered, or that is up to two
// joins from one that is. A filter on that output can go in as for PushFiltersIntoCte. In `c LEFT JOIN d ON d.k = c.k
// AND d.y = 1`, all rows of c are needed. A partner that is computed twice is repeatable, and none reads the CTE.
//
// NULLs: a NULL key passes neither the join nor IN.
//
// Errors: the key and the partner's values cannot fail. Nor can its filters, unless they are those of the only reader
// on a stored table, which the planner could test on every row.

#include <algorithm>
#include <utility>

#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/sharing/matching.hpp"
#include "rewrite/sharing/new_cte.hpp"
#include "rewrite/sharing/partners.hpp"
#include "rewrite/sharing/restriction.hpp"
#include "rewrite/sharing/rules.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace sharing;

namespace {

struct Target {
  Query* query = nullptr;
  std::string name;
  std::vector<Consumer> consumers;
  Query* owner = nullptr;  // Both null for a derived table.
  Cte* cte = nullptr;
};

// Whether the target can scan the CTE, if need be by moving behind it.
bool can_read(const Target& target, const UsedCte& source, const Query& statement) {
  if (source.cte == target.cte || source.owner->with_recursive || !free_relations(*source.cte->query).empty()) {
    return false;
  }
  if (source.owner != target.owner) {
    return target.cte == nullptr || source.owner == &statement;
  }
  const auto reads_target = [&](const Cte& other) { return scans_cte(*other.query, target.cte->id); };
  return source.cte < target.cte || std::none_of(target.cte + 1, source.cte + 1, reads_target);
}

void move_behind_sources(const Target& target) {
  Cte* end = target.cte + 1;
  for (Cte& other : target.owner->ctes) {
    if (&other >= end && !target.owner->with_recursive && scans_cte(*target.query, other.id)) {
      end = &other + 1;
    }
  }
  std::rotate(target.cte, target.cte + 1, end);
}

// The conditions of `keys` over the model's table, if the two differ in nothing else.
std::optional<Conjunction> filters_over(const Query& model, const Query& keys) {
  const auto is_plain = [](const Query& query) {
    return relations_of(query).size() == 1 && query.ctes.empty() && only_filters_and_projects(query) &&
           std::ranges::none_of(query.where, has_subquery);
  };
  const std::optional<Query> aligned = is_plain(model) && is_plain(keys) ? aligned_with(model, keys) : std::nullopt;
  if (!aligned || !same(aligned->outputs.front().expr, model.outputs.front().expr)) {
    return std::nullopt;
  }
  return aligned->where;
}

// One that reads the same table as `first` if there is one, and else one that can stand in a UNION with it.
const Partner* counterpart(const Partner& first, const std::vector<Partner>& partners) {
  const Expr& model = first.keys.outputs.front().expr;
  const Partner* found = nullptr;
  for (const Partner& partner : partners) {
    const Expr& output = partner.keys.outputs.front().expr;
    if (partner.key == first.key && output.type == model.type && output.collation == model.collation &&
        (found == nullptr || filters_over(first.keys, partner.keys))) {
      found = &partner;
    }
  }
  return found;
}

Query all_keys(const std::vector<const Partner*>& partners, IdSource& ids) {
  SetOperation operation{.all = true, .branches = {partners.front()->keys}};
  std::vector<Conjunction> alternatives{partners.front()->keys.where};
  for (std::size_t i = 1; i < partners.size(); ++i) {
    const Query& keys = partners[i]->keys;
    if (std::optional<Conjunction> filters = filters_over(partners.front()->keys, keys)) {
      alternatives.push_back(std::move(*filters));
    } else if (std::ranges::none_of(operation.branches, [&](const Query& other) { return same(other, keys); })) {
      operation.branches.push_back(fresh_copy(keys, ids));
    }
  }
  operation.branches.front().where = Factored(alternatives).any();
  return operation.branches.size() == 1 ? operation.branches.front()
                                        : make_set_operation(std::move(operation), ids.next());
}

// kScanned.key IN (keys)
std::optional<Expr> membership(const Relation& scan, int key, Query keys, Composer& compose) {
  const Expr& output = keys.outputs.front().expr;
  std::optional<Expr> test =
      compose("{0} = {1}", {column_of(scan, key), Expr(SubqueryOutput{}, output.type, {}, output.collation)});
  if (!test || !is_equality(*test) || groupable_operand(*test, 0) == nullptr ||
      groupable_operand(*test, 1) == nullptr) {
    return std::nullopt;
  }
  redirect_columns(*test, scan.id, kScanned);
  return Expr(Subquery{.kind = Subquery::Kind::Any, .query = Box(std::move(keys))}, test->type, {*test});
}

// In any spelling, since other rules respell the IN that this one adds.
bool tests_key_by_subquery(const Query& query, int key) {
  bool found = false;
  for (const Query* leaf : union_leaves(query)) {
    for (const Expr& condition : leaf->where) {
      if (has_subquery(condition)) {
        for_each_expr(condition, [&](const Expr& part) { found = found || same(part, leaf->outputs.at(key).expr); });
      }
    }
  }
  return found;
}

std::optional<Match> match_for(const Target& target, const std::vector<const Partner*>& partners, Subject& subject) {
  const Partner& first = *partners.front();
  const std::optional<Expr> filter =
      membership(*target.consumers.front().scan, first.key, all_keys(partners, subject.ids), subject.compose);
  if (!filter) {
    return std::nullopt;
  }
  const Restriction restriction(*target.query, {Conjunction{*filter}}, subject);
  if (!restriction.changes_anything()) {
    return std::nullopt;
  }
  Constraints constraints;
  for (const Partner* partner : partners) {
    rely_on(partner->relies_on, constraints);
  }
  return Match{.cause = "All of " + target.name + " was computed; it is now restricted to the keys that " + first.name +
                        " is joined on.",
               .relies_on = std::move(constraints),
               .apply = [restriction, target] {
                 restriction.apply(*target.query);
                 if (target.cte != nullptr) {
                   move_behind_sources(target);
                 }
               }};
}

void add_matches(const Target& target, const std::vector<UsedCte>& ctes, Subject& subject,
                 std::vector<Match>& matches) {
  const auto readable_cte = [&](RelationId id) -> const UsedCte* {
    const auto source = std::ranges::find(ctes, id, [](const UsedCte& each) { return each.cte->id; });
    return source != ctes.end() && can_read(target, *source, subject.statement) ? &*source : nullptr;
  };
  const PartnerLimits limits{.readable_cte = readable_cte, .runs_with_consumer = target.consumers.size() == 1};
  std::vector<std::vector<Partner>> partners;
  for (const Consumer& consumer : target.consumers) {
    if (partners.emplace_back(partners_of(consumer, limits, subject)).empty()) {
      return;
    }
  }
  for (const Partner& first : partners.front()) {
    std::vector<const Partner*> chosen{&first};
    for (std::size_t i = 1; i < partners.size(); ++i) {
      chosen.push_back(counterpart(first, partners[i]));
    }
    if (std::ranges::count(chosen, nullptr) > 0 || tests_key_by_subquery(*target.query, first.key)) {
      continue;
    }
    if (std::optional<Match> match = match_for(target, chosen, subject)) {
      matches.push_back(std::move(*match));
    }
  }
}

}  // namespace

std::vector<Match> push_join_into_cte(Subject& subject) {
  std::vector<Match> matches;
  const std::vector<UsedCte> ctes = used_ctes(subject.statement);
  for (const UsedCte& used : ctes) {
    Query& query = *used.cte->query;
    if ((used.is_materialized() || folds_rows(query)) && may_be_costly(query)) {
      add_matches(
          {.query = &query, .name = used.cte->name, .consumers = used.consumers, .owner = used.owner, .cte = used.cte},
          ctes, subject, matches);
    }
  }
  for (Query* block : all_blocks(subject.statement)) {
    for (Relation* relation : relations_of(*block)) {
      auto* derived = relation->as<DerivedTable>();
      if (derived != nullptr && !relation->lateral && folds_rows(*derived->query) && may_be_costly(*derived->query)) {
        const Consumer reader{.block = block, .scan = relation};
        add_matches({.query = &*derived->query, .name = relation->alias, .consumers = {reader}}, ctes, subject,
                    matches);
      }
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
