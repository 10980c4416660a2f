#include "verify/prover.hpp"

#include <algorithm>

#include "db/error.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"
#include "verify/logic/reasoner.hpp"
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

bool sorts_alike(const SortKey& a, const SortKey& b) {
  return a.descending == b.descending && a.nulls_first == b.nulls_first && a.expr->collation == b.expr->collation;
}

bool cuts_alike(const Query& a, const Query& b) {
  const auto alike = [](const std::optional<Expr>& x, const std::optional<Expr>& y) {
    return x && y ? same(without_implicit_casts(*x), without_implicit_casts(*y)) : !x && !y;
  };
  return alike(a.limit, b.limit) && alike(a.offset, b.offset) && a.with_ties == b.with_ties &&
         (!a.with_ties || a.order_by.size() == b.order_by.size());
}

// The ways to compare order, the cheapest first. A candidate may sort by more keys than the original.
std::vector<Order> ways_to_compare(const Query& a, const Query& b) {
  const bool keys_fit = a.order_by.size() <= b.order_by.size() &&
                        std::ranges::equal(a.order_by, std::span(b.order_by).first(a.order_by.size()), sorts_alike);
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

class Attempt {
 public:
  Attempt(Binder& binder, const ProofOptions& options, Deadline deadline)
      : algebra_(deadline), world_(algebra_, binder), options_(&options) {}

  bool run(const Query& a, const Query& b, Order order, const SharedParts* shared) {
    const std::size_t keys = order == Order::Keys || order == Order::KeysWithoutLimit ? a.order_by.size() : 0;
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
        add_column(cells[query.outputs.size() + i], *query.order_by[i].expr->type, false, row.columns);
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

}  // namespace

ProofOutcome prove_same_rows(Binder& binder, const Query& original, const Query& candidate, const ProofOptions& options) {
  if (original.outputs.size() != candidate.outputs.size() || (!options.values_only && !same_heading(original, candidate))) {
    return {.why_not = "their columns differ"};
  }
  if (calls_volatile_function(original) || calls_volatile_function(candidate)) {
    return {.why_not = "a function is volatile"};
  }

  const Deadline deadline = std::chrono::steady_clock::now() + options.time_limit;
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
      if (Attempt(binder, options, parts == nullptr ? deadline : now + (deadline - now) / 2).run(original, candidate, order, parts)) {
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

}  // namespace pgwhet::verify
