#include "verify/logic/instances.hpp"

#include <algorithm>
#include <utility>

namespace pgwhet::verify {
namespace {

constexpr std::size_t kMostAtOnce = 3;
constexpr std::size_t kMostInAll = 40;
constexpr int kMostSteps = 400;

// Backtracks over the rows that the model has, one table of the body at a time.
class Search {
 public:
  Search(Algebra& algebra, Smt& model, Term claim, const Ground& ground, std::set<Terms>& tried)
      : algebra_(&algebra),
        model_(&model),
        variables_(claim->bound),
        conditions_(conjuncts_of(claim->args.front())),
        ground_(&ground),
        tried_(&tried) {}

  std::vector<Terms> run() && {
    extend(Terms(variables_.size()));
    return std::move(found_);
  }

 private:
  // A value is null while its variable has none.
  void extend(const Terms& values) {
    if (found_.size() >= kMostAtOnce || tried_->size() >= kMostInAll || ++steps_ > kMostSteps) {
      return;
    }
    const auto open = std::ranges::find(values, nullptr);
    if (open == values.end()) {
      if (tried_->insert(values).second) {
        found_.push_back(values);
      }
      return;
    }
    for (const Terms& next : choices(values, open - values.begin())) {
      if (is_possible(values, next)) {
        extend(next);
      }
    }
  }

  std::vector<Terms> choices(const Terms& values, std::size_t position) {
    const Term variable = variables_[position];
    const auto pattern = std::ranges::find_if(conditions_, [&](Term condition) {
      return condition->op == Op::Member && std::ranges::find(condition->args, variable) != condition->args.end();
    });
    std::vector<Terms> extended;
    if (pattern == conditions_.end()) {
      for (const Term value : ground_->variables) {
        extended.emplace_back(values)[position] = value;
      }
      return extended;
    }
    for (const Term row : ground_->rows) {
      if (row->name != (*pattern)->name || row->args.size() != (*pattern)->args.size() || !model_->holds(row)) {
        continue;
      }
      Terms& next = extended.emplace_back(values);
      for (std::size_t i = 0; i < variables_.size(); ++i) {
        const auto place = std::ranges::find((*pattern)->args, variables_[i]);
        if (next[i] == nullptr && place != (*pattern)->args.end()) {
          next[i] = row->args[place - (*pattern)->args.begin()];
        }
      }
    }
    return extended;
  }

  // Tests the conditions that the new values complete. Those with binders are left to the solver.
  bool is_possible(const Terms& values, const Terms& next) {
    Terms assigned;
    Terms theirs;
    Terms fresh;
    Terms missing;
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      if (next[i] == nullptr) {
        missing.push_back(variables_[i]);
        continue;
      }
      if (variables_[i]->integer && !next[i]->integer) {
        return false;
      }
      assigned.push_back(variables_[i]);
      theirs.push_back(next[i]);
      if (values[i] == nullptr) {
        fresh.push_back(variables_[i]);
      }
    }
    return std::ranges::all_of(conditions_, [&](Term condition) {
      return condition->binder_depth > 0 || !mentions_any(condition, fresh) || mentions_any(condition, missing) ||
             model_->holds(algebra_->substitute(condition, assigned, theirs));
    });
  }

  Algebra* algebra_;
  Smt* model_;
  Terms variables_;
  Terms conditions_;
  const Ground* ground_;
  std::set<Terms>* tried_;
  std::vector<Terms> found_;
  int steps_ = 0;
};

}  // namespace

std::vector<Terms> find_instances(Algebra& algebra, Smt& model, Term claim, const Ground& ground,
                                  std::set<Terms>& tried) {
  return Search(algebra, model, claim, ground, tried).run();
}

}  // namespace pgwhet::verify
