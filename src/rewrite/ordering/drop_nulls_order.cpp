// ORDER BY day DESC NULLS LAST  =>  ORDER BY day DESC
// ORDER BY day IS NULL, day     =>  ORDER BY day
//
// An index gives its order only with NULLs at its own end. Where the key cannot be NULL, the place of NULLs is moot. A
// key that only puts the NULLs of the next one first or last becomes that key's NULLS FIRST or LAST.
//
// Errors: nothing new is computed. Just outside: a NOT NULL column is NULL after a LEFT JOIN or in a ROLLUP, and a
// composite value IS NULL when its fields are, though it does not sort as NULL.

#include <algorithm>
#include <utility>

#include "rewrite/ordering/rules.hpp"
#include "rewrite/ordering/sorting.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace ordering;

namespace {

struct NullsKey {
  const Expr* value = nullptr;  // Null for a key of any other kind.
  bool nulls_first = false;
};

// For x IS NULL, x IS NOT NULL, and a CASE that turns either into two integers.
NullsKey nulls_key(const SortKey& key) {
  const Expr* test = &*key.expr;
  bool true_first = key.descending;
  if (test->is<Case>() && !test->as<Case>()->has_operand && test->args.size() == 3) {
    const std::optional<std::int64_t> then = integer_literal(test->args[1]);
    const std::optional<std::int64_t> otherwise = integer_literal(test->args[2]);
    if (!then || !otherwise || then == otherwise) {
      return {};
    }
    true_first = (*then < *otherwise) != key.descending;
    test = &test->args.front();
  }
  if (!(test->is(Test::IsNull) || test->is(Test::IsNotNull)) || !has_default_order(key) ||
      is_null_tested_by_field(*test->args.front().type)) {
    return {};
  }
  return NullsKey{.value = &test->args.front(), .nulls_first = true_first == test->is(Test::IsNull)};
}

std::optional<Match> match_order(Subject& subject, const Query& block, std::vector<SortKey>& order) {
  if (std::ranges::none_of(
          order,
          [](const SortKey& key) { return key.nulls_first != key.descending || nulls_key(key).value != nullptr; }) ||
      !block.grouping_sets.empty() || has_set_returning_output(block) ||
      (block.group_by.empty() && is_aggregated(block))) {
    return std::nullopt;
  }
  Constraints relies_on;
  const auto is_never_null = [&](const Expr& value) {
    return rely_on(subject.facts.not_null(value, row_conditions(block)), relies_on);
  };
  std::vector<SortKey> keys = order;
  const auto absorb = [&](const SortKey& key, SortKey& next) {
    const NullsKey nulls = nulls_key(key);
    if (nulls.value == nullptr ||
        std::ranges::any_of(block.distinct_on, [&](const Expr& value) { return same(value, *key.expr); })) {
      return false;
    }
    if (same(*nulls.value, *next.expr)) {
      next.nulls_first = nulls.nulls_first;
      return true;
    }
    return is_never_null(*nulls.value);
  };
  for (auto key = keys.begin(); key + 1 != keys.end();) {
    key = absorb(*key, *(key + 1)) ? keys.erase(key) : key + 1;
  }
  bool changed = keys.size() < order.size();
  for (SortKey& key : keys) {
    if (key.nulls_first != key.descending && is_never_null(*key.expr)) {
      key.nulls_first = key.descending;
      changed = true;
    }
  }
  if (!changed || !is_indexed(subject.facts, *keys.front().expr)) {
    return std::nullopt;
  }
  return Match{.cause = "The way that ORDER BY placed NULLs kept it from using an index.",
               .relies_on = relies_on,
               .apply = [&order, keys] { order = keys; }};
}

}  // namespace

std::vector<Match> drop_nulls_order(Subject& subject) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    std::vector<std::vector<SortKey>*> orders{&block->order_by};
    for (Window& window : block->windows) {
      orders.push_back(&window.order_by);
    }
    for (std::vector<SortKey>* order : orders) {
      if (std::optional<Match> match = match_order(subject, *block, *order)) {
        matches.push_back(std::move(*match));
      }
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
