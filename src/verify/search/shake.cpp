#include "verify/search/shake.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "measure/rows/probe.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/print/printer.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::verify::search {
namespace {

using sql::Expr;
using sql::Query;

class Shaker {
 public:
  Shaker(const Query& statement, sql::Symbols& symbols) : ids_(statement), symbols_(symbols) {}

  // Inner blocks first, since a block may be moved into a new one.
  void shake_block(Query& block, bool order_is_seen) {
    std::set<const Query*> arrays;
    std::vector<Expr*> calls;
    sql::for_each_clause(block, [&](Expr& clause) { survey(clause, arrays, calls); });
    sql::for_each_child_block(block, [&](Query& child) { shake_block(child, arrays.contains(&child)); });
    std::vector<sql::Window> added;
    for (Expr* call : calls) {
      if (auto* aggregate = call->as<sql::Aggregate>()) {
        shake_aggregate(*aggregate, call->args.size());
      } else {
        shake_window(*call, block, added);
      }
    }
    block.windows.insert(block.windows.end(), added.begin(), added.end());
    if (block.with_ties) {
      is_complete = is_complete && !block.offset && block.distinct_on.empty() && !order_is_seen;
    } else if (order_is_seen || measure::is_limited(block) || !block.distinct_on.empty()) {
      shake_rows(block);
    }
  }

  int choices = 0;
  bool is_complete = true;

 private:
  // The server computes equal sort keys once, even volatile ones, so each choice gets a number of its own.
  sql::SortKey chance() {
    using sql::type_oid::kFloat8;
    ++choices;
    const sql::Call random{.function = symbols_.builtin_function("random()"), .qualified = true};
    const sql::Type* type = symbols_.type(kFloat8);
    const sql::Operation plus{.op = symbols_.builtin_operator("+", kFloat8, kFloat8)};
    return {.expr = sql::Box(Expr(plus, type, {Expr(random, type), sql::make_constant(type, std::to_string(choices))})),
            .op = symbols_.builtin_operator("<", kFloat8, kFloat8)};
  }

  void survey(Expr& expr, std::set<const Query*>& arrays, std::vector<Expr*>& calls) {
    sql::for_each_child(expr, [&](Expr& child) { survey(child, arrays, calls); });
    if (const auto* subquery = expr.as<sql::Subquery>();
        subquery != nullptr && subquery->kind == sql::Subquery::Kind::Array) {
      arrays.insert(&*subquery->query);
    } else if (expr.is<sql::WindowCall>() || (expr.is<sql::Aggregate>() && sql::depends_on_row_order(expr))) {
      calls.push_back(&expr);
    }
  }

  // With DISTINCT, an aggregate can be ordered only by its arguments.
  void shake_aggregate(sql::Aggregate& aggregate, std::size_t arguments) {
    if (aggregate.within_group || arguments == 0) {
      return;
    }
    if (aggregate.distinct || !aggregate.call.pieces.empty()) {
      is_complete = is_complete && aggregate.distinct && !aggregate.order_by.empty();
    } else {
      aggregate.order_by.push_back(chance());
    }
  }

  // The added key ends all ties, and so narrows a frame that reaches to the last peer. Where there are ties, the answer
  // then differs from the statement's own, which is all that matters.
  void shake_window(Expr& call, const Query& block, std::vector<sql::Window>& added) {
    auto& use = *call.as<sql::WindowCall>();
    sql::Window window = block.windows.at(static_cast<std::size_t>(use.window));
    const std::string& name = use.call.function->name;
    const bool counts_rows = window.frame && window.frame->unit == sql::Frame::Unit::Rows;
    const bool is_float_sum = call.type->category == 'N' && (name == "sum" || name == "avg");
    const bool is_rank = use.call.function->is_builtin() && (name.ends_with("rank") || name == "cume_dist");
    if (is_rank || (!counts_rows && (is_float_sum || !sql::depends_on_row_order(call)))) {
      return;
    }
    window.name.clear();
    window.order_by.push_back(chance());
    use.window = static_cast<int>(block.windows.size() + added.size());
    added.push_back(std::move(window));
  }

  void shake_rows(Query& block) {
    const std::vector<sql::Relation*> relations = sql::relations_of(block);
    const bool sorts_only_outputs = block.distinct || sql::set_operation_of(block) != nullptr ||
                                    (relations.size() == 1 && relations[0]->as<sql::Values>() != nullptr);
    if (sorts_only_outputs) {
      sort_outside(block);
    }
    // ORDER BY has to start with all the expressions of DISTINCT ON.
    for (const Expr& key : block.distinct_on) {
      const auto is_this = [&](const sql::SortKey& each) { return sql::same(*each.expr, key); };
      if (std::ranges::none_of(block.order_by, is_this)) {
        block.order_by.push_back({.expr = sql::Box(key), .op = chance().op});
      }
    }
    block.order_by.push_back(chance());
  }

  void sort_outside(Query& block) {
    Query outer;
    std::vector<int> places;
    places.reserve(block.order_by.size());
    for (const sql::SortKey& key : block.order_by) {
      places.push_back(sql::find_output(block, *key.expr).value_or(0));
    }
    outer.order_by.swap(block.order_by);
    outer.limit.swap(block.limit);
    outer.offset.swap(block.offset);
    sql::Relation rows = sql::make_derived_table(std::move(block), "shaken", ids_.next());
    for (std::size_t i = 0; i < rows.columns.size(); ++i) {
      outer.outputs.push_back({.expr = sql::column_of(rows, static_cast<int>(i)), .name = rows.columns[i].name});
      rows.columns[i].name = "shaken_" + std::to_string(i + 1);  // Outputs may share a name.
    }
    for (std::size_t i = 0; i < places.size(); ++i) {
      *outer.order_by[i].expr = sql::column_of(rows, places[i]);
    }
    outer.from.push_back({std::move(rows)});
    block = std::move(outer);
  }

  sql::IdSource ids_;
  sql::Symbols& symbols_;
};

}  // namespace

Shaken shake(Query statement, sql::Symbols& symbols) {
  Shaker shaker(statement, symbols);
  const bool settles_order = !statement.order_by.empty() && !statement.with_ties;
  shaker.shake_block(statement, settles_order);
  Shaken shaken{.is_complete = shaker.is_complete,
                .settles_order = settles_order,
                .is_only_order = settles_order && shaker.choices == 1 && !measure::is_limited(statement) &&
                                 statement.distinct_on.empty()};
  if (shaker.choices > 0) {
    shaken.sql = sql::print(statement, symbols, sql::Style::Typed);
  }
  return shaken;
}

}  // namespace pgwhet::verify::search
