// WITH c AS (SELECT k, sum(v) FROM t GROUP BY k) SELECT ... FROM c JOIN d ON d.k = c.k WHERE d.y = 1
//   =>  WITH c AS (SELECT k, sum(v) FROM t WHERE k IN (SELECT d.k FROM d WHERE d.y = 1) GROUP BY k) SELECT ...
//
// The planner never takes a join below a grouping, so it computes groups that then find no partner. This restricts a
// CTE or derived table that groups, or that is materialised, to the keys that its readers' partners have.
//
// Every reader joins the same output to the same column of a stored table that it filters, and a filter on that output
// can go in as for PushFiltersIntoCte. In `c LEFT JOIN d ON d.k = c.k AND d.y = 1`, all rows of c are needed.
//
// NULLs: a NULL key passes neither the join nor IN. Errors: the partner's filters and the key cannot fail.

#include <algorithm>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/sharing/new_cte.hpp"
#include "rewrite/sharing/restriction.hpp"
#include "rewrite/sharing/rules.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace sharing;

namespace {

// A filtered table, one of whose columns equals one of the reader's.
struct Partner {
  int key = 0;
  const Relation* table = nullptr;
  int column = 0;
  std::vector<Filter> filters;

  [[nodiscard]] bool is_like(const Partner& other) const {
    return key == other.key && column == other.column && table_of(*table) == table_of(*other.table) &&
           table->as<TableScan>()->only == other.table->as<TableScan>()->only;
  }
};

// Its own filters, but for those on the joined column, which the planner or PushFiltersIntoCte passes on as they are.
std::vector<Filter> telling_filters(const Relation& table, int column, const std::vector<const Expr*>& conditions,
                                    const Facts& facts) {
  std::vector<Filter> filters = filters_on(table, conditions);
  std::erase_if(filters, [&](const Filter& filter) {
    return filter.source == nullptr || facts.may_fail(*filter.source) || !contains(filter.test, [&](const Expr& part) {
             return part.is<ColumnRef>() && part.as<ColumnRef>()->id.index != column;
           });
  });
  return filters;
}

std::vector<Partner> partners_of(const Consumer& consumer, const Facts& facts) {
  const std::vector<const Expr*> conditions = conditions_on(consumer);
  std::vector<Partner> partners;
  for (const Expr* condition : conditions) {
    const auto columns = equated_columns(*condition);
    if (!columns) {
      continue;
    }
    const auto [own, other] =
        columns->first.relation == consumer.scan->id ? *columns : std::pair(columns->second, columns->first);
    const Relation& table = facts.relation(other.relation);
    if (own.relation != consumer.scan->id || own.index < 0 || other.index < 0 || table_of(table) == nullptr ||
        table.as<TableScan>()->sample || facts.may_fail(column_of(table, other.index))) {
      continue;
    }
    // A subquery above grouping sets sees NULLs that the table does not have.
    if (const Query& owner = facts.block_of(table.id); &owner != consumer.block && !owner.grouping_sets.empty()) {
      continue;
    }
    if (std::vector<Filter> filters = telling_filters(table, other.index, conditions, facts); !filters.empty()) {
      partners.push_back({.key = own.index, .table = &table, .column = other.index, .filters = std::move(filters)});
    }
  }
  return partners;
}

// kScanned.key IN (SELECT column FROM table WHERE any reader's filters)
std::optional<Expr> membership(const Relation& scan, const std::vector<const Partner*>& partners, Subject& subject) {
  const Partner& first = *partners.front();
  const Expr column = column_of(*first.table, first.column);
  std::optional<Expr> test = subject.compose("{0} = {1}", {column_of(scan, first.key), column});
  if (!test || !equated_columns(*test)) {
    return std::nullopt;
  }
  redirect_columns(*test, scan.id, kScanned);
  replace_same(*test, column, Expr(SubqueryOutput{}, column.type, {}, column.collation));

  std::vector<Conjunction> alternatives;
  alternatives.reserve(partners.size());
  for (const Partner* partner : partners) {
    alternatives.push_back(tests_of(partner->filters, first.table->id));
  }
  Query keys;
  keys.from.push_back({*first.table});
  keys.where = Factored(alternatives).any();
  expose(keys, column, first.table->columns[first.column].name);
  return Expr(Subquery{.kind = Subquery::Kind::Any, .query = Box(std::move(keys))}, test->type, {*test});
}

bool folds_rows(const Query& query) {
  return std::ranges::any_of(union_leaves(query), [](const Query* leaf) {
    return !leaf->group_by.empty() || leaf->distinct || !leaf->distinct_on.empty() || !leaf->windows.empty();
  });
}

void add_matches(Query& query, const std::string& name, const std::vector<Consumer>& consumers, Subject& subject,
                 std::vector<Match>& matches) {
  std::vector<std::vector<Partner>> partners;
  for (const Consumer& consumer : consumers) {
    if (partners.emplace_back(partners_of(consumer, subject.facts)).empty()) {
      return;
    }
  }
  for (const Partner& first : partners.front()) {
    std::vector<const Partner*> alike{&first};
    for (std::size_t i = 1; i < partners.size(); ++i) {
      const auto found = std::ranges::find_if(partners[i], [&](const Partner& each) { return each.is_like(first); });
      if (found != partners[i].end()) {
        alike.push_back(&*found);
      }
    }
    const std::optional<Expr> filter =
        alike.size() == partners.size() ? membership(*consumers.front().scan, alike, subject) : std::nullopt;
    if (!filter) {
      continue;
    }
    if (const Restriction restriction(query, {Conjunction{*filter}}, subject); restriction.changes_anything()) {
      matches.push_back({.cause = "All of " + name + " was computed; it is now restricted to the keys that " +
                                  table_of(*first.table)->name.name + " is joined on.",
                         .apply = [restriction, &query] { restriction.apply(query); }});
    }
  }
}

}  // namespace

std::vector<Match> push_join_into_cte(Subject& subject) {
  std::vector<Match> matches;
  for (const UsedCte& used : used_ctes(subject.statement)) {
    if ((used.is_materialized() || folds_rows(*used.cte->query)) && may_be_costly(*used.cte->query)) {
      add_matches(*used.cte->query, used.cte->name, used.consumers, subject, matches);
    }
  }
  for (Query* block : all_blocks(subject.statement)) {
    for (Relation* relation : relations_of(*block)) {
      auto* derived = relation->as<DerivedTable>();
      if (derived != nullptr && !relation->lateral && folds_rows(*derived->query) && may_be_costly(*derived->query)) {
        add_matches(*derived->query, relation->alias, {{.block = block, .scan = relation}}, subject, matches);
      }
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
