#include "verify/logic/term.hpp"

#include <algorithm>
#include <charconv>
#include <functional>

#include "db/error.hpp"
#include "db/interrupt.hpp"
#include "verify/logic/algebra.hpp"

namespace pgwhet::verify {
namespace {

constexpr std::size_t kMostNodes = 2'000'000;
constexpr int kMostDepth = 1500;  // All code on terms recurses.
constexpr std::uint32_t kCallsBetweenClockReads = 2048;

}  // namespace

std::string origin_of(Term variable) { return variable->name.substr(0, variable->name.rfind('\n')); }

bool mentions(Term term, Term variable) { return std::ranges::binary_search(term->free, variable, ById()); }

bool mentions_any(Term term, const Terms& variables) {
  return std::ranges::any_of(variables, [&](Term variable) { return mentions(term, variable); });
}

std::optional<std::int64_t> small_number(Term term) {
  std::int64_t value = 0;
  const std::string_view text = term->name;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return term->op == Op::Number && error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

Terms conjuncts_of(Term formula) {
  if (formula->op == Op::True) {
    return {};
  }
  return formula->op == Op::And ? formula->args : Terms{formula};
}

Algebra::Algebra(Deadline deadline) : deadline_(deadline) {}

void Algebra::check_time() const {
  if (db::interrupt_requested()) {
    throw db::Interrupted();
  }
  if (std::chrono::steady_clock::now() > deadline_) {
    throw GiveUp("time ran out");
  }
}

std::size_t Algebra::Hash::operator()(Term node) const {
  constexpr std::size_t kMultiplier = 0x9E3779B97F4A7C15;
  std::size_t hash = std::hash<std::string>()(node->name) + static_cast<std::size_t>(node->op);
  for (const Term arg : node->args) {
    hash = (hash + arg->id) * kMultiplier;
  }
  return hash;
}

bool Algebra::Equal::operator()(Term a, Term b) const {
  return a->op == b->op && a->integer == b->integer && a->nullable == b->nullable && a->args == b->args &&
         a->bound == b->bound && a->name == b->name;
}

Term Algebra::make(Node node) {
  if (++calls_ % kCallsBetweenClockReads == 0) {
    check_time();
  }
  if (const auto known = index_.find(&node); known != index_.end()) {
    return *known;
  }
  node.id = static_cast<std::uint32_t>(nodes_.size());
  for (const Term arg : node.args) {
    node.depth = std::max(node.depth, arg->depth + 1);
    node.binder_depth = std::max(node.binder_depth, arg->binder_depth);
    node.free.insert(node.free.end(), arg->free.begin(), arg->free.end());
  }
  std::ranges::sort(node.free, ById());
  node.free.erase(std::ranges::unique(node.free).begin(), node.free.end());
  std::erase_if(node.free, [&](Term variable) { return std::ranges::find(node.bound, variable) != node.bound.end(); });
  node.binder_depth += node.op == Op::Exists || node.op == Op::Summand ? 1 : 0;
  if (nodes_.size() >= kMostNodes || node.depth > kMostDepth) {
    throw GiveUp("the queries are too large");
  }

  Node& stored = nodes_.emplace_back(std::move(node));
  if (stored.op == Op::Variable) {
    stored.free = {&stored};
  }
  index_.insert(&stored);
  return &stored;
}

}  // namespace pgwhet::verify
