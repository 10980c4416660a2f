#include "verify/logic/smt.hpp"

#include <z3++.h>

#include <algorithm>
#include <optional>
#include <set>

namespace pgwhet::verify {

// A value is a pair: whether it is NULL, and its number, which is 0 if so.
struct SmtContext::State {
  struct Pair {
    z3::expr is_null;
    z3::expr number;
  };

  z3::expr formula(Term term) {
    if (const auto known = formulas.find(term); known != formulas.end()) {
      return known->second;
    }
    return formulas.emplace(term, lower_formula(term)).first->second;
  }

  Pair value(Term term) {
    if (const auto known = values.find(term); known != values.end()) {
      return known->second;
    }
    return values.emplace(term, lower_value(term)).first->second;
  }

  static z3::expr real(const z3::expr& number) { return number.is_int() ? z3::to_real(number) : number; }

  // Z3 wants the operands of one operation in one sort.
  std::pair<z3::expr, z3::expr> numbers(Term a, Term b) {
    const z3::expr x = value(a).number;
    const z3::expr y = value(b).number;
    return x.is_int() && y.is_int() ? std::pair(x, y) : std::pair(real(x), real(y));
  }

  z3::sort sort_of(Term term) { return term->integer ? z3.int_sort() : z3.real_sort(); }

  z3::expr call(const std::string& name, const Terms& args, const z3::sort& range) {
    z3::expr_vector actuals(z3);
    z3::sort_vector domain(z3);
    for (const Term arg : args) {
      const Pair pair = value(arg);
      actuals.push_back(pair.is_null);
      domain.push_back(z3.bool_sort());
      actuals.push_back(real(pair.number));
      domain.push_back(z3.real_sort());
    }
    return z3.function(name.c_str(), domain, range)(actuals);
  }

  Pair unknown(Term term, const std::string& name, const Terms& args) {
    const z3::expr number = call("v" + name, args, sort_of(term));
    if (!term->nullable) {
      return {z3.bool_val(false), number};
    }
    const z3::expr is_null = call("n" + name, args, z3.bool_sort());
    return {is_null, z3::ite(is_null, z3.num_val(0, sort_of(term)), number)};
  }

  z3::expr product(Term term) {
    const auto [a, b] = numbers(term->args[0], term->args[1]);
    if (term->integer && std::ranges::any_of(term->args, [](Term arg) { return arg->op == Op::Number; })) {
      return a * b;
    }
    const z3::func_decl times = z3.function("*", z3.real_sort(), z3.real_sort(), sort_of(term));
    return times(real(z3::min(a, b)), real(z3::max(a, b)));
  }

  z3::expr sum(Term term) {
    z3::expr_vector parts(z3);
    for (const Term arg : term->args) {
      parts.push_back(term->integer ? value(arg).number : real(value(arg).number));
    }
    return z3::sum(parts);
  }

  Pair lower_value(Term term) {
    const z3::expr present = z3.bool_val(false);
    switch (term->op) {
      case Op::Null:
        return {z3.bool_val(true), z3.int_val(0)};
      case Op::Number:
        return {present, term->integer ? z3.int_val(term->name.c_str()) : z3.real_val(term->name.c_str())};
      case Op::Apply:
        return unknown(term, "f" + term->name, term->args);
      case Op::Add:
        return {present, sum(term)};
      case Op::Multiply:
        return {present, product(term)};
      case Op::Quotient:
        return {present, value(term->args[0]).number / value(term->args[1]).number};
      case Op::Choose: {
        const z3::expr condition = formula(term->args[0]);
        const auto [a, b] = numbers(term->args[1], term->args[2]);
        return {
            term->nullable ? z3::ite(condition, value(term->args[1]).is_null, value(term->args[2]).is_null) : present,
            z3::ite(condition, a, b)};
      }
      default:
        return unknown(term, std::to_string(term->id), {});
    }
  }

  z3::expr lower_formula(Term term) {
    switch (term->op) {
      case Op::True:
      case Op::False:
        return z3.bool_val(term->op == Op::True);
      case Op::And:
      case Op::Or: {
        z3::expr_vector parts(z3);
        for (const Term arg : term->args) {
          parts.push_back(formula(arg));
        }
        return term->op == Op::And ? z3::mk_and(parts) : z3::mk_or(parts);
      }
      case Op::Not:
        return !formula(term->args[0]);
      case Op::IsNull:
        return value(term->args[0]).is_null;
      case Op::Same: {
        const auto [a, b] = numbers(term->args[0], term->args[1]);
        return value(term->args[0]).is_null == value(term->args[1]).is_null && a == b;
      }
      case Op::Less: {
        const auto [a, b] = numbers(term->args[0], term->args[1]);
        return a < b;
      }
      case Op::Member:
        return call("m" + term->name, term->args, z3.bool_sort());
      default:
        return z3.bool_const(("e" + std::to_string(term->id)).c_str());
    }
  }

  const Algebra* algebra = nullptr;
  z3::context z3;
  std::unordered_map<Term, z3::expr> formulas;
  std::unordered_map<Term, Pair> values;
};

SmtContext::SmtContext(const Algebra& algebra) : state_(std::make_unique<State>()) { state_->algebra = &algebra; }
SmtContext::~SmtContext() = default;

struct Smt::State {
  explicit State(SmtContext::State& shared) : context(&shared), solver(shared.z3, z3::solver::simple()) {
    solver.set("ctrl_c", false);  // Or Z3 would keep an interrupt to itself.
  }

  // Z3 takes only named atoms as assumptions.
  z3::expr name_of(Term assumption) {
    const z3::expr name = context->z3.bool_const(("a" + std::to_string(assumption->id)).c_str());
    if (named.insert(assumption).second) {
      solver.add(z3::implies(name, context->formula(assumption)));
    }
    return name;
  }

  SmtContext::State* context;
  z3::solver solver;
  std::optional<z3::model> model;
  std::set<Term> named;
};

Smt::Smt(SmtContext& context) : state_(std::make_unique<State>(*context.state_)) {}
Smt::~Smt() = default;

void Smt::add(Term formula) { state_->solver.add(state_->context->formula(formula)); }

Smt::Answer Smt::check(const Terms& assumptions) {
  const Algebra& algebra = *state_->context->algebra;
  algebra.check_time();
  z3::expr_vector names(state_->context->z3);
  for (const Term assumption : assumptions) {
    names.push_back(state_->name_of(assumption));
  }
  // A timeout of 0 would mean none.
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(algebra.deadline() - std::chrono::steady_clock::now());
  state_->context->z3.set("timeout", static_cast<int>(std::clamp<std::int64_t>(left.count(), 1, INT32_MAX)));
  const z3::check_result result = state_->solver.check(names);
  if (result != z3::sat) {
    return result == z3::unsat ? Answer::Impossible : Answer::Unknown;
  }
  state_->model = state_->solver.get_model();
  return Answer::Possible;
}

Terms Smt::needed(const Terms& assumptions) {
  std::set<unsigned> core;
  for (const z3::expr& name : state_->solver.unsat_core()) {
    core.insert(name.id());
  }
  Terms used = assumptions;
  std::erase_if(used, [&](Term assumption) { return !core.contains(state_->name_of(assumption).id()); });
  return used;
}

bool Smt::holds(Term formula) {
  return state_->model && state_->model->eval(state_->context->formula(formula), /*model_completion=*/true).is_true();
}

}  // namespace pgwhet::verify
