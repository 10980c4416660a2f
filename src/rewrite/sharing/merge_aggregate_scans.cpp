// SELECT (SELECT count(*) FROM t WHERE p), (SELECT sum(v) FROM t WHERE q)
//   =>  WITH totals AS (SELECT count(*) FILTER (WHERE p) AS count, sum(v) FILTER (WHERE q) AS sum FROM t WHERE p OR q)
//       SELECT (SELECT count FROM totals), (SELECT sum FROM totals)
//
// Aggregating blocks over the same FROM, with the same joins and grouping keys, are computed in one scan. They may be
// subqueries, derived tables, CTEs or branches. Scalar subqueries that read their block's row share a LATERAL item.
//
// NULLs: FILTER and WHERE both take only rows where the condition is true, and an aggregate of no rows is the same
// either way. But a group must not appear for a block that has no row in it, so those rows are counted. Its key must
// be of a type whose equal values are identical, or one block could get another's 1.0 for its own 1.00.
//
// Errors: conditions, keys and aggregates are computed for more rows, or where a CASE would have skipped them, so none
// may fail. An aggregate may if its block is computed in full anyway, since FILTER gives it just that block's rows.
// What is computed from the aggregates stays where it was. With groups, no condition in the statement may fail either:
// `WHERE s.total / s.n > 1` could be tested on a group that the block does not have, where n is 0.

#include <algorithm>

#include "rewrite/clauses.hpp"
#include "rewrite/cte_fences.hpp"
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

struct Member {
  Site site;
  Query aligned;  // Over the FROM of its group's first member.
};
using Group = std::vector<Member>;

// What a block does after it has aggregated, with HAVING as WHERE.
Query upper_part(Query block) {
  block.from.clear();
  block.group_by.clear();
  block.where = std::exchange(block.having, {});
  return block;
}

bool is_key(const Query& block, const Expr& expr) {
  return std::ranges::any_of(block.group_by, [&](const GroupKey& key) { return same(key.expr, expr); });
}

// An index gives these with no scan.
bool is_indexed_extreme(const Expr& aggregate, const Facts& facts) {
  const std::string& name = call_of(aggregate)->function->name;
  const auto* column = name == "min" || name == "max" ? aggregate.args.front().as<ColumnRef>() : nullptr;
  return column != nullptr && starts_an_index(facts.relation(column->id.relation), {column->id.index});
}

// The scalar subqueries that no CASE, COALESCE, AND or OR can skip.
void add_unguarded(const Expr& expr, std::vector<const Query*>& blocks) {
  if (const auto* subquery = expr.as<Subquery>(); subquery != nullptr && subquery->kind == Subquery::Kind::Scalar) {
    blocks.push_back(&*subquery->query);
  } else if (expr.is<Call>() || expr.is<Cast>() || expr.is<Operation>()) {
    std::ranges::for_each(expr.args, [&](const Expr& argument) { add_unguarded(argument, blocks); });
  } else if (expr.is(Choice::Coalesce)) {
    add_unguarded(expr.args.front(), blocks);
  }
}

// For a block that is computed in full, those inside it that are too.
std::vector<const Query*> parts_in_full(const Query& block, const Facts& facts) {
  std::vector<const Query*> parts;
  if (const SetOperation* operation = set_operation_of(block)) {
    for (const Query& branch : operation->branches) {
      if (operation->kind == SetOperation::Kind::Union) {
        parts.push_back(&branch);
      }
    }
    return parts;
  }
  if (!row_conditions(block).empty() || has_outer_join(block) || is_aggregated(block)) {
    return parts;
  }
  for (const Relation* relation : relations_of(block)) {
    const std::vector<Facts::Definition> sources = facts.definitions({.relation = relation->id});
    if (sources.size() == 1 && !relation->lateral && has_at_most_one_row(*sources.front().block) &&
        std::ranges::count_if(used_columns(block, relation->id), [](int index) { return index >= 0; }) ==
            std::ssize(relation->columns)) {
      parts.push_back(sources.front().block);
    }
  }
  for (std::size_t i = 0; block.from.empty() && i < block.outputs.size(); ++i) {
    add_unguarded(block.outputs[i].expr, parts);
  }
  return parts;
}

// Blocks of which the server is free to compute every row and column whenever the statement runs.
std::set<const Query*> blocks_in_full(const Subject& subject) {
  std::set<const Query*> found;
  for (std::vector<const Query*> pending{&subject.statement}; !pending.empty();) {
    const Query& block = *pending.back();
    pending.pop_back();
    if (!block.limit && !block.offset && block.having.empty() && found.insert(&block).second) {
      std::ranges::copy(parts_in_full(block, subject.facts), std::back_inserter(pending));
    }
  }
  return found;
}

// FILTER does not guard itself, what defines a column, or the last step of an aggregate for a group of no rows.
bool is_guarded_by_filter(const Expr& aggregate, bool has_groups, const Facts& facts) {
  const Box<Expr>& filter = aggregate.as<Aggregate>()->filter;
  return !(filter && facts.may_fail(*filter)) && (!has_groups || is_plain_aggregate(aggregate)) &&
         !contains(aggregate, [&](const Expr& part) { return part.is<ColumnRef>() && facts.may_fail(part); });
}

bool can_be_merged(Query& block, bool is_in_full, const Subject& subject) {
  const Facts& facts = subject.facts;
  const auto is_bad_key = [&](const Expr& key) {
    return !equal_means_identical(key) || has_subquery(key) || facts.may_fail(key) || free_relations(key).empty();
  };
  if (std::ranges::any_of(block.group_by, is_bad_key, &GroupKey::expr)) {
    return false;
  }
  bool fits = true;
  bool scans = false;
  Query upper = upper_part(block);
  for_each_clause(upper, [&](Expr& clause) {
    descend(clause, [&](const Expr& part) {
      if (part.is<Aggregate>()) {
        fits = fits && !has_subquery(part) &&
               (!facts.may_fail(part) || (is_in_full && is_guarded_by_filter(part, !block.group_by.empty(), facts)));
        scans = scans || !block.group_by.empty() || !is_indexed_extreme(part, facts);
      } else if (!is_key(block, part)) {
        fits = fits && !part.is<ColumnRef>() && !part.is<Subquery>() && !part.is<Grouping>();
        return true;
      }
      return false;
    });
  });
  Query rows = flattened(block);
  rows.outputs.clear();
  rows.having.clear();
  rows.order_by.clear();
  for_each_expr(rows, [&](const Expr& part) { fits = fits && !is_fallible(part); });
  return fits && scans && std::ranges::none_of(rows.where, [&](const Expr& each) { return facts.may_fail(each); }) &&
         !may_fail_in_full(rows, subject);
}

bool aggregates_plainly(const Site& site) {
  const Query& block = *site.query;
  return !block.from.empty() && block.ctes.empty() && block.grouping_sets.empty() && block.distinct_on.empty() &&
         is_aggregated(block) && !has_set_returning_output(block);
}

Factored factor(const Group& group) {
  std::vector<Conjunction> alternatives;
  for (const Member& member : group) {
    alternatives.push_back(member.aligned.where);
  }
  return Factored(alternatives);
}

// Conditions that one has and the other lacks go into FILTER, where a join would leave a cross product behind.
bool fits_with(const Query& model, const Query& aligned) {
  const auto has_keys_of = [](const Query& a, const Query& b) {
    return std::ranges::all_of(b.group_by, [&](const GroupKey& key) { return is_key(a, key.expr); });
  };
  const auto suits_filter = [](const Conjunction& rest) {
    return std::ranges::none_of(rest, [](const Expr& each) { return has_subquery(each) || is_join_equality(each); });
  };
  return has_keys_of(model, aligned) && has_keys_of(aligned, model) &&
         std::ranges::all_of(Factored({model.where, aligned.where}).rests, suits_filter);
}

std::vector<Group> group_by_scan(const std::vector<Site>& sites, const std::function<bool(Query&)>& is_eligible) {
  std::vector<std::string> signatures;
  signatures.reserve(sites.size());
  for (const Site& site : sites) {
    signatures.push_back(from_signature(*site.query) + std::to_string(site.query->group_by.size()));
  }
  std::vector<Group> groups;
  for (std::size_t i = 0; i < sites.size(); ++i) {
    Query& block = *sites[i].query;
    if (std::ranges::count(signatures, signatures[i]) < 2 || !may_be_costly(block) || !is_eligible(block)) {
      continue;
    }
    const auto joins = [&](Group& group) {
      std::optional<Query> aligned = aligned_with(group.front().aligned, block);
      const bool fits = aligned && fits_with(group.front().aligned, *aligned);
      if (fits) {
        group.push_back({.site = sites[i], .aligned = std::move(*aligned)});
      }
      return fits;
    };
    if (std::ranges::none_of(groups, joins)) {
      groups.emplace_back().push_back({.site = sites[i], .aligned = flattened(block)});
    }
  }
  std::erase_if(groups, [](const Group& group) {
    return std::ranges::count_if(group, [](const Member& member) { return !member.site.is_echo; }) < 2;
  });
  return groups;
}

Expr filtered(Expr aggregate, Conjunction conditions) {
  Box<Expr>& filter = aggregate.as<Aggregate>()->filter;
  if (filter) {
    add_conjunct(conditions, *filter);
  }
  if (!conditions.empty()) {
    filter = Box(make_logic(Logic::And, std::move(conditions)));
  }
  return aggregate;
}

// The one scan, and each member's upper part over its columns.
class Merger {
 public:
  Merger(const Group& group, Subject& subject) : id(subject.ids.next()), subject_(&subject) {
    const Factored conditions = factor(group);
    scan.from = group.front().aligned.from;
    scan.where = conditions.any();
    for (const GroupKey& key : group.front().aligned.group_by) {
      scan.group_by.push_back({.expr = key.expr});
    }
    for (std::size_t i = 0; i < group.size(); ++i) {
      readers.push_back(reader_for(group[i].aligned, conditions.rests[i]));
    }
  }

  RelationId id;
  Query scan;
  std::vector<Query> readers;

 private:
  Expr column_for(const Expr& value, const std::string& name) {
    const ColumnId column{.relation = id, .index = expose(scan, value, name)};
    return {ColumnRef{.id = column, .qualified = false}, value.type, {}, value.collation};
  }

  Query reader_for(const Query& block, const Conjunction& own) {
    Query reader = upper_part(block);
    for_each_clause(reader, [&](Expr& clause) {
      const auto output = std::ranges::find(reader.outputs, &clause, [](const Output& each) { return &each.expr; });
      descend(clause, [&](Expr& part) {
        const bool is_aggregate = part.is<Aggregate>();
        if (!is_aggregate && !is_key(block, part)) {
          return true;
        }
        const std::string plain_name =
            is_aggregate ? call_of(part)->function->name : name_for(part, subject_->facts, "key");
        const std::string name = &part == &clause && output != reader.outputs.end() ? output->name : plain_name;
        part = column_for(is_aggregate ? filtered(part, own) : part, name);
        return false;
      });
    });
    if (!block.group_by.empty() && !own.empty()) {
      const Expr rows = column_for(filtered(subject_->compose("count(*)").value(), own), "row_count");
      reader.where.push_back(subject_->compose("{0} > 0", {rows}).value());
    }
    return reader;
  }

  Subject* subject_;
};

void merge_into_cte(const Group& group, Subject& subject) {
  Merger merger(group, subject);
  Cte cte = make_cte(fresh_copy(std::move(merger.scan), subject.ids), "totals", subject);
  for (std::size_t i = 0; i < group.size(); ++i) {
    Query& reader = merger.readers[i];
    reader.from.push_back({scan_of(cte, cte.name, merger.id)});
    *group[i].site.query = fresh_copy(std::move(reader), subject.ids);
  }
  declare_at_top(std::move(cte), subject.statement);
}

void merge_into_lateral(const Group& group, Query& host, Subject& subject) {
  Merger merger(group, subject);
  for_each_clause(host, [&](Expr& clause) {
    descend(clause, [&](Expr& part) {
      const auto member = std::ranges::find(group, &part, [](const Member& each) { return each.site.subquery; });
      if (member != group.end()) {
        part = merger.readers[member - group.begin()].outputs.front().expr;
        qualify_columns(part);
      }
      return member == group.end();
    });
  });
  flatten_logic(host);
  Relation totals = make_derived_table(std::move(merger.scan), unused_name(subject.statement, "totals"), merger.id);
  totals.lateral = true;
  host.from.push_back({std::move(totals)});
}

// The scalar subqueries in a block's outputs and sort keys that read its row and always give one.
std::vector<Site> correlated_sites(Query& host) {
  std::vector<Site> sites;
  const auto add = [&](Expr& clause, bool is_echo) {
    descend(clause, [&](Expr& part) {
      auto* subquery = part.as<Subquery>();
      if (subquery != nullptr && subquery->kind == Subquery::Kind::Scalar) {
        Query& block = *subquery->query;
        const Site site{.query = &block, .subquery = &part, .is_echo = is_echo};
        if (block.group_by.empty() && block.having.empty() && block.windows.empty() && !block.limit && !block.offset &&
            aggregates_plainly(site) && intersects(free_relations(block), relation_ids(host))) {
          sites.push_back(site);
        }
      }
      return true;
    });
  };
  for (Output& output : host.outputs) {
    add(output.expr, false);
  }
  for (SortKey& key : host.order_by) {
    add(*key.expr, true);
  }
  return sites;
}

bool has_fallible_condition(const Subject& subject) {
  for (Query* block : all_blocks(subject.statement)) {
    for (const Conjunction* list : condition_lists(*block)) {
      if (std::ranges::any_of(*list, [&](const Expr& each) { return subject.facts.may_fail(each); })) {
        return true;
      }
    }
  }
  // The outputs of an IN subquery become part of a join's condition.
  return std::ranges::any_of(sites_of(subject.statement), [&](const Site& site) {
    return site.subquery != nullptr && !site.subquery->args.empty() && subject.facts.may_fail(*site.subquery);
  });
}

Match match_for(const Group& group, std::function<void()> edit) {
  return {.cause = std::to_string(group.size()) +
                   " subqueries each scanned the same tables to aggregate them; one scan now serves them all.",
          .apply = std::move(edit)};
}

}  // namespace

std::vector<Match> merge_aggregate_scans(Subject& subject) {
  std::vector<Site> sites = sites_of(subject.statement);
  std::erase_if(sites, [](const Site& site) { return !aggregates_plainly(site); });
  if (sites.size() < 2) {
    return {};
  }
  std::vector<Match> matches;
  const std::set<const Query*> in_full = blocks_in_full(subject);
  const auto is_mergeable = [&](Query& block) { return can_be_merged(block, in_full.contains(&block), subject); };
  const auto is_movable = [&](Query& block) {
    return can_move_to_top(block, subject.statement) && is_mergeable(block);
  };
  for (const Group& group : group_by_scan(sites, is_movable)) {
    if (group.front().aligned.group_by.empty() || !has_fallible_condition(subject)) {
      matches.push_back(match_for(group, [group, &subject] { merge_into_cte(group, subject); }));
    }
  }
  for (Query* host : all_blocks(subject.statement)) {
    const std::vector<Site> correlated = correlated_sites(*host);
    if (correlated.size() < 2 || is_aggregated(*host)) {
      continue;
    }
    for (const Group& group : group_by_scan(correlated, is_mergeable)) {
      matches.push_back(match_for(group, [group, host, &subject] { merge_into_lateral(group, *host, subject); }));
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
