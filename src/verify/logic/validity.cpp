// Proves a formula by refuting its negation. Z3 sees terms that bind variables as unknowns. While it finds a model,
// lemmas that this model breaks are added. Each lemma is true of every database, so the search can miss a proof but
// cannot make up one.

#include <algorithm>
#include <set>

#include "verify/logic/calendar.hpp"
#include "verify/logic/instances.hpp"
#include "verify/logic/matching.hpp"
#include "verify/logic/reasoner.hpp"

namespace pgwhet::verify {
namespace {

constexpr int kMostRounds = 60;
constexpr int kMostGenerations = 5;  // Of lemmas about the terms that earlier lemmas brought in.
constexpr int kMostNesting = 5;
constexpr int kMostFailures = 2;
constexpr std::size_t kMostCalendarLemmas = 200;

// Where a formula stands: outside a Not, under one, or both.
constexpr unsigned kPositive = 1;
constexpr unsigned kNegative = 2;
constexpr unsigned kBoth = kPositive | kNegative;

}  // namespace

class Reasoner::Refutation {
 public:
  Refutation(Reasoner& reasoner, const Terms& assumptions)
      : reasoner_(&reasoner), algebra_(reasoner.algebra_), smt_(reasoner.smt_), assumptions_(&assumptions) {}

  Proof run(Term formula) {
    add(formula, 0);
    for (const Term assumption : *assumptions_) {
      note(assumption, kBoth, kMostGenerations - 1);
    }
    for (int round = 0; round < kMostRounds; ++round) {
      while (!pending_.empty()) {
        for (const auto& [lemma, generation] : std::exchange(pending_, {})) {
          add(lemma, generation);
        }
      }
      const Smt::Answer answer = smt_.check(*assumptions_);
      if (answer != Smt::Answer::Possible) {
        return answer == Smt::Answer::Impossible ? Proof(smt_.needed(*assumptions_)) : std::nullopt;
      }
      // From the cheapest kind of lemma to the dearest.
      if (!date_calendar_calls() && !expand_existentials() && !equate_folds() && !bound_folds()) {
        break;
      }
    }
    return std::nullopt;
  }

 private:
  struct Use {
    unsigned polarity = 0;
    int generation = 0;
    bool expanded = false;
  };

  void add(Term formula, int generation) {
    smt_.add(formula);
    note(formula, kPositive, generation);
  }

  void learn(Term lemma, Term about) { pending_.emplace_back(lemma, uses_.at(about).generation + 1); }

  void note(Term term, unsigned polarity, int generation) {
    const auto [entry, is_new] = uses_.try_emplace(term, Use{.generation = generation});
    if ((entry->second.polarity & polarity) == polarity) {
      return;
    }
    entry->second.polarity |= polarity;
    if (is_new) {
      classify(term, generation);
    }
    if (term->op == Op::Exists || (term->op >= Op::Total && term->op <= Op::Collect)) {
      return;
    }
    unsigned passed = term->op == Op::And || term->op == Op::Or ? polarity : kBoth;
    if (term->op == Op::Not && polarity != kBoth) {
      passed = polarity ^ kBoth;
    }
    for (const Term arg : term->args) {
      note(arg, passed, generation);
    }
  }

  void classify(Term term, int generation) {
    if (term->op == Op::Symbol) {
      smt_.add(algebra_->same(algebra_->apply("symbol", {term}, true, false), algebra_->number(term->id)));
    } else if (term->op == Op::Variable) {
      ground_.variables.push_back(term);
    } else if (term->op >= Op::IsNull && term->op <= Op::Member && term->binder_depth == 0) {
      atoms_.push_back(term);
    }
    if (term->op == Op::Member) {
      ground_.rows.push_back(term);
    }
    if (generation >= kMostGenerations) {
      return;
    }
    if (term->op == Op::Exists) {
      existentials_.push_back(term);
    } else if (is_calendar_call(term)) {
      calendar_calls_.push_back(term);
    } else if (const std::optional<std::int64_t> number = small_number(term)) {
      numbers_.push_back(*number);
    } else if (term->op >= Op::Total && term->op <= Op::Collect) {
      folds_.push_back(term);
    } else if (const auto table = algebra_->laws().find(term->name);
               term->op == Op::Member && table != algebra_->laws().end()) {
      const Term laws = algebra_->substitute(algebra_->all(table->second.axioms), table->second.identity, term->args);
      learn(algebra_->implies(term, laws), term);
    }
  }

  // These lemmas are of the last generation, so the numbers in them lead to no more.
  bool date_calendar_calls() {
    for (const Term call : calendar_calls_) {
      for (const std::int64_t number : numbers_) {
        if (dated_.size() < kMostCalendarLemmas && dated_.emplace(call, number).second) {
          pending_.emplace_back(calendar_lemma(*algebra_, call, number), kMostGenerations);
        }
      }
    }
    return !pending_.empty();
  }

  // One that the model takes for true gets a witness. One that it takes for false is tried on the rows at hand.
  bool expand_existentials() {
    for (const Term claim : existentials_) {
      Use& use = uses_.at(claim);
      if (smt_.holds(claim)) {
        if ((use.polarity & kPositive) != 0 && !std::exchange(use.expanded, true)) {
          learn(algebra_->implies(claim, algebra_->all(algebra_->open(claim).conditions)), claim);
        }
      } else if ((use.polarity & kNegative) != 0) {
        for (const Terms& values : find_instances(*algebra_, smt_, claim, ground_, tried_[claim])) {
          int generation = use.generation;
          for (const Term value : values) {
            generation = std::max(generation, uses_.at(value).generation);
          }
          Open body = algebra_->open(claim);
          algebra_->substitute(body, body.variables, values);
          pending_.emplace_back(algebra_->implies(algebra_->all(body.conditions), claim), generation + 1);
        }
      }
    }
    return !pending_.empty();
  }

  bool equate_folds() {
    std::set<Term> served;
    for (const auto& [a, b] : likely_equal_folds(folds_)) {
      if (served.contains(a) || served.contains(b) || smt_.holds(algebra_->same(a, b))) {
        continue;
      }
      if (const Proof proof = prove_equal(a, b)) {
        pending_.emplace_back(algebra_->implies(algebra_->all(*proof), algebra_->same(a, b)), 0);
        served.insert({a, b});
      }
    }
    return !pending_.empty();
  }

  // Under what the model says of the outer values that the two depend on.
  Proof prove_equal(Term a, Term b) {
    const auto pair = std::pair(std::min(a, b, ById()), std::max(a, b, ById()));
    if (const auto known = reasoner_->equal_folds_.find(pair);
        known != reasoner_->equal_folds_.end() && smt_.holds(algebra_->all(known->second))) {
      return known->second;
    }
    Terms given;
    for (const Term atom : atoms_) {
      if (mentions_any(atom, a->free) || mentions_any(atom, b->free)) {
        given.push_back(smt_.holds(atom) ? atom : algebra_->negate(atom));
      }
    }
    int& failures = reasoner_->failures_[pair];
    if (failures >= (given.empty() ? 1 : kMostFailures) || reasoner_->nesting_ >= kMostNesting) {
      return std::nullopt;
    }
    ++reasoner_->nesting_;
    Proof proof = a->op == Op::Total ? reasoner_->same_totals(a->args, b->args, given)
                                     : reasoner_->same_bags(a->args, b->args, given);
    --reasoner_->nesting_;
    if (proof) {
      reasoner_->equal_folds_[pair] = *proof;
    } else {
      ++failures;
    }
    return proof;
  }

  bool bound_folds() {
    for (const Term fold : folds_) {
      if (fold->op != Op::Collect && !std::exchange(uses_.at(fold).expanded, true)) {
        learn(fold->op == Op::Total ? bounds_of_total(fold) : bounds_of_extreme(fold), fold);
      }
    }
    return !pending_.empty();
  }

  Term bounds_of_total(Term total) {
    const Term zero = algebra_->number(0);
    const bool counts =
        std::ranges::all_of(total->args, [&](Term summand) { return summand->args[1] == algebra_->number(1); });
    return algebra_->branch(algebra_->has_rows(total->args),
                            counts ? algebra_->less(zero, total) : algebra_->truth(true), algebra_->same(total, zero));
  }

  // Some row has the value, and none goes beyond it.
  Term bounds_of_extreme(Term extreme) {
    Terms reached;
    Terms bounds;
    for (const Term summand : extreme->args) {
      Open at = algebra_->open(summand);
      Open beyond = at;
      const Term value = at.columns.front();
      at.conditions.push_back(algebra_->same(algebra_->add({value}), extreme));
      beyond.conditions.push_back(extreme->op == Op::Least ? algebra_->less(value, extreme)
                                                           : algebra_->less(extreme, value));
      reached.push_back(algebra_->exists(std::move(at)));
      bounds.push_back(algebra_->negate(algebra_->exists(std::move(beyond))));
    }
    bounds.push_back(algebra_->implies(algebra_->has_rows(extreme->args), algebra_->any(reached)));
    return algebra_->all(bounds);
  }

  Reasoner* reasoner_;
  Algebra* algebra_;
  Smt smt_;
  const Terms* assumptions_;
  std::unordered_map<Term, Use> uses_;
  std::vector<std::pair<Term, int>> pending_;
  std::map<Term, std::set<Terms>> tried_;
  Ground ground_;
  Terms atoms_;
  Terms existentials_;
  Terms folds_;
  Terms calendar_calls_;
  std::vector<std::int64_t> numbers_;
  std::set<std::pair<Term, std::int64_t>> dated_;
};

Proof Reasoner::valid(Term formula, const Terms& assumptions) {
  if (formula->op == Op::True) {
    return Terms();
  }
  return Refutation(*this, assumptions).run(algebra_->negate(formula));
}

}  // namespace pgwhet::verify
