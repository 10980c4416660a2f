// WHERE a.k = b.k AND a.k < 10  =>  WHERE a.k = b.k AND a.k < 10 AND b.k < 10
//
// The planner carries only equalities across a join. A range or a list can also narrow the other side's index scan,
// prune its partitions, or be pushed below its GROUP BY.
//
// The columns have one type and collation, so equal values pass the same comparisons, and neither is NULL. Across a
// LEFT JOIN the filter goes into ON, where it changes only rows that the original filter drops; in WHERE it would drop
// those with no match. It compares with fixed values, so it cannot fail on a row.

#include <algorithm>
#include <utility>

#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/predicates/filters.hpp"
#include "rewrite/predicates/operands.hpp"
#include "rewrite/predicates/rules.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace predicates;

namespace {

// The column that the test holds to a range or a list of fixed values, or null.
const Expr* restricted_column(const Expr& test) {
  if (is_membership(test)) {
    const Expr& operand = unlabelled(test.args.front());
    return operand.is<ColumnRef>() && is_fixed(test.args.back()) ? &operand : nullptr;
  }
  for (const Compared& compared : readings(test)) {
    if (bounds_below(compared.how) != bounds_above(compared.how) && unlabelled(compared.operand).is<ColumnRef>() &&
        is_fixed(compared.value)) {
      return &unlabelled(compared.operand);
    }
  }
  return nullptr;
}

// A derived table may filter before it groups, with no index.
bool may_gain(const Expr& column, const Facts& facts) {
  const ColumnId id = column.as<ColumnRef>()->id;
  const Relation& relation = facts.relation(id.relation);
  const db::Table* table = table_of(relation);
  return is_worth_filtering(column, facts) &&
         (table == nullptr || table->kind != db::Table::Kind::Plain || starts_an_index(relation, {id.index}));
}

std::optional<Expr> carried(const Expr& test, const Expr& from, Expr to, Subject& subject) {
  to.as<ColumnRef>()->qualified = true;
  if (from.type->oid == to.type->oid && from.collation == to.collation && compares_by_bytes(test) &&
      (equal_means_identical(from) || has_type(from, {type_oid::kNumeric, type_oid::kBpchar}))) {
    Expr copy = test;
    replace_same(copy, from, to);
    return copy;
  }
  if (!is_integer(from) || !is_integer(to)) {
    return std::nullopt;
  }
  for (const Compared& compared : readings(test)) {
    if (is_fixed(compared.value)) {
      return subject.compose("{0} " + std::string(symbol_of(compared.how)) + " {1}", {to, typed(compared.value)});
    }
  }
  std::vector<Expr> values;
  for (const Expr& value : listed_values(test)) {
    values.push_back(typed(without_implicit_casts(value)));
  }
  return make_list(subject, to, std::move(values));
}

struct Carrier {
  Subject& subject;
  std::vector<const Expr*> filters;  // True of all rows of the block.
  std::vector<std::pair<std::vector<Expr>*, Expr>> additions;

  [[nodiscard]] bool is_new(const Expr& test, const std::vector<Expr>& list) const {
    const auto is_test = [&](const Expr& other) { return same_test(test, other); };
    return std::ranges::none_of(filters, [&](const Expr* other) { return is_test(*other); }) &&
           std::ranges::none_of(list, is_test) &&
           std::ranges::none_of(additions, [&](const auto& addition) { return is_test(addition.second); });
  }

  // To the columns of `targets`, from those of other relations.
  void carry(const Expr& equality, const std::vector<const Relation*>& targets, std::vector<Expr>& list) {
    if (!equated_columns(equality)) {
      return;
    }
    for (const Compared& sides : readings(equality)) {
      const Expr& from = unlabelled(sides.operand);
      const Expr& to = unlabelled(sides.value);
      if (!from.is<ColumnRef>() || !to.is<ColumnRef>() || !may_gain(to, subject.facts) ||
          from.as<ColumnRef>()->id.relation == to.as<ColumnRef>()->id.relation ||
          std::ranges::count(targets, to.as<ColumnRef>()->id.relation, &Relation::id) == 0) {
        continue;
      }
      for (const Expr* test : filters) {
        const Expr* column = restricted_column(*test);
        std::optional<Expr> implied =
            column != nullptr && same(*column, from) ? carried(*test, from, to, subject) : std::nullopt;
        if (implied && is_new(*implied, list)) {
          additions.emplace_back(&list, std::move(*implied));
        }
      }
    }
  }

  void carry_into_left_joins(FromItem& item) {
    if (Join* join = item.join();
        join != nullptr && (join->kind == Join::Kind::Inner || join->kind == Join::Kind::Left)) {
      carry_into_left_joins(*join->left);
      for (const Expr& condition : join->kind == Join::Kind::Left ? join->on : std::span<const Expr>()) {
        carry(condition, relations_of(*join->right), join->on);
      }
    }
  }
};

}  // namespace

std::vector<Match> add_implied_filter(Subject& subject) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    Carrier carrier{.subject = subject, .filters = row_conditions(*block)};
    if (std::ranges::none_of(carrier.filters, [](const Expr* test) { return restricted_column(*test) != nullptr; })) {
      continue;
    }
    const std::vector<const Relation*> relations = relations_of(std::as_const(*block));
    for (const Expr* test : carrier.filters) {
      carrier.carry(*test, relations, block->where);
    }
    for (FromItem& item : block->from) {
      carrier.carry_into_left_joins(item);
    }
    if (!carrier.additions.empty()) {
      matches.push_back({.cause = "A range or a list narrowed only one side of a join; it now narrows both.",
                         .apply = [additions = std::move(carrier.additions)] {
                           for (const auto& [list, test] : additions) {
                             list->push_back(test);
                           }
                         }});
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
