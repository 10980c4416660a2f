// SELECT ... FROM t a JOIN t b ON a.k = b.k WHERE a.y = 1 AND b.y = 2
//   =>  WITH t_rows AS (SELECT k, y FROM t WHERE y = 1 OR y = 2)
//       SELECT ... FROM t_rows a JOIN t_rows b ON a.k = b.k WHERE a.y = 1 AND b.y = 2
//
// A table that a block scans several times, each with a filter that no index serves, is scanned once. The scans read no
// whole row or system column, which a CTE does not have.
//
// NULLs: each scan keeps its filter, and the CTE has every row that passes one. On the nullable side of an outer join
// only ON counts: in `a LEFT JOIN b ON ... WHERE b.y IS NULL`, all rows of b matter.
//
// Errors: the filters that are copied cannot fail, and all else sees fewer rows.

#include <algorithm>

#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/sharing/consumers.hpp"
#include "rewrite/sharing/joined.hpp"
#include "rewrite/sharing/new_cte.hpp"
#include "rewrite/sharing/rules.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace sharing;

namespace {

struct Prefilter {
  std::vector<Relation*> scans;
  std::vector<Conjunction> filters;  // Over the first scan.
  std::set<int> columns;
};

bool reads_an_indexed_column(const Relation& scan, const Filter& filter) {
  return contains(filter.test, [&](const Expr& part) {
    return part.is<ColumnRef>() && starts_an_index(scan, {part.as<ColumnRef>()->id.index});
  });
}

Prefilter plan_prefilter(Query& block, const std::vector<Relation*>& scans) {
  Prefilter prefilter;
  for (Relation* scan : scans) {
    const std::vector<Filter> filters = filters_on({.block = &block, .scan = scan});
    const auto is_indexed = [&](const Filter& filter) { return reads_an_indexed_column(*scan, filter); };
    if (filters.empty() || std::ranges::any_of(filters, is_indexed)) {
      continue;
    }
    if (std::set<int> columns = used_columns(block, scan->id); !columns.empty() && *columns.begin() >= 0) {
      prefilter.scans.push_back(scan);
      prefilter.filters.push_back(tests_of(filters, prefilter.scans.front()->id));
      prefilter.columns.merge(columns);
    }
  }
  return prefilter;
}

void apply_prefilter(Query& block, const Prefilter& prefilter, Subject& subject) {
  const Relation table = *prefilter.scans.front();
  Query rows;
  rows.from.push_back({table});
  rows.where = Factored(prefilter.filters).any();
  std::map<int, int> positions;
  for (const int column : prefilter.columns) {
    positions[column] = expose(rows, column_of(table, column), table.columns[column].name);
  }
  Cte cte = make_cte(fresh_copy(std::move(rows), subject.ids), table_of(table)->name.name + "_rows", subject);
  for (Relation* scan : prefilter.scans) {
    *scan = scan_of(cte, scan->alias, scan->id);
    replace_columns(block, scan->id, [&](int index) { return column_of(*scan, positions.at(index)); });
  }
  declare_at_top(std::move(cte), subject.statement);
}

}  // namespace

std::vector<Match> prefilter_self_join(Subject& subject) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    std::vector<Relation*> relations = relations_of(*block);
    std::erase_if(relations, [](const Relation* each) { return !scans_stored_table(*each); });
    for (const Relation* first : relations) {
      std::vector<Relation*> scans = relations;
      std::erase_if(scans, [&](const Relation* other) {
        return table_of(*other) != table_of(*first) || other->as<TableScan>()->only != first->as<TableScan>()->only;
      });
      if (scans.size() < 2 || scans.front() != first || !may_be_costly(select_from(*first))) {
        continue;
      }
      if (const Prefilter prefilter = plan_prefilter(*block, scans); prefilter.scans.size() > 1) {
        matches.push_back({.cause = "The table " + table_of(*first)->name.name +
                                    " was scanned for each side of a join with itself; it is now filtered once.",
                           .apply = [block, prefilter, &subject] { apply_prefilter(*block, prefilter, subject); }});
      }
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
