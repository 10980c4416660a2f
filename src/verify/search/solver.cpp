#include "verify/search/solver.hpp"

#include <fmt/format.h>
#include <z3++.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "verify/search/evaluate.hpp"

namespace pgwhet::verify::search {
namespace {

constexpr std::size_t kMostGoals = 60;
constexpr std::size_t kLargestGoal = 300;
constexpr unsigned kEffort = 200000;

bool is_arithmetic(Draft& draft, TermId id) {
  const Term& term = draft.terms[id];
  if (term.op == Op::Cell) {
    return draft.cell(term.cell).shape->is_on_a_line();
  }
  if (term.op == Op::Constant) {
    return term.datum.number && std::isfinite(*term.datum.number);
  }
  return term.op != Op::Field && term.op != Op::Length && term.op != Op::Deviation && term.op != Op::Like &&
         term.op != Op::IsNull && term.size <= kLargestGoal &&
         std::ranges::all_of(term.args, [&](TermId a) { return is_arithmetic(draft, a); });
}

// The unmet goals, and all that share cells with them. Empty unless some goal has several cells.
std::vector<TermId> linked_conditions(Draft& draft, const std::vector<Goal>& unmet) {
  std::set<TermId> conditions;
  std::set<CellId> cells;
  bool is_entangled = false;
  const auto take = [&](TermId condition, bool only_if_linked) {
    const std::vector<CellId> own = draft.cells_in(condition);
    const bool is_linked = std::ranges::any_of(own, [&](CellId cell) { return cells.contains(cell); });
    if ((is_linked || !only_if_linked) && is_arithmetic(draft, condition) && conditions.insert(condition).second) {
      cells.insert(own.begin(), own.end());
      is_entangled = is_entangled || own.size() > 1;
    }
  };
  std::ranges::for_each(unmet, [&](const Goal& goal) { take(goal.condition, false); });
  for (std::size_t before = 0; before != conditions.size() && conditions.size() <= kMostGoals;) {
    before = conditions.size();
    for (const Goal& goal : draft.goals) {
      if (goal.rank != Goal::Rank::Wish) {
        take(goal.condition, true);
      }
    }
  }
  return is_entangled && conditions.size() <= kMostGoals ? std::vector(conditions.begin(), conditions.end())
                                                         : std::vector<TermId>();
}

// A cell is a whole number of its type's units, and never NULL.
class Problem {
 public:
  explicit Problem(Draft& draft) : draft_(draft), solver_(context_, z3::solver::simple()) {}

  void require(TermId condition) { solver_.add(truth(condition)); }

  void solve(const Palette& palette, unsigned milliseconds) {
    solver_.set("timeout", milliseconds);
    solver_.set("rlimit", kEffort);
    solver_.set("ctrl_c", false);
    if (solver_.check() != z3::sat) {
      return;
    }
    const z3::model model = solver_.get_model();
    for (const auto& [id, units] : units_) {
      Cell& cell = draft_.cells[id];
      if (std::int64_t count = 0; model.eval(units, true).is_numeral_i64(count)) {
        cell.datum = Datum::of(*cell.shape, palette.at(*cell.shape, static_cast<Number>(count) * cell.shape->unit));
      }
    }
  }

 private:
  z3::expr real(Number value) { return context_.real_val(fmt::format("{:.10f}", value).c_str()); }
  z3::expr floor(const z3::expr& x) { return z3::to_real(z3::expr(context_, Z3_mk_real2int(context_, x))); }
  z3::expr truncate(const z3::expr& x) { return z3::ite(x >= 0, floor(x), -floor(-x)); }

  z3::expr cell_value(CellId id) {
    const Shape& shape = *draft_.cells[id].shape;
    const auto [entry, is_new] = units_.try_emplace(id, context_.int_const(fmt::format("cell{}", id).c_str()));
    z3::expr value = z3::to_real(entry->second) * real(shape.unit);
    if (is_new) {
      solver_.add(value >= real(std::max(shape.low, -1e12L)) && value <= real(std::min(shape.high, 1e12L)));
    }
    return value;
  }

  z3::expr truth(TermId id) {
    const Term& term = draft_.terms[id];
    switch (term.op) {
      case Op::Less:
        return number(term.args[0]) < number(term.args[1]);
      case Op::LessOrEqual:
        return number(term.args[0]) <= number(term.args[1]);
      case Op::Equal:
        return number(term.args[0]) == number(term.args[1]);
      case Op::Not:
        return !truth(term.args[0]);
      case Op::And:
      case Op::Or: {
        z3::expr_vector parts(context_);
        std::ranges::for_each(term.args, [&](TermId arg) { parts.push_back(truth(arg)); });
        return term.op == Op::And ? z3::mk_and(parts) : z3::mk_or(parts);
      }
      default:
        return number(id) != 0;
    }
  }

  z3::expr combine(Op op, const z3::expr& a, const z3::expr& b) {
    if (op == Op::Divide || op == Op::Modulo) {
      solver_.add(b != 0);
      return op == Op::Divide ? a / b : a - b * truncate(a / b);
    }
    switch (op) {
      case Op::Add:
        return a + b;
      case Op::Subtract:
        return a - b;
      case Op::Multiply:
        return a * b;
      case Op::Least:
        return z3::min(a, b);
      case Op::Greatest:
        return z3::max(a, b);
      default:
        return a;  // Op::Coalesce
    }
  }

  z3::expr number(TermId id) {
    const Term& term = draft_.terms[id];
    if (term.op == Op::Constant || term.op == Op::Cell) {
      return term.op == Op::Cell ? cell_value(draft_.root(term.cell)) : real(*term.datum.number);
    }
    if (term.op == Op::If) {
      return z3::ite(truth(term.args[0]), number(term.args[1]), number(term.args[2]));
    }
    if (term.op >= Op::Less) {
      return z3::ite(truth(id), real(1), real(0));
    }
    z3::expr value = number(term.args[0]);
    const z3::expr unit = real(term.unit);
    switch (term.op) {
      case Op::Abs:
        return z3::ite(value >= 0, value, -value);
      case Op::Floor:
        return floor(value / unit) * unit;
      case Op::Round:
        return floor(value / unit + real(0.5)) * unit;
      case Op::Truncate:
        return truncate(value / unit) * unit;
      default:
        break;
    }
    for (std::size_t i = 1; i < term.args.size(); ++i) {
      value = combine(term.op, value, number(term.args[i]));
    }
    return value;
  }

  Draft& draft_;
  z3::context context_;
  z3::solver solver_;
  std::map<CellId, z3::expr> units_;
};

}  // namespace

bool solve(Draft& draft, const std::vector<Goal>& unmet, const Palette& palette, const Deadline& deadline) {
  const std::vector<TermId> conditions = linked_conditions(draft, unmet);
  const auto patience = std::min(deadline.left() / 4, std::chrono::milliseconds(100)).count();
  if (conditions.empty() || patience < 10) {
    return false;
  }
  try {
    Problem problem(draft);
    std::ranges::for_each(conditions, [&](TermId condition) { problem.require(condition); });
    problem.solve(palette, static_cast<unsigned>(patience));
  } catch (const z3::exception&) {
    return true;  // Running out of effort can come as an error.
  }
  return true;
}

}  // namespace pgwhet::verify::search
