#pragma once

#include <string>
#include <vector>

#include "verify/errors/expansion.hpp"

namespace pgwhet::verify::errors {

// Which rows an expression can meet.
struct Reach {
  Terms certain;      // Guards, filters and joins that come before it in every plan.
  Terms possible;     // Those that the planner may put before it.
  std::string route;  // The barriers that the possible ones have to cross.

  void add(const Reach& more);
};

// One place where a statement can raise an error.
struct Hazard {
  const sql::Expr* node = nullptr;
  Term term = nullptr;
  Reach reach;
};

// Throws GaveUp.
std::vector<Hazard> list_hazards(TermPool& pool, Expansion& expansion, const sql::Query& statement);

// A quick look, which is true of every statement with a hazard.
bool may_have_hazards(const sql::Query& statement);

// Whether `known` meets all values that `hazard` does.
bool covers(TermPool& pool, const Hazard& known, const Hazard& hazard);

}  // namespace pgwhet::verify::errors
