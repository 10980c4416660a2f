// SELECT (SELECT sum(v) FROM t, d, p WHERE t.d = d.id AND d.y = 1 AND t.p = p.id),
//        (SELECT sum(v) FROM t, d WHERE t.d = d.id AND d.y = 1)
//   =>  WITH t_joined AS (SELECT t.v, t.p FROM t, d WHERE t.d = d.id AND d.y = 1)
//       SELECT (SELECT sum(v) FROM t_joined j, p WHERE j.p = p.id), (SELECT sum(v) FROM t_joined)
//
// Stored tables that several blocks join and filter in the same way are joined once. The CTE has the conditions that
// all of the blocks have, and the OR of their other filters on those tables, which they also keep. No outer join may
// enclose the tables: in `t LEFT JOIN d ON t.d = d.id`, a row of t needs no partner. No whole row or system column of
// them is read.
//
// NULLs and duplicates: inner joins can be taken in any order, and the CTE keeps every row of its own.
//
// Errors: only conditions that cannot fail move, and the others see fewer rows.

#include <algorithm>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/sharing/conditions.hpp"
#include "rewrite/sharing/joined.hpp"
#include "rewrite/sharing/new_cte.hpp"
#include "rewrite/sharing/rules.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace sharing;

namespace {

constexpr std::size_t kMostBlocks = 32;

// A block's join of the tables that it scans once. Each table has an id that is the same for all blocks.
struct Joiner {
  struct Condition {
    const Expr* source;
    Expr test;  // Over the tables' ids.
    std::string key;
  };

  Query* block = nullptr;
  std::map<RelationId, const Relation*> tables;
  RelationId largest{};
  std::vector<Condition> conditions;
  bool has_conditions = false;

  [[nodiscard]] bool has(const Condition& other) const {
    return std::ranges::count(conditions, other.key, &Condition::key) > 0;
  }
};

struct SharedJoin {
  std::set<RelationId> tables;
  std::vector<Joiner> joiners;
};

// They count down from the top, far from those of relations.
RelationId table_id(const db::Table* table, std::vector<const db::Table*>& known) {
  if (std::ranges::count(known, table) == 0) {
    known.push_back(table);
  }
  return RelationId{~static_cast<std::uint32_t>(std::ranges::find(known, table) - known.begin())};
}

Joiner joiner_for(Query& block, std::vector<const db::Table*>& known) {
  Joiner joiner{.block = &block};
  const std::vector<const Relation*> inner = inner_joined(block);
  double most_rows = 0;
  for (const Relation* relation : inner) {
    const db::Table* table = table_of(*relation);
    if (scans_stored_table(*relation) && !relation->as<TableScan>()->only &&
        std::ranges::count(inner, table, [](const Relation* each) { return table_of(*each); }) == 1) {
      const RelationId id = table_id(table, known);
      if (joiner.tables.empty() || table->estimated_rows > most_rows) {
        joiner.largest = id;
        most_rows = table->estimated_rows;
      }
      joiner.tables[id] = relation;
    }
  }
  return joiner;
}

void read_conditions(Joiner& joiner) {
  if (std::exchange(joiner.has_conditions, true)) {
    return;
  }
  for (const Expr* condition : row_conditions(*joiner.block)) {
    if (is_harmless(*condition)) {
      Expr test = *condition;
      for (const auto& [id, relation] : joiner.tables) {
        redirect_columns(test, relation->id, id);
      }
      std::string key = condition_key(test);
      joiner.conditions.push_back({.source = condition, .test = std::move(test), .key = std::move(key)});
    }
  }
}

// The tables that both join to the first one's largest in the same way. None unless both also filter them alike,
// since a CTE of the whole join would be larger than the tables.
std::set<RelationId> common_tables(const Joiner& a, const Joiner& b) {
  std::set<RelationId> tables{a.largest};
  const auto in_both = [&](RelationId id) { return a.tables.contains(id) && b.tables.contains(id); };
  for (std::size_t known = 0; known != tables.size();) {
    known = tables.size();
    for (const Joiner::Condition& condition : a.conditions) {
      if (b.has(condition) && is_join_equality(condition.test)) {
        if (std::set<RelationId> joined = free_relations(condition.test);
            intersects(joined, tables) && std::ranges::all_of(joined, in_both)) {
          tables.merge(joined);
        }
      }
    }
  }
  const bool is_filtered = std::ranges::any_of(a.conditions, [&](const Joiner::Condition& condition) {
    return b.has(condition) && !is_join_equality(condition.test) && reads_only(condition.test, tables);
  });
  return is_filtered && tables.size() > 1 ? tables : std::set<RelationId>();
}

// A CTE has no system columns, and its whole row is another.
bool can_read_from_cte(const Joiner& joiner, const std::set<RelationId>& tables) {
  return std::ranges::all_of(tables, [&](RelationId id) {
    const std::set<int> columns = used_columns(*joiner.block, joiner.tables.at(id)->id);
    return columns.empty() || *columns.begin() >= 0;
  });
}

// Gives the CTE's conditions, and adds the blocks' own that it makes needless to `absorbed`.
Conjunction shared_conditions(const SharedJoin& join, std::set<const Expr*>& absorbed) {
  std::vector<Conjunction> alternatives;
  for (const Joiner& joiner : join.joiners) {
    Conjunction& tests = alternatives.emplace_back();
    for (const Joiner::Condition& condition : joiner.conditions) {
      if (reads_only(condition.test, join.tables)) {
        tests.push_back(condition.test);
        if (std::ranges::all_of(join.joiners, [&](const Joiner& other) { return other.has(condition); })) {
          absorbed.insert(condition.source);
        }
      }
    }
  }
  return Factored(alternatives).any();
}

void share(const SharedJoin& join, Subject& subject) {
  const Joiner& first = join.joiners.front();
  std::set<const Expr*> absorbed;
  Query rows;
  rows.where = shared_conditions(join, absorbed);
  std::map<ColumnId, int> positions;
  std::set<RelationId> replaced;
  for (auto id = join.tables.rbegin(); id != join.tables.rend(); ++id) {
    const Relation& table = *first.tables.at(*id);
    rows.from.push_back({table});
    redirect_columns(rows, *id, table.id);
    for (const Joiner& joiner : join.joiners) {
      const RelationId own = joiner.tables.at(*id)->id;
      replaced.insert(own);
      for (const ColumnId column : columns_read(*joiner.block, absorbed)) {
        if (column.relation == own) {
          positions[column] = expose(rows, column_of(table, column.index), table.columns[column.index].name);
        }
      }
    }
  }
  Cte cte = make_cte(fresh_copy(std::move(rows), subject.ids),
                     table_of(*first.tables.at(first.largest))->name.name + "_joined", subject);
  erase_conditions(subject.statement, absorbed, subject.symbols);
  for (const Joiner& joiner : join.joiners) {
    std::set<RelationId> own = relation_ids(*joiner.block);
    std::erase_if(own, [&](RelationId id) { return !replaced.contains(id); });
    replace_relations(*joiner.block, own, scan_of(cte, cte.name, subject.ids.next()), positions);
  }
  declare_at_top(std::move(cte), subject.statement);
}

// With the later blocks that have the most in common with this one.
SharedJoin best_shared_join(std::vector<Joiner>& joiners, std::size_t first) {
  SharedJoin best;
  for (std::size_t other = first + 1; other < joiners.size(); ++other) {
    if (!joiners[other].tables.contains(joiners[first].largest)) {
      continue;
    }
    read_conditions(joiners[first]);
    read_conditions(joiners[other]);
    const std::set<RelationId> tables = common_tables(joiners[first], joiners[other]);
    if (tables.empty() || !can_read_from_cte(joiners[first], tables) || !can_read_from_cte(joiners[other], tables)) {
      continue;
    }
    if (tables.size() > best.tables.size()) {
      best = {.tables = tables, .joiners = {joiners[first]}};
    }
    if (tables == best.tables) {
      best.joiners.push_back(joiners[other]);
    }
  }
  return best;
}

}  // namespace

std::vector<Match> share_join(Subject& subject) {
  std::vector<const db::Table*> known;
  std::vector<Joiner> joiners;
  for (Query* block : all_blocks(subject.statement)) {
    if (Joiner joiner = joiner_for(*block, known); joiner.tables.size() > 1 && joiners.size() < kMostBlocks) {
      joiners.push_back(std::move(joiner));
    }
  }
  std::vector<Match> matches;
  for (std::size_t first = 0; first < joiners.size(); ++first) {
    const SharedJoin join = best_shared_join(joiners, first);
    if (join.joiners.empty() || !may_be_costly(*joiners[first].block)) {
      continue;
    }
    std::erase_if(joiners, [&, kept = joiners[first].block](const Joiner& each) {
      return each.block != kept && std::ranges::count(join.joiners, each.block, &Joiner::block) > 0;
    });
    matches.push_back({.cause = "The same join was computed in " + std::to_string(join.joiners.size()) +
                                " places; it is now computed once, in a CTE.",
                       .apply = [join, &subject] { share(join, subject); }});
  }
  return matches;
}

}  // namespace pgwhet::rewrite
