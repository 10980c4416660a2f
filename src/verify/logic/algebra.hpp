#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "verify/logic/term.hpp"

namespace pgwhet::verify {

using Deadline = std::chrono::steady_clock::time_point;
using Replacements = std::unordered_map<Term, Term>;

// What holds for every row of a table, over variables that stand for the row's identity.
struct TableLaws {
  struct Key {
    Terms columns;
    bool nulls_distinct = true;
    std::string lookup;  // With a position appended, names the function from these columns to the identity.
  };

  Terms identity;
  Terms axioms;
  std::vector<Key> other_keys;
};

// Makes and owns terms, simplifying as it goes. Every simplification holds for all values of the free variables.
// Any call throws GiveUp once the deadline or a size limit is passed.
class Algebra {
 public:
  explicit Algebra(Deadline deadline);

  [[nodiscard]] Deadline deadline() const { return deadline_; }
  void check_time() const;

  // values.cpp
  Term null() { return make({.op = Op::Null, .integer = true, .nullable = true}); }
  Term number(std::int64_t value) { return number(std::to_string(value)); }
  Term number(std::string decimal);
  Term symbol(std::string name) { return make({.op = Op::Symbol, .name = std::move(name)}); }
  Term variable(const std::string& origin, bool integer);
  Term apply(std::string name, Terms args, bool integer, bool nullable);
  Term add(Terms parts);
  Term multiply(Term a, Term b);
  Term quotient(Term dividend, std::int64_t divisor);
  Term choose(Term condition, Term if_true, Term if_false);

  // formulas.cpp
  Term truth(bool value) { return make({.op = value ? Op::True : Op::False}); }
  Term all(const Terms& formulas) { return connect(Op::And, formulas); }
  Term any(const Terms& formulas) { return connect(Op::Or, formulas); }
  Term negate(Term formula);
  Term implies(Term premise, Term conclusion) { return any({negate(premise), conclusion}); }
  Term branch(Term condition, Term if_true, Term if_false);
  Term is_null(Term value);
  Term not_null(Term value) { return negate(is_null(value)); }
  Term same(Term a, Term b);
  Term same(const Terms& a, const Terms& b);
  Term less(Term a, Term b);
  Term member(std::string table, Terms identity) {
    return make({.op = Op::Member, .name = std::move(table), .args = std::move(identity)});
  }

  // binders.cpp
  Open open(Term binder);
  void add_summand(Bag& bag, Open summand);  // Leaves out one that plainly has no rows.
  Term exists(Open body);
  Term has_rows(const Bag& bag);
  Term total(const Bag& bag);
  Term extreme(Op which, const Bag& bag);  // NULL if it has no rows. No value in it may be NULL.
  Term fold(Op op, const Bag& bag);        // A total, or an extreme that is arbitrary if there are no rows.
  Term collect(Bag bag);

  // elimination.cpp. Removes the variables that the conditions determine. False if they plainly cannot hold.
  bool simplify(Open& summand);

  // substitution.cpp
  Term substitute(Term term, const Terms& variables, const Terms& values);
  void substitute(Open& summand, const Terms& variables, const Terms& values);

  std::map<std::string, TableLaws>& laws() { return laws_; }
  Term lookup(const TableLaws& table, const TableLaws::Key& key, std::size_t position, const Terms& values);

 private:
  class Rewriter;
  struct Hash {
    std::size_t operator()(Term node) const;
  };
  struct Equal {
    bool operator()(Term a, Term b) const;
  };

  Term make(Node node);
  Term connect(Op connective, const Terms& formulas);
  Term factor_common_conjuncts(const Terms& alternatives);
  Term close(Op op, Open body);
  void add_flattened(Op op, Open summand, Bag& flat);
  bool split_product(const Open& summand, Bag& flat);
  void merge_existentials(Open& body);
  void name_by_outer_values(Open& body);
  bool use_known_conditions(Open& summand);
  bool eliminate_one(Open& summand);
  bool add_key_lookup(Open& summand);

  // These two keep the structure of binders. `replace` does not look inside them at all.
  Terms rename(const Terms& terms, const Terms& variables, const Terms& others);
  Terms replace_in_parts(const Terms& terms, const Replacements& replacements);

  Deadline deadline_;
  std::deque<Node> nodes_;
  std::unordered_set<Term, Hash, Equal> index_;
  std::map<std::string, TableLaws> laws_;
  Replacements negations_;
  Replacements null_tests_;
  Replacements row_tests_;
  std::uint32_t calls_ = 0;
};

}  // namespace pgwhet::verify
