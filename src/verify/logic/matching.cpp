#include "verify/logic/matching.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <string>
#include <unordered_set>

namespace pgwhet::verify {
namespace {

constexpr std::size_t kMostAlignments = 6;
constexpr std::size_t kMostPartners = 4;
constexpr int kMostSteps = 2000;
constexpr double kScoreMargin = 2;

using Features = std::set<std::string>;

void for_each_node(const Terms& roots, const std::function<void(Term)>& visit) {
  std::unordered_set<Term> seen;
  for (Terms pending = roots; !pending.empty();) {
    const Term term = pending.back();
    pending.pop_back();
    if (seen.insert(term).second) {
      visit(term);
      pending.insert(pending.end(), term->args.begin(), term->args.end());
    }
  }
}

bool is_named(Term term) { return term->op != Op::Variable && !term->name.empty(); }

Features names_in(const Terms& roots, bool (*wanted)(Term) = is_named) {
  Features names;
  for_each_node(roots, [&](Term term) {
    if (wanted(term)) {
      names.insert(term->name);
    }
  });
  return names;
}

double overlap(const Features& a, const Features& b) {
  const auto common =
      static_cast<double>(std::ranges::count_if(a, [&](const std::string& each) { return b.contains(each); }));
  return a.empty() && b.empty() ? 1 : common / (static_cast<double>(a.size() + b.size()) - common);
}

// How a summand uses one of its variables.
struct Profile {
  Features tables;   // Where it is part of a row's identity.
  Features uses;     // The functions applied to it, and what those are compared with.
  Features columns;  // The columns that depend on it.
  Features company;  // All that the conditions on it mention.
};

Profile profile_of(Term summand, Term variable) {
  Profile profile;
  Terms conditions = conjuncts_of(summand->args.front());
  std::erase_if(conditions, [&](Term condition) { return !mentions(condition, variable); });
  profile.company = names_in(conditions);
  for (const Term condition : conditions) {
    if (const auto place = std::ranges::find(condition->args, variable);
        condition->op == Op::Member && place != condition->args.end()) {
      profile.tables.insert(condition->name + std::to_string(place - condition->args.begin()));
    }
  }
  for_each_node(summand->args, [&](Term term) {
    for (std::size_t i = 0; i < term->args.size(); ++i) {
      const Term arg = term->args[i];
      if (arg != variable && std::ranges::find(arg->args, variable) == arg->args.end()) {
        continue;
      }
      const Term other = term->args[term->args.size() - 1 - i];
      const std::string side = term->op == Op::Less ? std::to_string(i) : "";
      if (is_named(term) || term->op == Op::Same || term->op == Op::Less) {
        profile.uses.insert(term->name + side + (is_named(arg) ? arg->name : "") +
                            (is_named(other) ? other->name : ""));
      }
    }
  });
  for (std::size_t i = 1; i < summand->args.size(); ++i) {
    if (mentions(summand->args[i], variable)) {
      profile.columns.insert(std::to_string(i) + (summand->args[i] == variable ? "=" : ""));
    }
  }
  return profile;
}

std::vector<Profile> profiles_of(Term summand) {
  std::vector<Profile> profiles;
  profiles.reserve(summand->bound.size());
  for (const Term variable : summand->bound) {
    profiles.push_back(profile_of(summand, variable));
  }
  return profiles;
}

class Aligner {
 public:
  Aligner(Term a, Term b) {
    const std::vector<Profile> ours = profiles_of(a);
    const std::vector<Profile> theirs = profiles_of(b);
    for (std::size_t j = 0; j < theirs.size(); ++j) {
      std::vector<Option>& options = options_.emplace_back();
      for (std::size_t i = 0; i < ours.size(); ++i) {
        const double tables = overlap(ours[i].tables, theirs[j].tables);
        if (a->bound[i]->integer == b->bound[j]->integer &&
            (tables > 0 || ours[i].tables.empty() || theirs[j].tables.empty())) {
          options.push_back({.position = i,
                             .score = tables + overlap(ours[i].uses, theirs[j].uses) +
                                      overlap(ours[i].columns, theirs[j].columns) +
                                      overlap(ours[i].company, theirs[j].company)});
        }
      }
      std::ranges::stable_sort(options, std::greater(), &Option::score);
    }
  }

  std::vector<Alignment> run() && {
    extend(0);
    std::ranges::stable_sort(found_, std::greater(), &Found::first);
    std::vector<Alignment> best;
    for (Found& each : found_) {
      if (best.size() < kMostAlignments && each.first >= found_.front().first - kScoreMargin) {
        best.push_back(std::move(each.second));
      }
    }
    return best;
  }

 private:
  struct Option {
    std::size_t position;
    double score;
  };
  using Found = std::pair<double, Alignment>;

  void extend(double score) {
    if (chosen_.size() == options_.size()) {
      found_.emplace_back(score, chosen_);
      return;
    }
    for (const Option& option : options_[chosen_.size()]) {
      if (std::ranges::find(chosen_, option.position) == chosen_.end() && ++steps_ <= kMostSteps) {
        chosen_.push_back(option.position);
        extend(score + option.score);
        chosen_.pop_back();
      }
    }
  }

  std::vector<std::vector<Option>> options_;
  Alignment chosen_;
  std::vector<Found> found_;
  int steps_ = 0;
};

struct FoldProfile {
  Features tables;
  Features values;
  Features names;
};

FoldProfile profile_of(Term fold) {
  Terms values;
  for (const Term summand : fold->args) {
    values.insert(values.end(), summand->args.begin() + 1, summand->args.end());
  }
  return {.tables = names_in(fold->args, [](Term term) { return term->op == Op::Member; }),
          .values = names_in(values, [](Term term) { return term->op == Op::Apply; }),
          .names = names_in(fold->args)};
}

}  // namespace

double resemblance(Term a, Term b) { return overlap(names_in({a}), names_in({b})); }

std::vector<Alignment> likely_alignments(Term a, Term b) {
  return a->bound.size() == b->bound.size() ? Aligner(a, b).run() : std::vector<Alignment>();
}

std::vector<std::pair<Term, Term>> likely_equal_folds(const Terms& folds) {
  std::vector<FoldProfile> profiles(folds.size());
  std::ranges::transform(folds, profiles.begin(), [](Term fold) { return profile_of(fold); });
  std::vector<std::pair<double, std::pair<std::size_t, std::size_t>>> scored;
  for (std::size_t i = 0; i < folds.size(); ++i) {
    for (std::size_t j = 0; j < i && (folds[i]->op == Op::Total || folds[i]->op == Op::Collect); ++j) {
      const double values = overlap(profiles[i].values, profiles[j].values);
      if (folds[i]->op == folds[j]->op && values > 0 && overlap(profiles[i].tables, profiles[j].tables) > 0) {
        scored.emplace_back(values + overlap(profiles[i].names, profiles[j].names), std::pair(i, j));
      }
    }
  }
  std::ranges::stable_sort(scored, std::greater(), [](const auto& each) { return each.first; });
  std::vector<std::size_t> partners(folds.size());
  std::vector<std::pair<Term, Term>> pairs;
  for (const auto& [score, pair] : scored) {
    if (std::min(partners[pair.first]++, partners[pair.second]++) < kMostPartners) {
      pairs.emplace_back(folds[pair.first], folds[pair.second]);
    }
  }
  return pairs;
}

}  // namespace pgwhet::verify
