#include "verify/search/constants.hpp"

#include <algorithm>
#include <cstdlib>

#include "sql/facts/expressions.hpp"
#include "sql/print/printer.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::verify::search {
namespace {

using sql::Expr;

// A list or a row is of more use in its parts.
bool is_constant(const Expr& expr) {
  const auto varies = [](const Expr& part) {
    return part.is<sql::ColumnRef>() || part.is<sql::Parameter>() || part.is<sql::Aggregate>() ||
           part.is<sql::Grouping>() || part.is<sql::WindowCall>() || part.is<sql::Subquery>() ||
           part.is<sql::SubqueryOutput>() || part.is<sql::CaseOperand>() || part.is<sql::ArrayOf>() ||
           part.is<sql::RowOf>();
  };
  return !sql::contains(expr, varies) && !sql::returns_set(expr);
}

void collect(const Expr& expr, std::vector<const Expr*>& found) {
  if (is_constant(expr)) {
    found.push_back(&expr);
    return;
  }
  const auto* operation = expr.as<sql::Operation>();
  const bool takes_whole_arrays = operation != nullptr && operation->form == sql::Operation::Form::Plain;
  sql::for_each_child(expr, [&](const Expr& child) {
    if (takes_whole_arrays && child.is<sql::ArrayOf>() && std::ranges::all_of(child.args, is_constant)) {
      found.push_back(&child);
    } else {
      collect(child, found);
    }
  });
}

// The lengths at which it may cut a text: that of a cast's type, and a function's numbers, as in left(x, 8).
std::vector<std::size_t> lengths_in(const Expr& expr) {
  constexpr long kLongest = 2000;
  constexpr long kTypmodHeader = 4;
  std::vector<std::size_t> lengths;
  const auto add = [&](long length) {
    if (length > 1 && length <= kLongest) {
      lengths.push_back(static_cast<std::size_t>(length));
    }
  };
  if (expr.type->base->category != 'S') {
    return lengths;
  }
  if (expr.is<sql::Cast>()) {
    add(expr.type->base->typmod - kTypmodHeader);
  } else if (expr.is<sql::Call>()) {
    for (const Expr& arg : expr.args) {
      if (const auto* constant = arg.as<sql::Constant>(); constant != nullptr && arg.type->category == 'N') {
        add(std::strtol(constant->value.value_or("").c_str(), nullptr, 10));
      }
    }
  }
  return lengths;
}

void collect(const sql::Query& tree, std::vector<const Expr*>& found) {
  for (const sql::Query* block : sql::all_blocks(tree)) {
    sql::for_each_clause(*block, [&](const Expr& clause) { collect(clause, found); });
  }
}

}  // namespace

Constants::Constants(const sql::Query& original, const sql::Query& candidate, const Schema& schema,
                     const sql::Symbols& symbols, Testbed& testbed) {
  std::vector<Exprs> groups(3);
  collect(original, groups[0]);
  collect(candidate, groups[1]);
  for (const Table& table : schema.tables) {
    std::ranges::for_each(table.rules, [&](const sql::Query& rule) { collect(rule, groups[2]); });
    std::ranges::for_each(table.policies, [&](const sql::Query& policy) { collect(policy, groups[2]); });
  }
  // A date's text depends on DateStyle, so it is asked for too.
  Exprs unknown;
  for (const Exprs& group : groups) {
    for (const Expr* expr : group) {
      const auto* constant = sql::without_implicit_casts(*expr).as<sql::Constant>();
      if (constant != nullptr && expr->type->base->category != 'D') {
        values_[expr] = constant->value;
      } else {
        unknown.push_back(expr);
      }
    }
  }
  fold(unknown, symbols, testbed);
  list_literals(groups);
  std::set<std::size_t> lengths;
  for (const sql::Query* tree : {&original, &candidate}) {
    sql::for_each_expr(*tree, [&](const Expr& expr) {
      for (const std::size_t length : lengths_in(expr)) {
        if (lengths.insert(length).second) {
          literals_.push_back({.shape = &shape(*expr.type), .text = std::string(length, 'a') + 'b'});
        }
      }
    });
  }
}

// By halves, so that one that fails does not take the others with it.
void Constants::fold(const Exprs& exprs, const sql::Symbols& symbols, Testbed& testbed) {
  constexpr std::size_t kMostOutputs = 1000;
  if (!exprs.empty() && exprs.size() <= kMostOutputs) {
    sql::Query query;
    for (const Expr* expr : exprs) {
      query.outputs.push_back({.expr = *expr, .name = "folded"});
    }
    if (const Answer answer = testbed.evaluate(sql::print(query, symbols, sql::Style::Typed)); answer.has_result()) {
      for (std::size_t i = 0; i < exprs.size(); ++i) {
        values_[exprs[i]] = answer.rows.at(0).at(i);
      }
      return;
    }
  }
  if (exprs.size() > 1) {
    const auto middle = exprs.begin() + std::ssize(exprs) / 2;
    fold({exprs.begin(), middle}, symbols, testbed);
    fold({middle, exprs.end()}, symbols, testbed);
  }
}

void Constants::list_literals(const std::vector<Exprs>& groups) {
  std::map<std::string, int> balance;
  std::set<std::pair<std::string, std::string>> listed;
  const auto add = [&](const Shape& of, const Value& value, int weight) {
    if (value) {
      balance[*value] += weight;
      if (listed.emplace(of.type, *value).second) {
        literals_.push_back({.shape = &of, .text = *value});
      }
    }
  };
  for (const auto& [group, weight] : {std::pair(0U, 1), std::pair(1U, -1), std::pair(2U, 0)}) {
    for (const Expr* expr : groups[group]) {
      const Value* value = value_of(*expr);
      const Shape& of = shape(*expr->type);
      if (value == nullptr || !*value) {
        continue;
      }
      add(of, *value, weight);
      for (const Value& element : of.kind == Kind::Array ? elements_of(**value) : std::vector<Value>()) {
        add(*of.element, element, weight);
      }
    }
  }
  for (Literal& literal : literals_) {
    literal.one_sided = balance[literal.text] != 0;
    if (literal.one_sided) {
      one_sided_.insert(literal.text);
    }
  }
}

const Value* Constants::value_of(const Expr& expr) const {
  const auto found = values_.find(&expr);
  return found == values_.end() ? nullptr : &found->second;
}

bool Constants::has_one_sided(const Expr& expr) const {
  return !one_sided_.empty() && sql::contains(expr, [this](const Expr& part) {
    const Value* value = value_of(part);
    return value != nullptr && *value && is_one_sided(**value);
  });
}

const Shape& Constants::shape(const sql::Type& type) {
  const auto known = shapes_.find(&type);
  return known != shapes_.end() ? known->second : shapes_[&type] = shape_of(type);
}

}  // namespace pgwhet::verify::search
