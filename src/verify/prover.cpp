#include "verify/prover.hpp"

#include <algorithm>

#include "db/error.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/facts/facts.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"
#include "verify/logic/reasoner.hpp"
#include "verify/translate/inner_limits.hpp"
#include "verify/translate/translator.hpp"

namespace pgwhet::verify {

using namespace sql;

namespace {

using Order = Translator::Order;

// Values of types with one number can be compared by their numbers.
db::Oid scale_of(const Type& type) {
  if (is_whole_number_type(type)) {
    return type_oid::kNumeric;
  }
  return is_text_type(type) ? type_oid::kText : type.base->oid;
}

bool same_heading(const Query& a, const Query& b) {
  return std::ranges::equal(a.outputs, b.outputs, [](const Output& x, const Output& y) {
    return x.name == y.name && x.expr.type->base->oid == y.expr.type->base->oid;
  });
}

// Where NULLs go is compared row by row, since there may be none.
bool sorts_alike(const SortKey& a, const SortKey& b) {
  return a.descending == b.descending && a.expr->collation == b.expr->collation;
}

// The keys after those of DISTINCT ON choose its rows, and leave no ties to put in order.
std::span<const SortKey> keys_of_result(const Query& query) {
  for (std::size_t count = 1; !query.distinct_on.empty() && count < query.order_by.size(); ++count) {
    const std::span<const SortKey> keys = std::span(query.order_by).first(count);
    const auto is_sorted = [&](const Expr& key) {
      return std::ranges::any_of(keys, [&](const SortKey& each) { return same(*each.expr, key); });
    };
    if (std::ranges::all_of(query.distinct_on, is_sorted)) {
      return keys;
    }
  }
  return query.order_by;
}

bool cuts_alike(const Query& a, const Query& b) {
  const auto alike = [](const std::optional<Expr>& x, const std::optional<Expr>& y) {
    // A subquery may read a CTE, whose id means nothing across statements.
    return x && y ? !contains(*x, [](const Expr& part) { return part.is<Subquery>(); }) &&
                        same(without_implicit_casts(*x), without_implicit_casts(*y))
                  : !x && !y;
  };
  return alike(a.limit, b.limit) && alike(a.offset, b.offset) && a.with_ties == b.with_ties &&
         (!a.with_ties || a.order_by.size() == b.order_by.size());
}

// The ways to compare order, the cheapest first. A candidate may sort by more keys than the original.
std::vector<Order> ways_to_compare(const Query& a, const Query& b) {
  const std::span<const SortKey> keys = keys_of_result(a);
  const bool keys_fit = keys.size() <= b.order_by.size() &&
                        std::ranges::equal(keys, std::span(b.order_by).first(keys.size()), sorts_alike);
  std::vector<Order> ways;
  if (keys_fit && (a.limit || a.offset) && cuts_alike(a, b)) {
    ways.push_back(Order::KeysWithoutLimit);
  }
  if (keys_fit) {
    ways.push_back(a.order_by.empty() ? Order::Ignore : Order::Keys);
  }
  if (!a.order_by.empty()) {
    ways.push_back(Order::Rank);
  }
  return ways;
}

bool calls_volatile_function(const Query& query) {
  bool found = false;
  for_each_expr(query, [&](const Expr& expr) {
    const Function* function = function_of(expr);
    found = found || (function != nullptr && function->volatility == Volatility::Volatile);
  });
  return found;
}

// Trees compare constants by the value that they had when bound, which for some is not enough.
Query with_literals_as_values(Query query) {
  for_each_expr(query, [](Expr& expr) {
    if (auto* constant = expr.as<Constant>(); constant != nullptr && constant->value && depends_on_the_session(expr)) {
      constant->value = constant->literal;
    }
  });
  return query;
}

// SQL promises no order for a subquery's rows. But the server keeps it, and people build on that, as in
// `SELECT array_agg(x) FROM (SELECT x FROM t ORDER BY x) s`. Our bags have no order, so we must not judge those.
bool may_rely_on_inner_order(const Query& statement) {
  const std::vector<const Query*> blocks = all_blocks(statement);
  const auto takes_rows_as_they_come = [](const Query* block) {
    bool found = (block->limit || block->offset || !block->distinct_on.empty()) && block->order_by.empty();
    for_each_clause(*block, [&](const Expr& clause) {
      found = found || contains(clause, [&](const Expr& part) {
                if (const auto* call = part.as<WindowCall>()) {
                  const Window& window = block->windows.at(call->window);
                  return window.order_by.empty() && (window.frame || depends_on_row_order(part));
                }
                return part.is<Aggregate>() && part.as<Aggregate>()->order_by.empty() && depends_on_row_order(part);
              });
    });
    return found;
  };
  return std::ranges::any_of(blocks, takes_rows_as_they_come) && std::ranges::any_of(blocks, [&](const Query* block) {
           const auto may_be_sorted = [](const Relation* each) { return is_view(*each); };
           return (block != &statement && !block->order_by.empty()) ||
                  std::ranges::any_of(relations_of(*block), may_be_sorted);
         });
}

class Attempt {
 public:
  Attempt(Binder& binder, const ProofOptions& options, Deadline deadline)
      : algebra_(deadline), world_(algebra_, binder), options_(&options) {}

  bool run(const Query& a, const Query& b, Order order, const SharedParts* shared) {
    const std::size_t keys = order == Order::Keys || order == Order::KeysWithoutLimit ? keys_of_result(a).size() : 0;
    const Bag first = comparable(a, order, keys, shared);
    const Bag second = comparable(b, order, keys, shared);
    world_.add_foreign_keys();
    return first == second || Reasoner(algebra_).same_bags(first, second).has_value();
  }

 private:
  // The statement's bag, with just the columns that must agree.
  Bag comparable(const Query& query, Order order, std::size_t keys, const SharedParts* shared) {
    Choices choices;
    Bag bag;
    for (const Term summand : Translator(world_, query, choices, shared).statement(order)) {
      Open row = algebra_.open(summand);
      const std::vector<Value> cells = values_of(std::exchange(row.columns, {}));
      for (std::size_t i = 0; i < query.outputs.size(); ++i) {
        add_column(cells[i], *query.outputs[i].expr.type, !options_->values_only, row.columns);
      }
      for (std::size_t i = 0; i < keys; ++i) {
        const Value key = cells[query.outputs.size() + i];
        add_column(key, *query.order_by[i].expr->type, false, row.columns);
        row.columns.push_back(algebra_.choose(algebra_.is_null(key.number),
                                              algebra_.number(query.order_by[i].nulls_first ? 1 : 0), algebra_.null()));
      }
      if (order == Order::Rank) {
        row.columns.push_back(cells.back().number);
      }
      algebra_.add_summand(bag, std::move(row));
    }
    return bag;
  }

  void add_column(Value cell, const Type& type, bool with_form, Terms& columns) {
    const Term present = algebra_.not_null(cell.number);
    columns.push_back(cell.number);
    columns.push_back(algebra_.choose(present, algebra_.number(scale_of(type)), algebra_.null()));
    // Only between numbers does the form not count as part of the value.
    columns.push_back(with_form || (options_->values_only && scale_of(type) != type_oid::kNumeric)
                          ? algebra_.choose(present, cell.form, algebra_.null())
                          : algebra_.null());
  }

  Algebra algebra_;
  World world_;
  const ProofOptions* options_;
};

ProofOutcome prove(Binder& binder, const Query& original, const Query& candidate, const ProofOptions& options,
                   Deadline deadline) {
  if (original.outputs.size() != candidate.outputs.size() ||
      (!options.values_only && !same_heading(original, candidate))) {
    return {.why_not = "their columns differ"};
  }
  if (calls_volatile_function(original) || calls_volatile_function(candidate)) {
    return {.why_not = "a function is volatile"};
  }
  if (same(original, candidate)) {
    return {.proved = true};
  }
  if (may_rely_on_inner_order(original)) {
    return {.why_not = "the original may rely on the order of a subquery's rows"};
  }

  const SharedParts shared(original, candidate);
  std::vector<std::pair<Order, const SharedParts*>> attempts;
  for (const Order order : ways_to_compare(original, candidate)) {
    if (!shared.empty()) {
      attempts.emplace_back(order, &shared);
    }
    attempts.emplace_back(order, nullptr);
  }

  std::string why_not;
  for (const auto& [order, parts] : attempts) {
    // An attempt that leaves shared parts closed may be hopeless, so it must leave time for the next.
    const auto now = std::chrono::steady_clock::now();
    try {
      if (Attempt(binder, options, parts == nullptr ? deadline : now + (deadline - now) / 2)
              .run(original, candidate, order, parts)) {
        return {.proved = true};
      }
    } catch (const GiveUp& reason) {
      why_not = reason.what();
    } catch (const db::ServerError& error) {
      return {.why_not = std::string("the schema could not be read: ") + error.what()};
    }
  }
  return {.why_not = why_not.empty() ? "no proof was found" : why_not};
}

}  // namespace

ProofOutcome prove_same_rows(Binder& binder, const Query& original, const Query& candidate,
                             const ProofOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  const auto allowed = options.time_limit - options.time_limit / 6;  // Freeing an attempt's terms takes the rest.
  const Query first = with_literals_as_values(original);
  const Query second = with_literals_as_values(candidate);
  if (const std::optional<Query> wider = without_inner_limits(second);
      wider && !same(first, second) && prove(binder, first, *wider, options, start + allowed / 2).proved) {
    return {.proved = true};
  }
  return prove(binder, first, second, options, start + allowed);
}

}  // namespace pgwhet::verify
