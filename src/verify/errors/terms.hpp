#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

// Expressions and conditions with no trace of aliases or of the blocks that they were written in.
namespace pgwhet::verify::errors {

// what() completes "the error check gave up: ...".
struct GaveUp : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct TermNode;
using Term = const TermNode*;  // Equal terms of one pool are one object.
using Terms = std::vector<Term>;

struct TermNode {
  std::size_t id = 0;
  std::size_t shape = 0;  // The same for terms that differ only in which scans of a table they read.
  std::size_t size = 1;
  Terms args;
  bool unordered = false;
  std::vector<std::size_t> scans;  // The ids of those in it, sorted.
};

void append(Terms& terms, const Terms& more);
bool has(const Terms& terms, Term term);

// Without repeats, the largest first, since those say the most about which scan is which.
Terms as_set(Terms terms);

class TermPool {
 public:
  explicit TermPool(std::chrono::steady_clock::time_point deadline) : deadline_(deadline) {}

  Term make(const std::string& label, Terms args = {});
  Term make_set(const std::string& label, Terms members);

  // One reading of a table or of another source of rows, distinct from all others.
  Term new_scan(const std::string& source);

  // Counts one step of work. Throws GaveUp after too many, or past the deadline.
  void spend();

 private:
  Term intern(const std::string& label, Terms args, bool unordered);
  std::size_t shape_of(const std::string& label, const Terms& args, bool unordered);

  std::chrono::steady_clock::time_point deadline_;
  std::size_t steps_ = 0;
  std::deque<TermNode> nodes_;
  std::map<std::tuple<std::string, Terms>, Term> known_;
  std::map<std::tuple<std::string, std::vector<std::size_t>>, std::size_t> shapes_;
};

// Pairs one statement's scans with another's, one to one, so that their terms become equal. It keeps the first pairing
// that fits, so it can miss one but never finds a wrong one.
class Pairing {
 public:
  explicit Pairing(TermPool& pool) : pool_(&pool) {}

  // Both leave the pairing as it was if they fail.
  bool match(Term from, Term to);
  bool match_any(Term from, const Terms& choices);

 private:
  bool match_parts(Term from, Term to);

  TermPool* pool_;
  std::map<Term, Term> images_;
  std::set<Term> taken_;
  Terms trail_;
};

}  // namespace pgwhet::verify::errors
