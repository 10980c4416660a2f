// Removes the variables that a summand's conditions determine. A table's rows range over its key and a group over
// its values, so this one step covers joins on keys, decorrelation and needless grouping alike.

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "verify/logic/algebra.hpp"

namespace pgwhet::verify {
namespace {

bool has(const Terms& terms, Term wanted) { return std::ranges::find(terms, wanted) != terms.end(); }

struct Binding {
  Term variable = nullptr;
  Term value = nullptr;
};

// Simple values first, to keep terms small. Of two variables, the one that comes from a table stays.
auto cost(const Binding& binding) {
  return std::tuple(binding.value->depth, !binding.value->free.empty(), !binding.variable->name.starts_with('='));
}

// The value that a condition gives a column, if it mentions none of `variables`.
Term equated_value(const Terms& conditions, Term column, const Terms& variables) {
  for (const Term condition : conditions) {
    if (condition->op == Op::Same && has(condition->args, column)) {
      if (const Term other = condition->args[condition->args[0] == column ? 1 : 0]; !mentions_any(other, variables)) {
        return other;
      }
    }
  }
  return nullptr;
}

}  // namespace

bool Algebra::simplify(Open& summand) {
  while (true) {
    const Term condition = all(summand.conditions);
    summand.conditions = conjuncts_of(condition);
    if (condition->op == Op::False) {
      return false;
    }
    if (!use_known_conditions(summand) && !eliminate_one(summand) && !add_key_lookup(summand)) {
      return true;
    }
  }
}

// Each condition is true inside the others and the columns. A part is smaller than its whole, so this is not circular.
bool Algebra::use_known_conditions(Open& summand) {
  Replacements known;
  for (const Term condition : summand.conditions) {
    known[condition] = truth(true);
    if (condition->op == Op::Not) {
      known[condition->args.front()] = truth(false);
    }
  }
  Terms conditions = replace_in_parts(summand.conditions, known);
  for (const Term condition : summand.conditions) {
    known[negate(condition)] = truth(false);
  }
  summand.columns = replace_in_parts(summand.columns, known);
  return std::exchange(summand.conditions, conditions) != conditions;
}

bool Algebra::eliminate_one(Open& summand) {
  std::optional<Binding> best;
  const auto consider = [&](Binding binding) {
    if (has(summand.variables, binding.variable) && !mentions(binding.value, binding.variable) &&
        (binding.value->integer || !binding.variable->integer) && (!best || cost(binding) < cost(*best))) {
      best = binding;
    }
  };
  for (const Term condition : summand.conditions) {
    if (condition->op == Op::Same) {
      consider({.variable = condition->args[0], .value = condition->args[1]});
      consider({.variable = condition->args[1], .value = condition->args[0]});
    } else if (condition->op == Op::IsNull) {
      consider({.variable = condition->args[0], .value = null()});
    }
  }
  if (best) {
    std::erase(summand.variables, best->variable);
    substitute(summand, {best->variable}, {best->value});
  }
  return best.has_value();
}

// Where all columns of another unique key are given, the row's identity is a function of them.
bool Algebra::add_key_lookup(Open& summand) {
  for (const Term row : summand.conditions) {
    const auto table = row->op == Op::Member ? laws_.find(row->name) : laws_.end();
    if (table == laws_.end() || table->second.other_keys.empty()) {
      continue;
    }
    Terms unknown = row->args;
    std::erase_if(unknown, [&](Term arg) { return !has(summand.variables, arg); });
    for (const TableLaws::Key& key : table->second.other_keys) {
      Terms values;
      for (const Term pattern : key.columns) {
        const Term column = substitute(pattern, table->second.identity, row->args);
        const bool present = !key.nulls_distinct || !column->nullable || has(summand.conditions, not_null(column));
        const Term value = mentions_any(column, unknown) ? equated_value(summand.conditions, column, unknown) : column;
        values.push_back(present ? value : nullptr);
      }
      if (unknown.empty() || has(values, nullptr)) {
        continue;
      }
      const std::size_t position = std::ranges::find(row->args, unknown.front()) - row->args.begin();
      const Term value = lookup(table->second, key, position, values);
      if (value->integer || !unknown.front()->integer) {
        summand.conditions.push_back(same(unknown.front(), value));
        return true;
      }
    }
  }
  return false;
}

}  // namespace pgwhet::verify
