// SELECT p.title, b.id FROM post p JOIN blog b ON b.id = p.blog_id
//   =>  SELECT p.title, p.blog_id AS id FROM post p WHERE p.blog_id IS NOT NULL
//
// A foreign key promises each child exactly one parent, so a join, EXISTS or IN along all of its columns finds nothing
// out. Only the parent's key may be used, and then the child's value must be identical to it: 1.0 may refer to 1.00.
//
// NULLs: a child with a NULL in its key has no parent, hence IS NOT NULL. Errors: no condition on the parent may fail,
// as it would now meet such children. With `WHERE b.rating > 5` the parent filters, and has to stay.

#include "rewrite/joins/redundant_table.hpp"
#include "rewrite/joins/rules.hpp"

namespace pgwhet::rewrite {

using namespace sql;

namespace {

std::vector<Redundancy> by_foreign_key(const Relation& parent, const Relation& child) {
  std::vector<Redundancy> found;
  for (const Reference& reference : Facts::foreign_keys(child, parent)) {
    Redundancy& redundancy = found.emplace_back(Redundancy{.relies_on = {reference.constraint}});
    for (std::size_t i = 0; i < reference.columns.size(); ++i) {
      redundancy.key[reference.parent_columns[i].index] = reference.columns[i].index;
    }
  }
  return found;
}

}  // namespace

std::vector<Match> drop_key_join(Subject& subject) {
  return drop_redundant_tables(subject, by_foreign_key, "only found the row that a foreign key promises");
}

}  // namespace pgwhet::rewrite
