#include "rewrite/cte_fences.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "rewrite/clauses.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;

namespace {

struct Scanned {
  Cte* cte = nullptr;
  int scans = 0;

  [[nodiscard]] bool is_fence() const { return cte->recursive || is_materialized(*cte, scans); }
};

std::map<RelationId, Scanned> scanned_ctes(Query& statement) {
  std::map<RelationId, Scanned> found;
  for (Query* block : all_blocks(statement)) {
    for (Cte& cte : block->ctes) {
      found[cte.id].cte = &cte;
    }
    for (const Relation* relation : relations_of(*block)) {
      if (const auto* scan = relation->as<CteScan>()) {
        ++found[scan->cte].scans;
      }
    }
  }
  std::erase_if(found, [](const auto& each) { return each.second.scans == 0 || each.second.cte == nullptr; });
  return found;
}

}  // namespace

void apply_keeping_fences(Query& statement, const Match& match) {
  std::map<RelationId, std::pair<Cte::Materialization, bool>> before;
  for (const auto& [id, scanned] : scanned_ctes(statement)) {
    before[id] = {scanned.cte->materialization, scanned.is_fence()};
  }
  match.apply();
  for (const auto& [id, scanned] : scanned_ctes(statement)) {
    const auto was = before.find(id);
    if (was == before.end() || was->second != std::pair(scanned.cte->materialization, !scanned.is_fence())) {
      continue;
    }
    if (!scanned.is_fence()) {
      scanned.cte->materialization = Cte::Materialization::Always;
    } else if (Facts(statement).is_repeatable(*scanned.cte->query)) {
      scanned.cte->materialization = Cte::Materialization::Never;
    }
  }
}

bool may_fail_in_full(Query& query, const Subject& subject) {
  std::map<RelationId, Scanned> unseen = scanned_ctes(subject.statement);
  for (std::vector<Query*> pending = all_blocks(query); !pending.empty();) {
    Query& block = *pending.back();
    pending.pop_back();
    if (values_may_fail(block, subject.facts)) {
      return true;
    }
    for (const Relation* relation : relations_of(block)) {
      const auto* scan = relation->as<CteScan>();
      const auto source = scan == nullptr ? unseen.end() : unseen.find(scan->cte);
      if (source != unseen.end() && !source->second.is_fence()) {
        std::ranges::copy(all_blocks(*source->second.cte->query), std::back_inserter(pending));
        unseen.erase(source);
      }
    }
  }
  return false;
}

}  // namespace pgwhet::rewrite
