// WITH w AS (SELECT a.k, a.x, b.y FROM a JOIN b ON ...) ... WHERE k IN (SELECT k FROM w)
//   =>  WITH w AS (SELECT DISTINCT a.k FROM a JOIN b ON ...) ... WHERE k IN (SELECT k FROM w)
//
// A join can repeat its values many times, and each reader then works through all of them.
//
// No reader of the CTE or derived table depends on how often a row occurs: each feeds only IN, EXISTS, DISTINCT or the
// like. Equal values of the columns that they use cannot be told apart; of 1.0 and 1.00, a reader could cast each to
// text and DISTINCT would keep just one.
//
// NULLs: DISTINCT keeps one row for them, as for any value.
//
// Errors: the outputs are now computed for all rows, so none may fail.

#include <algorithm>
#include <utility>

#include "rewrite/inspect.hpp"
#include "rewrite/subqueries/readers.hpp"
#include "rewrite/subqueries/rules.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace subqueries;

namespace {

bool can_lose_duplicates(const Query& block, const std::set<int>& needed, const Facts& facts) {
  std::vector<const Expr*> values;
  values.reserve(needed.size());
  for (const int index : needed) {
    values.push_back(&block.outputs[index].expr);
  }
  const auto is_safe = [&](const Expr* value) { return equal_means_identical(*value) && !facts.may_fail(*value); };
  return !values.empty() && std::ranges::all_of(values, is_safe) && !facts.is_key(block, values);
}

}  // namespace

std::vector<Match> deduplicate_subquery(Subject& subject) {
  std::vector<Match> matches;
  std::optional<Readers> readers;
  for (Query* block : all_blocks(subject.statement)) {
    if (block == &subject.statement || !block->group_by.empty() || relations_of(*block).size() < 2 ||
        !only_filters_and_projects(*block)) {
      continue;
    }
    if (!readers) {
      readers.emplace(subject);
    }
    if (!readers->is_scanned(*block) || !readers->is_read_as_a_set(*block) || !free_relations(*block).empty()) {
      continue;
    }
    if (std::set<int> needed = readers->needed_outputs(*block); can_lose_duplicates(*block, needed, subject.facts)) {
      matches.push_back({.cause = "A join repeated values whose number does not matter; its readers now get each once.",
                         .apply = [&subject, block, needed = std::move(needed)] {
                           Readers(subject).keep_outputs(*block, needed);
                           block->order_by.clear();
                           block->distinct = true;
                         }});
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
