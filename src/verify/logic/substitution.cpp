// Puts terms in place of others.

#include <algorithm>
#include <utility>

#include "verify/logic/algebra.hpp"

namespace pgwhet::verify {

class Algebra::Rewriter {
 public:
  enum class Binders : std::uint8_t {
    Skip,
    Keep,      // Their structure, which suits a renaming.
    Simplify,  // Again, since the new values may determine their variables.
  };

  // Only terms that mention one of `variables` are looked into, unless there are none.
  Rewriter(Algebra& algebra, Binders binders, Replacements replacements, Terms variables = {})
      : algebra_(&algebra), binders_(binders), done_(std::move(replacements)), variables_(std::move(variables)) {}

  Rewriter(Algebra& algebra, Binders binders, const Terms& variables, const Terms& values)
      : Rewriter(algebra, binders, Replacements(), variables) {
    for (std::size_t i = 0; i < variables.size(); ++i) {
      done_[variables[i]] = values.at(i);
    }
  }

  Term operator()(Term term) {
    if (binders_ != Binders::Skip && !mentions_any(term, variables_)) {
      return term;
    }
    if (const auto known = done_.find(term); known != done_.end()) {
      return known->second;
    }
    const Term result = in_parts(term);
    return done_[term] = result;
  }

  Terms operator()(Terms terms) {
    for (Term& term : terms) {
      term = (*this)(term);
    }
    return terms;
  }

  Term in_parts(Term term) {
    const bool binds = term->op == Op::Exists || (term->op >= Op::Total && term->op <= Op::Collect);
    if (term->args.empty() || (binds && binders_ == Binders::Skip)) {
      return term;
    }
    if (binds && binders_ == Binders::Simplify) {
      return simplified(term);
    }
    Terms args = (*this)(term->args);
    return args == term->args ? term : rebuild(*term, std::move(args));
  }

 private:
  Open opened(Term binder) {
    Open body = algebra_->open(binder);
    body.conditions = (*this)(std::move(body.conditions));
    body.columns = (*this)(std::move(body.columns));
    return body;
  }

  Term simplified(Term term) {
    if (term->op == Op::Exists) {
      return algebra_->exists(opened(term));
    }
    Bag bag;
    for (const Term summand : term->args) {
      algebra_->add_summand(bag, opened(summand));
    }
    return term->op == Op::Collect ? algebra_->collect(std::move(bag)) : algebra_->fold(term->op, bag);
  }

  Term rebuild(const Node& node, Terms args) {
    switch (node.op) {
      case Op::Add:
        return algebra_->add(std::move(args));
      case Op::Multiply:
        return algebra_->multiply(args[0], args[1]);
      case Op::Choose:
        return algebra_->choose(args[0], args[1], args[2]);
      case Op::And:
      case Op::Or:
        return algebra_->connect(node.op, args);
      case Op::Not:
        return algebra_->negate(args[0]);
      case Op::IsNull:
        return algebra_->is_null(args[0]);
      case Op::Same:
        return algebra_->same(args[0], args[1]);
      case Op::Less:
        return algebra_->less(args[0], args[1]);
      default:
        return algebra_->make({.op = node.op,
                               .integer = node.integer,
                               .nullable = node.nullable,
                               .name = node.name,
                               .args = std::move(args),
                               .bound = node.bound});
    }
  }

  Algebra* algebra_;
  Binders binders_;
  Replacements done_;
  Terms variables_;
};

Term Algebra::substitute(Term term, const Terms& variables, const Terms& values) {
  return Rewriter(*this, Rewriter::Binders::Simplify, variables, values)(term);
}

void Algebra::substitute(Open& summand, const Terms& variables, const Terms& values) {
  const bool renaming = std::ranges::all_of(values, [&](Term value) {
    const auto uses = [&](Term term) { return mentions(term, value); };
    return value->op == Op::Variable && std::ranges::count(values, value) == 1 &&
           std::ranges::none_of(summand.conditions, uses) && std::ranges::none_of(summand.columns, uses);
  });
  Rewriter rewrite(*this, renaming ? Rewriter::Binders::Keep : Rewriter::Binders::Simplify, variables, values);
  summand.conditions = rewrite(std::move(summand.conditions));
  summand.columns = rewrite(std::move(summand.columns));
}

Terms Algebra::rename(const Terms& terms, const Terms& variables, const Terms& others) {
  return Rewriter(*this, Rewriter::Binders::Keep, variables, others)(terms);
}

Terms Algebra::replace_in_parts(const Terms& terms, const Replacements& replacements) {
  Rewriter rewrite(*this, Rewriter::Binders::Skip, replacements);
  Terms results;
  results.reserve(terms.size());
  for (const Term term : terms) {
    // The atom under a Not is the formula itself, and no part of it.
    results.push_back(term->op == Op::Not ? negate(rewrite.in_parts(term->args.front())) : rewrite.in_parts(term));
  }
  return results;
}

}  // namespace pgwhet::verify
