#include "verify/errors/terms.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace pgwhet::verify::errors {
namespace {

constexpr std::size_t kMostSteps = 2'000'000;
constexpr std::size_t kStepsPerClockReading = 256;
constexpr std::size_t kLargestSize = 1'000'000;  // Shared parts count each time, so sizes grow exponentially.

}  // namespace

void append(Terms& terms, const Terms& more) { terms.insert(terms.end(), more.begin(), more.end()); }

bool has(const Terms& terms, Term term) { return std::ranges::find(terms, term) != terms.end(); }

Terms as_set(Terms terms) {
  std::ranges::sort(terms, [](Term a, Term b) { return std::tie(b->size, a->id) < std::tie(a->size, b->id); });
  terms.erase(std::ranges::unique(terms).begin(), terms.end());
  return terms;
}

Term TermPool::make(const std::string& label, Terms args) { return intern(label, std::move(args), false); }

Term TermPool::make_set(const std::string& label, Terms members) {
  return intern("set: " + label, as_set(std::move(members)), true);
}

Term TermPool::new_scan(const std::string& source) {
  const std::size_t id = nodes_.size();
  return &nodes_.emplace_back(TermNode{.id = id, .shape = shape_of("scan: " + source, {}, false), .scans = {id}});
}

void TermPool::spend() {
  if (++steps_ > kMostSteps) {
    throw GaveUp("the statements are too large");
  }
  if (steps_ % kStepsPerClockReading == 0 && std::chrono::steady_clock::now() > deadline_) {
    throw GaveUp("time ran out");
  }
}

Term TermPool::intern(const std::string& label, Terms args, bool unordered) {
  spend();
  Term& known = known_[{label, args}];
  if (known == nullptr) {
    TermNode node{.id = nodes_.size(), .shape = shape_of(label, args, unordered), .unordered = unordered};
    for (Term arg : args) {
      node.size = std::min(kLargestSize, node.size + arg->size);
      const std::vector<std::size_t> before = std::exchange(node.scans, {});
      std::ranges::set_union(before, arg->scans, std::back_inserter(node.scans));
    }
    node.args = std::move(args);
    known = &nodes_.emplace_back(std::move(node));
  }
  return known;
}

std::size_t TermPool::shape_of(const std::string& label, const Terms& args, bool unordered) {
  std::vector<std::size_t> parts(args.size());
  std::ranges::transform(args, parts.begin(), &TermNode::shape);
  if (unordered) {
    std::ranges::sort(parts);
  }
  return shapes_.try_emplace({label, std::move(parts)}, shapes_.size()).first->second;
}

bool Pairing::match(Term from, Term to) {
  if (from->shape != to->shape || from->scans.empty()) {
    return from == to;
  }
  if (const auto known = images_.find(from); known != images_.end()) {
    return known->second == to;
  }
  pool_->spend();
  const std::size_t mark = trail_.size();
  if (!taken_.contains(to) && match_parts(from, to)) {
    images_[from] = to;
    taken_.insert(to);
    trail_.push_back(from);
    return true;
  }
  for (; trail_.size() > mark; trail_.pop_back()) {
    taken_.erase(images_.extract(trail_.back()).mapped());
  }
  return false;
}

bool Pairing::match_any(Term from, const Terms& choices) {
  return std::ranges::any_of(choices, [&](Term to) { return match(from, to); });
}

// Sets of one shape have as many members, and no two terms get one image, so matching each member makes them equal.
bool Pairing::match_parts(Term from, Term to) {
  if (from->unordered) {
    return std::ranges::all_of(from->args, [&](Term member) { return match_any(member, to->args); });
  }
  return std::ranges::equal(from->args, to->args, [this](Term a, Term b) { return match(a, b); });
}

}  // namespace pgwhet::verify::errors
