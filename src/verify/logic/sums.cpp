// Proves two lists of summands equal. Summands with as many variables can share them, in any order, and are then equal
// if they contribute the same at every point.

#include <algorithm>
#include <functional>
#include <map>

#include "verify/logic/matching.hpp"
#include "verify/logic/reasoner.hpp"

namespace pgwhet::verify {
namespace {

constexpr std::size_t kMostPartners = 3;
constexpr std::size_t kMostCombinations = 8;
constexpr std::size_t kMostForSetReasoning = 8;

}  // namespace

class Reasoner::SumComparison {
 public:
  SumComparison(Reasoner& reasoner, const Terms& assumptions, bool of_totals)
      : reasoner_(&reasoner), algebra_(reasoner.algebra_), assumptions_(&assumptions), of_totals_(of_totals) {}

  Proof run(Bag a, Bag b) && {
    cancel(a, b, [](Term x, Term y) { return x == y; });
    cancel(a, b, [this](Term x, Term y) { return agree({x}, {y}); });
    const std::size_t unmatched = a.size() + b.size();
    const bool tried_as_one = a.size() == 1 && b.size() == 1;
    for (Bag* side : {&a, &b}) {
      std::erase_if(*side, [this](Term summand) { return holds(contributes_nothing(algebra_->open(summand))); });
    }
    const bool equal =
        ((!tried_as_one || a.size() + b.size() < unmatched) && agree_by_size(a, b)) || (!of_totals_ && same_sets(a, b));
    return equal ? Proof(std::move(needed_)) : std::nullopt;
  }

 private:
  bool holds(Term formula) {
    const Proof proof = reasoner_->valid(formula, *assumptions_);
    if (proof) {
      needed_.insert(needed_.end(), proof->begin(), proof->end());
    }
    return proof.has_value();
  }

  // Removes the pairs that match, trying for each summand the few that resemble it most.
  static void cancel(Bag& a, Bag& b, const std::function<bool(Term, Term)>& match) {
    std::erase_if(a, [&](Term summand) {
      std::multimap<double, Term, std::greater<>> partners;
      for (const Term other : b) {
        if (other->bound.size() == summand->bound.size()) {
          partners.emplace(other == summand ? 2 : resemblance(summand, other), other);
        }
      }
      for (std::size_t tried = 0; const auto& [score, other] : partners) {
        if (tried++ < kMostPartners && match(summand, other)) {
          b.erase(std::ranges::find(b, other));
          return true;
        }
      }
      return false;
    });
  }

  Term weight(const Open& summand, const Terms& row) {
    const Term present = algebra_->all(summand.conditions);
    const Term zero = algebra_->number(0);
    return of_totals_ ? algebra_->choose(present, algebra_->add({summand.columns.front()}), zero)
                      : algebra_->choose(algebra_->all({present, algebra_->same(summand.columns, row)}),
                                         algebra_->number(1), zero);
  }

  Term contributes_nothing(const Open& summand) {
    return of_totals_ ? algebra_->same(weight(summand, {}), algebra_->number(0))
                      : algebra_->negate(algebra_->all(summand.conditions));
  }

  Term same_at_every_point(const std::vector<Open>& summands, std::size_t first_count) {
    if (!of_totals_ && summands.size() == 2 && first_count == 1) {
      const Term other = algebra_->all(summands[1].conditions);
      return algebra_->branch(algebra_->all(summands[0].conditions),
                              algebra_->all({other, algebra_->same(summands[0].columns, summands[1].columns)}),
                              algebra_->negate(other));
    }
    Terms row;
    for (std::size_t i = 0; i < summands.front().columns.size(); ++i) {
      row.push_back(algebra_->variable("=", false));
    }
    Terms first;
    Terms second;
    for (std::size_t i = 0; i < summands.size(); ++i) {
      (i < first_count ? first : second).push_back(weight(summands[i], row));
    }
    return algebra_->same(algebra_->add(first), algebra_->add(second));
  }

  bool agree(const Bag& a, const Bag& b) {
    Bag all = a;
    all.insert(all.end(), b.begin(), b.end());
    std::vector<std::vector<Alignment>> options;
    for (std::size_t i = 1; i < all.size(); ++i) {
      if (all[i]->args.size() != all[0]->args.size() ||
          options.emplace_back(likely_alignments(all[0], all[i])).empty()) {
        return false;
      }
    }
    for (std::size_t combination = 0; combination < kMostCombinations; ++combination) {
      std::vector<Open> summands{algebra_->open(all.front())};
      std::size_t rest = combination;
      for (std::size_t i = 1; i < all.size(); ++i) {
        Terms shared;
        for (const std::size_t position : options[i - 1][rest % options[i - 1].size()]) {
          shared.push_back(summands.front().variables[position]);
        }
        rest /= options[i - 1].size();
        Open aligned = algebra_->open(all[i]);
        algebra_->substitute(aligned, aligned.variables, shared);
        summands.push_back(std::move(aligned));
      }
      if (rest > 0 || holds(same_at_every_point(summands, a.size()))) {
        return rest == 0;
      }
    }
    return false;
  }

  // One summand may equal several, as an OR equals a UNION ALL of its cases.
  bool agree_by_size(const Bag& a, const Bag& b) {
    std::map<std::vector<bool>, std::pair<Bag, Bag>> groups;
    const auto kinds = [](Term summand) {
      std::vector<bool> integers;
      for (const Term variable : summand->bound) {
        integers.insert(variable->integer ? integers.end() : integers.begin(), variable->integer);
      }
      return integers;
    };
    for (const Term summand : a) {
      groups[kinds(summand)].first.push_back(summand);
    }
    for (const Term summand : b) {
      groups[kinds(summand)].second.push_back(summand);
    }
    return std::ranges::all_of(groups,
                               [this](const auto& group) { return agree(group.second.first, group.second.second); });
  }

  // Bags without duplicates need no matching of variables.
  bool same_sets(const Bag& a, const Bag& b) {
    return !a.empty() && !b.empty() && a.size() + b.size() <= kMostForSetReasoning &&
           a.front()->args.size() == b.front()->args.size() && has_no_duplicates(a) && has_no_duplicates(b) &&
           is_contained(a, b) && is_contained(b, a);
  }

  bool has_no_duplicates(const Bag& bag) {
    for (std::size_t i = 0; i < bag.size(); ++i) {
      for (std::size_t j = 0; j <= i; ++j) {
        const Open x = algebra_->open(bag[i]);
        const Open y = algebra_->open(bag[j]);
        const Term clash = algebra_->all(
            {algebra_->all(x.conditions), algebra_->all(y.conditions), algebra_->same(x.columns, y.columns)});
        if (!holds(
                algebra_->implies(clash, i == j ? algebra_->same(x.variables, y.variables) : algebra_->truth(false)))) {
          return false;
        }
      }
    }
    return true;
  }

  bool is_contained(const Bag& part, const Bag& whole) {
    return std::ranges::all_of(part, [&](Term summand) {
      const Open row = algebra_->open(summand);
      Terms places;
      for (const Term other : whole) {
        Open place = algebra_->open(other);
        place.conditions.push_back(algebra_->same(place.columns, row.columns));
        places.push_back(algebra_->exists(std::move(place)));
      }
      return holds(algebra_->implies(algebra_->all(row.conditions), algebra_->any(places)));
    });
  }

  Reasoner* reasoner_;
  Algebra* algebra_;
  const Terms* assumptions_;
  bool of_totals_;
  Terms needed_;
};

Proof Reasoner::same_bags(const Bag& a, const Bag& b, const Terms& assumptions) {
  return SumComparison(*this, assumptions, false).run(a, b);
}

Proof Reasoner::same_totals(const Bag& a, const Bag& b, const Terms& assumptions) {
  return SumComparison(*this, assumptions, true).run(a, b);
}

}  // namespace pgwhet::verify
