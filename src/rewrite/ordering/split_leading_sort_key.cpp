// SELECT ... FROM t ORDER BY pinned DESC, day LIMIT 10
//   =>  SELECT ... FROM ((SELECT ... FROM t WHERE pinned ORDER BY day LIMIT 10)
//                        UNION ALL (SELECT ... FROM t WHERE NOT pinned ORDER BY day LIMIT 10)) t
//       ORDER BY pinned DESC, day LIMIT 10
//
// The first key is a boolean, or a CASE that chooses among a few constants. Among the rows that share its value, an
// index on the next key gives the order, and the first n of the whole are among the first n of those parts. All sort
// keys read one table. Joins that may drop its rows are repeated in each part.
//
// NULLs: a boolean that can be NULL has a third part, and an arm of CASE gets the rows of which no earlier one is true.
// Errors: sort keys cannot fail. Just outside: in CASE WHEN pinned THEN score END, the rows of one arm differ.

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/ordering/picks.hpp"
#include "rewrite/ordering/rules.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/compare.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace ordering;

namespace {

constexpr std::size_t kMostParts = 6;

// A comparison is NULL through its operands, whose tests need an index or no scan at all.
Expr null_test(Subject& subject, const Query& block, const Expr& key, Constraints& relies_on) {
  const auto* operation = key.as<Operation>();
  const bool by_operands =
      operation != nullptr && operation->form == Operation::Form::Plain && operation->op->is_builtin() &&
      operation->op->comparison != Comparison::None &&
      std::ranges::none_of(key.args, [](const Expr& operand) { return is_null_tested_by_field(*operand.type); });
  std::vector<Expr> tests;
  for (std::size_t i = 0; by_operands && i < key.args.size(); ++i) {
    if (!rely_on(subject.facts.not_null(key.args[i], row_conditions(block)), relies_on)) {
      tests.push_back(make_test(subject.symbols, Test::IsNull, with_types_spelled(key.args[i])));
    }
  }
  return tests.empty() ? make_test(subject.symbols, Test::IsNull, key) : make_logic(Logic::Or, std::move(tests));
}

void add_truth_values(Subject& subject, const Query& block, const Expr& key, Split& split) {
  add_conjunct(split.parts.emplace_back(), key);
  split.parts.emplace_back().push_back(make_not(key));
  if (!rely_on(subject.facts.not_null(key, row_conditions(block)), split.relies_on)) {
    split.parts.emplace_back().push_back(null_test(subject, block, key, split.relies_on));
  }
}

bool is_fixed(const Expr& value) {
  return without_implicit_casts(value).is<Constant>() || without_implicit_casts(value).is<Parameter>();
}

bool add_arms(Subject& subject, const Expr& key, Split& split) {
  std::vector<Expr> passed_over;
  for (std::size_t i = key.as<Case>()->has_operand ? 1 : 0; i + 1 < key.args.size(); i += 2) {
    if (!is_fixed(key.args[i + 1]) || split.parts.size() + 1 == kMostParts) {
      return false;
    }
    Expr condition = key.args[i];
    descend(condition, [&](Expr& part) {
      if (part.is<CaseOperand>()) {
        part = key.args.front();
      }
      return !part.is<Case>();
    });
    add_conjunct(split.parts.emplace_back(passed_over), condition);
    passed_over.push_back(make_test(subject.symbols, Test::IsNotTrue, std::move(condition)));
  }
  split.parts.push_back(std::move(passed_over));
  return is_fixed(key.args.back());
}

// Whether DropNullsOrder, or an index on both keys, does better.
bool needs_no_split(const Facts& facts, const Query& block, ColumnId sorted) {
  const SortKey& first = block.order_by[0];
  const SortKey& next = block.order_by[1];
  if (first.expr->is(Test::IsNull) || first.expr->is(Test::IsNotNull)) {
    return same(first.expr->args.front(), *next.expr);
  }
  return first.expr->is<ColumnRef>() && first.descending == next.descending &&
         index_order(facts.relation(sorted.relation), pinned_columns(sorted.relation, block.where),
                     {id_of(*first.expr).index}, sorted.index);
}

std::optional<Match> match_block(Subject& subject, Query& block) {
  if (block.order_by.size() < 2) {
    return std::nullopt;
  }
  const Expr& key = *block.order_by.front().expr;
  const bool is_boolean = key.type->oid == type_oid::kBool;
  if ((!is_boolean && !key.is<Case>()) || !is_top_n(block) || !keeps_each_row(block)) {
    return std::nullopt;
  }
  Split split;
  split.order.assign(block.order_by.begin() + 1, block.order_by.end());
  const std::optional<ColumnId> sorted = sorted_column(subject.facts, block, split.order);
  if (!sorted || !sorts_only(subject.facts, block.order_by, sorted->relation) ||
      needs_no_split(subject.facts, block, *sorted)) {
    return std::nullopt;
  }
  if (is_boolean) {
    add_truth_values(subject, block, key, split);
  } else if (!add_arms(subject, key, split)) {
    return std::nullopt;
  }
  return match_split(subject, block, std::move(split),
                     "A first sort key with few values made all rows be sorted; an index is now read once for each of "
                     "its values.");
}

}  // namespace

std::vector<Match> split_leading_sort_key(Subject& subject) { return match_each_block(subject, match_block); }

}  // namespace pgwhet::rewrite
