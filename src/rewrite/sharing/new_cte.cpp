#include "rewrite/sharing/new_cte.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/inspect.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite::sharing {

using namespace sql;

namespace {

constexpr double kFewRows = 1000;

std::set<const Expr*> echoing_clauses(const Query& block) {
  std::set<const Expr*> clauses;
  for (const GroupKey& key : block.group_by) {
    clauses.insert(&key.expr);
  }
  for (const Expr& key : block.distinct_on) {
    clauses.insert(&key);
  }
  for (const SortKey& key : block.order_by) {
    clauses.insert(&*key.expr);
  }
  return clauses;
}

void add_sites(Query& block, bool is_echo, std::vector<Site>& sites) {
  const auto add = [&](const Site& site) {
    sites.push_back(site);
    add_sites(*site.query, site.is_echo, sites);
  };
  for (Cte& cte : block.ctes) {
    add({.query = &*cte.query, .is_echo = is_echo});
  }
  for (Relation* relation : relations_of(block)) {
    if (auto* derived = relation->as<DerivedTable>()) {
      add({.query = &*derived->query, .derived_table = relation, .is_echo = is_echo});
    } else if (auto* operation = relation->as<SetOperation>()) {
      for (Query& branch : operation->branches) {
        add({.query = &branch, .is_echo = is_echo});
      }
    }
  }
  const std::set<const Expr*> echoes = echoing_clauses(block);
  for_each_clause(block, [&](Expr& clause) {
    descend(clause, [&](Expr& part) {
      if (auto* subquery = part.as<Subquery>()) {
        add({.query = &*subquery->query, .subquery = &part, .is_echo = is_echo || echoes.contains(&clause)});
      }
      return true;
    });
  });
}

bool has_relation(const Query& query, const std::function<bool(const Relation*)>& matches) {
  return std::ranges::any_of(all_blocks(query),
                             [&](const Query* block) { return std::ranges::any_of(relations_of(*block), matches); });
}

}  // namespace

std::vector<Site> sites_of(Query& statement) {
  std::vector<Site> sites;
  add_sites(statement, false, sites);
  return sites;
}

bool can_move_to_top(const Query& query, const Query& statement) {
  std::set<RelationId> reachable;
  for (const Cte& cte : statement.ctes) {
    if (!cte.recursive) {
      reachable.insert(cte.id);
    }
  }
  for (const Query* block : all_blocks(query)) {
    for (const Cte& cte : block->ctes) {
      reachable.insert(cte.id);
    }
  }
  return free_relations(query).empty() && !has_relation(query, [&](const Relation* relation) {
           const auto* scan = relation->as<CteScan>();
           const auto* table = relation->as<TableScan>();
           return (scan != nullptr && !reachable.contains(scan->cte)) || (table != nullptr && table->sample);
         });
}

bool may_be_costly(const Query& query) {
  return has_relation(query, [](const Relation* relation) {
    const db::Table* table = table_of(*relation);
    return table == nullptr ? relation->as<CteScan>() != nullptr
                            : table->estimated_rows <= 0 || table->estimated_rows >= kFewRows;
  });
}

Cte make_cte(Query query, const std::string& wish, Subject& subject) {
  std::string name = unused_name(subject.statement, wish);
  return {.id = subject.ids.next(), .name = std::move(name), .query = Box(std::move(query))};
}

bool scans_cte(const Query& query, RelationId cte) {
  return has_relation(query, [&](const Relation* relation) {
    return relation->as<CteScan>() != nullptr && relation->as<CteScan>()->cte == cte;
  });
}

void declare_at_top(Cte cte, Query& statement) {
  const auto first_reader =
      std::ranges::find_if(statement.ctes, [&](const Cte& other) { return scans_cte(*other.query, cte.id); });
  statement.ctes.insert(first_reader, std::move(cte));
}

}  // namespace pgwhet::rewrite::sharing
