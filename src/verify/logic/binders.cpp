// Makes and opens the terms that bind variables.

#include <algorithm>
#include <utility>

#include "verify/logic/algebra.hpp"

namespace pgwhet::verify {
namespace {

constexpr std::size_t kMostSummands = 512;

void append(Terms& list, const Terms& more) { list.insert(list.end(), more.begin(), more.end()); }

Open joined(Open outer, const Open& inner, Term column) {
  append(outer.variables, inner.variables);
  append(outer.conditions, inner.conditions);
  outer.columns = {column};
  return outer;
}

bool is_count(Term value) {
  return value->op == Op::Total && std::ranges::all_of(value->args, [](Term summand) {
           return summand->args[1]->op == Op::Number && summand->args[1]->name == "1";
         });
}

}  // namespace

Open Algebra::open(Term binder) {
  Open body;
  for (const Term each : binder->bound) {
    body.variables.push_back(variable(origin_of(each), each->integer));
  }
  const Terms parts = rename(binder->args, binder->bound, body.variables);
  body.conditions = conjuncts_of(parts.front());
  body.columns.assign(parts.begin() + 1, parts.end());
  return body;
}

// Bound variables are named by how deep the binders inside them go. So equal binders are one term, and none captures.
Term Algebra::close(Op op, Open body) {
  Terms parts{all(body.conditions)};
  append(parts, body.columns);
  const int depth = std::ranges::max(parts, {}, &Node::binder_depth)->binder_depth;
  std::ranges::stable_sort(body.variables, {}, origin_of);
  Terms bound;
  for (const Term each : body.variables) {
    bound.push_back(
        make({.op = Op::Variable,
              .integer = each->integer,
              .nullable = true,
              .name = origin_of(each) + "\nbound " + std::to_string(depth) + " " + std::to_string(bound.size())}));
  }
  return make({.op = op, .args = rename(parts, body.variables, bound), .bound = bound});
}

void Algebra::add_summand(Bag& bag, Open summand) {
  if (simplify(summand)) {
    bag.push_back(close(Op::Summand, std::move(summand)));
  }
  if (bag.size() > kMostSummands) {
    throw GiveUp("the queries have too many cases");
  }
}

// Where duplicates do not count, "x such that some y" is "x and y".
void Algebra::merge_existentials(Open& body) {
  for (bool merged = true; merged && simplify(body);) {
    merged = false;
    for (const Term condition : std::exchange(body.conditions, {})) {
      if (condition->op == Op::Exists && mentions_any(condition, body.variables)) {
        const Open inner = open(condition);
        append(body.variables, inner.variables);
        append(body.conditions, inner.conditions);
        merged = true;
      } else {
        body.conditions.push_back(condition);
      }
    }
  }
}

// Given f(x) = k, says of k what the other conditions say of f(x), so that they can leave the binder.
void Algebra::name_by_outer_values(Open& body) {
  for (std::size_t i = 0; i < body.conditions.size(); ++i) {
    const Term equation = body.conditions[i];
    if (equation->op != Op::Same ||
        mentions_any(equation->args[0], body.variables) == mentions_any(equation->args[1], body.variables)) {
      continue;
    }
    const std::size_t inner = mentions_any(equation->args[0], body.variables) ? 0 : 1;
    const Term outer = equation->args[1 - inner];
    if (outer->integer || !equation->args[inner]->integer) {
      body.conditions = replace_in_parts(body.conditions, {{equation->args[inner], outer}});
      body.conditions[i] = equation;
      body.conditions.push_back(equation->args[inner]->nullable ? truth(true) : not_null(outer));
    }
  }
}

Term Algebra::exists(Open body) {
  body.columns.clear();
  merge_existentials(body);
  name_by_outer_values(body);
  Terms outside;
  for (const Term condition : conjuncts_of(all(std::exchange(body.conditions, {})))) {
    (mentions_any(condition, body.variables) ? body.conditions : outside).push_back(condition);
  }
  if (!body.conditions.empty()) {
    outside.push_back(close(Op::Exists, std::move(body)));
  }
  return all(outside);
}

Term Algebra::has_rows(const Bag& bag) {
  Terms cases;
  for (const Term summand : bag) {
    auto [known, is_new] = row_tests_.try_emplace(summand, nullptr);
    Term& test = known->second;
    test = is_new ? exists(open(summand)) : test;
    cases.push_back(test);
  }
  return any(cases);
}

Term Algebra::total(const Bag& bag) { return fold(Op::Total, bag); }

Term Algebra::extreme(Op which, const Bag& bag) { return choose(has_rows(bag), fold(which, bag), null()); }

Term Algebra::collect(Bag bag) {
  std::ranges::sort(bag, ById());
  return make({.op = Op::Collect, .args = std::move(bag)});
}

Term Algebra::fold(Op op, const Bag& bag) {
  Bag flat;
  for (const Term summand : bag) {
    add_flattened(op, open(summand), flat);
  }
  if (flat.empty()) {
    return number(0);
  }
  const auto column = [](Term summand) { return summand->args[1]; };
  const bool integer = std::ranges::all_of(flat, &Node::integer, column);
  const auto is_first_value = [&](Term summand) {
    return column(summand) == column(flat.front()) && !mentions_any(column(summand), summand->bound);
  };
  if (op != Op::Total && std::ranges::all_of(flat, is_first_value)) {
    return add({column(flat.front())});
  }
  if (op == Op::Total && (integer || flat.size() == 1) && std::ranges::all_of(flat, &Terms::empty, &Node::bound)) {
    Terms parts;
    for (const Term summand : flat) {
      parts.push_back(choose(summand->args[0], column(summand), number(0)));
    }
    return add(std::move(parts));
  }
  std::ranges::sort(flat, ById());
  return make({.op = op, .integer = integer, .args = std::move(flat)});
}

// A total of totals is one total, and so for the least and the greatest: this is how aggregates decompose.
void Algebra::add_flattened(Op op, Open summand, Bag& flat) {
  if (op != Op::Total) {
    merge_existentials(summand);
  }
  if (!simplify(summand)) {
    return;
  }
  const Term value = summand.columns.front();
  const bool nested = value->binder_depth > 0 && mentions_any(value, summand.variables);
  if (op == Op::Total && (value->op == Op::Null || value == number(0))) {
    return;
  }
  // Of no rows, a total is 0. The least of none is meaningless, and `extreme` guards against it.
  if (value->op == op && (op == Op::Total || nested)) {
    for (const Term each : value->args) {
      const Open inner = open(each);
      add_flattened(op, joined(summand, inner, inner.columns.front()), flat);
    }
  } else if (value->op == Op::Choose && value->binder_depth > 0) {
    add_flattened(op, joined(summand, {.conditions = {value->args[0]}}, value->args[1]), flat);
    add_flattened(op, joined(summand, {.conditions = {negate(value->args[0])}}, value->args[2]), flat);
  } else if (op == Op::Total && value->op == Op::Add && (value->args.size() == 1 || value->binder_depth > 0)) {
    for (const Term part : value->args) {
      add_flattened(op, joined(summand, {}, part), flat);
    }
  } else if (op != Op::Total || !split_product(summand, flat)) {
    add_summand(flat, std::move(summand));
  }
}

// x times a count is x once for each row counted.
bool Algebra::split_product(const Open& summand, Bag& flat) {
  const Term value = summand.columns.front();
  for (std::size_t side = 0; side < 2 && value->op == Op::Multiply; ++side) {
    const Term factor = value->args[side];
    const Term other = value->args[1 - side];
    if (factor->op == Op::Choose && factor->binder_depth > 0) {
      const Term condition = factor->args[0];
      add_flattened(Op::Total, joined(summand, {.conditions = {condition}}, multiply(factor->args[1], other)), flat);
      add_flattened(Op::Total, joined(summand, {.conditions = {negate(condition)}}, multiply(factor->args[2], other)),
                    flat);
      return true;
    }
    if (factor->op != Op::Total || !(value->integer || is_count(factor))) {
      continue;
    }
    for (const Term each : factor->args) {
      const Open inner = open(each);
      add_flattened(Op::Total, joined(summand, inner, multiply(inner.columns.front(), other)), flat);
    }
    // NaN times 0 is not 0.
    if (!value->integer) {
      add_summand(flat, joined(summand, {.conditions = {negate(has_rows(factor->args))}}, multiply(number(0), other)));
    }
    return true;
  }
  return false;
}

}  // namespace pgwhet::verify
