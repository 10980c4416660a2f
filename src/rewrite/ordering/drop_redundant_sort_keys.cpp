// ORDER BY id::bigint, name  =>  ORDER BY id
//
// A key that the earlier ones determine never breaks a tie, a widening cast keeps both order and ties, and a column
// sorts as one of the same type that WHERE equates it to. Each can keep an index from giving the whole order.
//
// NULLs: dependencies count NULL as a value, and the casts are strict. Errors: less is computed. Just outside: a UNIQUE
// column that can be NULL determines nothing, and id::text sorts 10 before 9.

#include <algorithm>
#include <utility>

#include "rewrite/inspect.hpp"
#include "rewrite/ordering/rules.hpp"
#include "rewrite/ordering/sorting.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/compare.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace ordering;

namespace {

// A value that sorts as the key does, and that an index has if there is such a one.
Expr indexed_form(const Facts& facts, const Query& block, const Expr& key) {
  const Expr& plain = without_widening(key);
  if (is_indexed(facts, plain)) {
    return plain.type->oid == type_oid::kVarchar ? key : plain;  // The planner sees through that cast.
  }
  for (const Expr* condition : plain.is<ColumnRef>() ? row_conditions(block) : std::vector<const Expr*>()) {
    for (int side = 0; side < 2 && equated_columns(*condition); ++side) {
      const Expr& other = *groupable_operand(*condition, 1 - side);
      if (same(*groupable_operand(*condition, side), plain) && other.type->oid == plain.type->oid &&
          other.collation == plain.collation && &facts.block_of(id_of(other).relation) == &block &&
          is_indexed(facts, other)) {
        return other;
      }
    }
  }
  return key;
}

std::optional<Match> match_block(Subject& subject, Query& block) {
  if (!is_top_n(block) || !block.distinct_on.empty() || set_operation_of(block) != nullptr ||
      !std::ranges::all_of(block.order_by, has_default_order)) {
    return std::nullopt;
  }
  const Facts& facts = subject.facts;
  const bool may_replace = keeps_each_row(block);
  const auto form_of = [&](const SortKey& key) {
    return may_replace ? indexed_form(facts, block, *key.expr) : *key.expr;
  };
  if (!is_indexed(facts, form_of(block.order_by.front()))) {
    return std::nullopt;
  }
  Constraints relies_on;
  std::vector<SortKey> keys;
  std::vector<Expr> earlier;
  bool changed = false;
  for (const SortKey& key : block.order_by) {
    const Expr value = form_of(key);
    if (!earlier.empty() && rely_on(facts.determines(block, pointers_to(earlier), value), relies_on)) {
      changed = true;
      continue;
    }
    const std::optional<SortKey> replacement = same(value, *key.expr) ? std::nullopt : sorted_like(subject, key, value);
    changed = changed || replacement;
    keys.push_back(replacement.value_or(key));
    earlier.push_back(*keys.back().expr);
  }
  if (!changed) {
    return std::nullopt;
  }
  return Match{.cause = "ORDER BY had keys or casts that change nothing, and that no index has.",
               .relies_on = relies_on,
               .apply = [&block, keys] { block.order_by = keys; }};
}

}  // namespace

std::vector<Match> drop_redundant_sort_keys(Subject& subject) { return match_each_block(subject, match_block); }

}  // namespace pgwhet::rewrite
