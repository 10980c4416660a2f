// The first n rows of an outer join come from the first n rows of its preserved side, each of which gives at least one.
// Those of a UNION ALL come from the first n of each branch. Showing that takes counting, which is beyond the lemmas.

#include "verify/translate/inner_limits.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "sql/facts/expressions.hpp"
#include "sql/facts/facts.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"
#include "verify/translate/value.hpp"

namespace pgwhet::verify {

using namespace sql;

namespace {

using Keys = std::vector<SortKey>;

std::optional<std::int64_t> constant_count(const Expr& count) {
  const auto* constant = without_implicit_casts(count).as<Constant>();
  const std::string text = constant == nullptr ? "" : constant->value.value_or("");
  std::int32_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional<std::int64_t>(value) : std::nullopt;
}

bool is_same_count(const Expr& a, const Expr& b) {
  const Expr& count = without_implicit_casts(a);
  return (count.is<Constant>() || count.is<Parameter>()) && is_whole_number_type(*count.type) &&
         same(count, without_implicit_casts(b));
}

// Whether `count` rows are all that a block needs for its LIMIT and OFFSET. A NULL count is no limit.
bool is_enough(const Expr& count, const Query& outer) {
  const Expr& limit = outer.limit.value();
  const std::optional<std::int64_t> given = constant_count(count);
  const std::optional<std::int64_t> kept = constant_count(limit);
  const std::optional<std::int64_t> skipped = outer.offset ? constant_count(*outer.offset) : 0;
  if (given && kept && skipped) {
    return *given >= *kept + *skipped;
  }
  if (!outer.offset) {
    return is_same_count(count, limit);
  }
  const Expr& sum = without_implicit_casts(count);
  const auto* operation = sum.as<Operation>();
  const auto is_sum_of = [&](const Expr& a, const Expr& b) {
    return is_same_count(sum.args.front(), a) && is_same_count(sum.args.back(), b);
  };
  return operation != nullptr && operation->op->is_builtin() && operation->op->name == "+" && sum.args.size() == 2 &&
         (is_sum_of(limit, *outer.offset) || is_sum_of(*outer.offset, limit));
}

// The relation that gives the block at least one row for each of its own, or null.
Relation* preserved_relation(Query& block) {
  if (block.from.size() != 1 || !block.where.empty() || is_aggregated(block) || !block.windows.empty() ||
      block.distinct || !block.distinct_on.empty() || has_set_returning_output(block)) {
    return nullptr;
  }
  FromItem* item = &block.from.front();
  while (Join* join = item->join()) {
    if (join->kind != Join::Kind::Left && join->kind != Join::Kind::Right) {
      return nullptr;
    }
    item = join->kind == Join::Kind::Left ? &*join->left : &*join->right;
  }
  return item->relation();
}

std::vector<Query*> blocks_of(Relation& relation) {
  std::vector<Query*> blocks;
  if (auto* derived = relation.as<DerivedTable>()) {
    blocks.push_back(&*derived->query);
  } else if (auto* operation = relation.as<SetOperation>();
             operation != nullptr && operation->kind == SetOperation::Kind::Union && operation->all) {
    for (Query& branch : operation->branches) {
      blocks.push_back(&branch);
    }
  }
  return blocks;
}

// The leading keys that are columns of the relation, in the terms of one of its blocks.
Keys keys_inside(const Keys& keys, const Relation& relation, const Query& inner) {
  Keys inside;
  for (const SortKey& key : keys) {
    const auto* column = key.expr->as<ColumnRef>();
    if (column == nullptr || column->id.relation != relation.id || column->id.index < 0) {
      break;
    }
    const Expr& output = inner.outputs.at(column->id.index).expr;
    if (output.type->oid != key.expr->type->oid || output.collation != key.expr->collation) {
      break;
    }
    *inside.emplace_back(key).expr = output;
  }
  return inside;
}

class LimitRemover {
 public:
  explicit LimitRemover(Query& statement) : statement_(&statement) {}

  void visit(Query& block) {
    if (block.limit && !block.with_ties) {
      remove_below(block, block.order_by, block);
    }
    for_each_child_block(block, [this](Query& child) { visit(child); });
  }

  bool removed = false;

 private:
  // `keys` are the leading sort keys of `outer`, in the terms of `block`.
  void remove_below(Query& block, const Keys& keys, const Query& outer) {
    Relation* relation = preserved_relation(block);
    for (Query* inner : relation == nullptr ? std::vector<Query*>() : blocks_of(*relation)) {
      const Keys inside = keys_inside(keys, *relation, *inner);
      if (inner->limit && !inner->offset && is_enough(*inner->limit, outer) && keeps_the_first(*inner, inside, outer)) {
        inner->limit.reset();
        inner->with_ties = false;
        removed = true;
      }
      if (!inner->limit && !inner->offset && inside.size() == outer.order_by.size()) {
        remove_below(*inner, inside, outer);
      }
    }
  }

  // Whether no row that the inner LIMIT drops has to come before one that it keeps. Where the outer block sorts by
  // further keys, the cut must not go through ties.
  [[nodiscard]] bool keeps_the_first(const Query& inner, const Keys& keys, const Query& outer) const {
    const auto [own, wanted] = std::ranges::mismatch(inner.order_by, keys, [](const SortKey& a, const SortKey& b) {
      return a.op == b.op && a.nulls_first == b.nulls_first && same(*a.expr, *b.expr);
    });
    if (std::cmp_equal(wanted - keys.begin(), outer.order_by.size())) {
      return true;
    }
    std::vector<const Expr*> sorted_by;
    sorted_by.reserve(inner.order_by.size());
    for (const SortKey& key : inner.order_by) {
      sorted_by.push_back(&*key.expr);
    }
    const bool is_plain = !is_aggregated(inner) && !has_set_returning_output(inner);
    return own == inner.order_by.end() &&
           (inner.with_ties || (is_plain && Facts(*statement_).identifies_row(inner, sorted_by).has_value()));
  }

  Query* statement_;
};

}  // namespace

std::optional<Query> without_inner_limits(Query statement) {
  LimitRemover remover(statement);
  remover.visit(statement);
  return remover.removed ? std::optional(std::move(statement)) : std::nullopt;
}

}  // namespace pgwhet::verify
