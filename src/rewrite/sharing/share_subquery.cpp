// SELECT ... FROM (SELECT k, sum(v) FROM t GROUP BY k) a, (SELECT k, sum(v) FROM t GROUP BY k) b
//   =>  WITH shared AS (SELECT k, sum(v) FROM t GROUP BY k) SELECT ... FROM shared a, shared b
//
// The planner does not notice that two subqueries are the same. They may differ in aliases, output names, and the
// order of their tables, conditions and operands. They must read no outer row: `(SELECT max(v) FROM t WHERE k = o.k)`
// has no meaning at the top of the statement.
//
// NULLs play no part, and where two evaluations could differ, they could also agree.
//
// Errors: as for MaterializeCte, every output is now computed for every row, so none may fail.

#include <algorithm>
#include <map>

#include "rewrite/cte_fences.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/sharing/conditions.hpp"
#include "rewrite/sharing/matching.hpp"
#include "rewrite/sharing/new_cte.hpp"
#include "rewrite/sharing/rules.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace sharing;

namespace {

// EXISTS stops at its first row, ARRAY shows the order of rows, and a bare scan is no faster from a CTE.
bool is_worth_sharing(const Site& site) {
  const Subquery::Kind kind = site.subquery != nullptr ? site.subquery->as<Subquery>()->kind : Subquery::Kind::Any;
  const Query& query = *site.query;
  return kind != Subquery::Kind::Exists && kind != Subquery::Kind::Array && !query.outputs.empty() &&
         (!query.where.empty() || relations_of(query).size() > 1 || !only_filters_and_projects(query));
}

bool is_same_as(const Query& model, const Query& query) {
  if (query.outputs.size() != model.outputs.size() || query.group_by.size() != model.group_by.size()) {
    return false;
  }
  // Scans of a block's own CTEs have different ids, which only a comparison of the whole sees through.
  std::optional<Query> aligned = query.ctes.empty() ? aligned_with(model, query) : std::nullopt;
  if (!aligned) {
    aligned = flattened(query);
  } else if (condition_keys(aligned->where) == condition_keys(model.where)) {
    aligned->where = model.where;
  }
  for (std::size_t i = 0; i < model.outputs.size(); ++i) {
    aligned->outputs[i].name = model.outputs[i].name;
  }
  return same(*aligned, model);
}

bool can_be_shared(Query& query, const Subject& subject) {
  return may_be_costly(query) && can_move_to_top(query, subject.statement) && !may_fail_in_full(query, subject);
}

void share(const std::vector<Site>& sites, Subject& subject) {
  Query query = fresh_copy(*sites.front().query, subject.ids);
  std::set<std::string> names;
  std::vector<std::string> column_names;
  column_names.reserve(query.outputs.size());
  for (const Output& output : query.outputs) {
    column_names.push_back(claim_name(output.name == "?column?" ? "value" : output.name, names));
  }
  const bool renamed = !std::ranges::equal(column_names, query.outputs, {}, {}, &Output::name);
  Cte cte = make_cte(std::move(query), "shared", subject);
  if (renamed) {
    cte.column_names = std::move(column_names);
  }
  for (const Site& site : sites) {
    if (site.derived_table != nullptr) {
      site.derived_table->source = CteScan{cte.id};
      site.derived_table->lateral = false;
      continue;
    }
    Query reader = select_from(scan_of(cte, cte.name, subject.ids.next()));
    for (std::size_t i = 0; i < reader.outputs.size(); ++i) {
      reader.outputs[i].name = site.query->outputs[i].name;
    }
    *site.query = std::move(reader);
  }
  declare_at_top(std::move(cte), subject.statement);
}

}  // namespace

std::vector<Match> share_subquery(Subject& subject) {
  std::vector<Site> sites = sites_of(subject.statement);
  std::erase_if(sites, [](const Site& site) { return !is_worth_sharing(site); });
  std::vector<std::string> signatures;
  signatures.reserve(sites.size());
  for (const Site& site : sites) {
    signatures.push_back(site.query->ctes.empty() ? from_signature(*site.query) : "with");
  }
  std::vector<Match> matches;
  std::set<const Query*> taken;
  for (std::size_t i = 0; i < sites.size(); ++i) {
    if (taken.contains(sites[i].query) || std::ranges::count(signatures, signatures[i]) < 2 ||
        !can_be_shared(*sites[i].query, subject)) {
      continue;
    }
    const Query model = flattened(*sites[i].query);
    std::vector<Site> group{sites[i]};
    for (std::size_t j = i + 1; j < sites.size(); ++j) {
      if (signatures[j] == signatures[i] && is_same_as(model, *sites[j].query)) {
        group.push_back(sites[j]);
      }
    }
    if (std::ranges::count(group, false, &Site::is_echo) < 2) {
      continue;
    }
    for (const Site& site : group) {
      const std::vector<Query*> inside = all_blocks(*site.query);
      taken.insert(inside.begin(), inside.end());
    }
    matches.push_back({.cause = "The same subquery was computed " + std::to_string(group.size()) +
                                " times; it is now computed once, in a CTE.",
                       .apply = [group, &subject] { share(group, subject); }});
  }
  return matches;
}

}  // namespace pgwhet::rewrite
