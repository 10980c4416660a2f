#pragma once

#include <cstdint>
#include <memory>

#include "verify/logic/algebra.hpp"

namespace pgwhet::verify {

// Holds Z3's state for the terms of one Algebra.
class SmtContext {
 public:
  explicit SmtContext(const Algebra& algebra);
  ~SmtContext();
  SmtContext(const SmtContext&) = delete;
  SmtContext& operator=(const SmtContext&) = delete;

 private:
  friend class Smt;
  struct State;
  std::unique_ptr<State> state_;
};

// One Z3 solver, with no quantifiers: a term that binds variables is just an unknown to it.
class Smt {
 public:
  explicit Smt(SmtContext& context);
  ~Smt();
  Smt(const Smt&) = delete;
  Smt& operator=(const Smt&) = delete;

  void add(Term formula);

  enum class Answer : std::uint8_t { Possible, Impossible, Unknown };
  Answer check(const Terms& assumptions);

  Terms needed(const Terms& assumptions);  // After Impossible: those that it took.
  bool holds(Term formula);                // After Possible: in the model that was found.

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pgwhet::verify
