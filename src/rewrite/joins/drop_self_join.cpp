// SELECT a.title FROM post a JOIN post b ON b.id = a.id WHERE b.rating > 5
//   =>  SELECT a.title FROM post a WHERE a.rating > 5
//
// Two scans of one table that agree on a unique key are at the same row. They may agree through a third column, and
// the second may be in an EXISTS or IN. Both must see the same rows, with no sample and no inheritance children.
//
// NULLs: a row with a NULL in its key does not find itself, hence IS NOT NULL. Errors: no condition that reads the
// second scan and another relation may fail, as it would now be tested earlier. Joined on `blog_id`, which is no key,
// each post would be repeated.

#include <algorithm>

#include "rewrite/joins/redundant_table.hpp"
#include "rewrite/joins/rules.hpp"

namespace pgwhet::rewrite {

using namespace sql;

namespace {

std::vector<Redundancy> by_unique_key(const Relation& second, const Relation& first) {
  const auto* scan = second.as<TableScan>();
  const auto* other = first.as<TableScan>();
  if (scan == nullptr || other == nullptr || scan->table != other->table || scan->only != other->only || scan->sample ||
      other->sample || (scan->table->has_children && !scan->only)) {
    return {};
  }
  std::vector<Redundancy> found;
  for (const db::UniqueKey& key : scan->table->keys) {
    Redundancy& redundancy =
        found.emplace_back(Redundancy{.same_row = true, .relies_on = {describe(*scan->table, key)}});
    for (const std::string& name : key.columns) {
      const auto index = static_cast<int>(std::ranges::find(scan->column_names, name) - scan->column_names.begin());
      redundancy.key[index] = index;
    }
  }
  return found;
}

}  // namespace

std::vector<Match> drop_self_join(Subject& subject) {
  return drop_redundant_tables(subject, by_unique_key, "only found each row itself again");
}

}  // namespace pgwhet::rewrite
