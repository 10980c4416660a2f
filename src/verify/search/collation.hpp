#pragma once

#include "verify/search/testbed.hpp"

namespace pgwhet::verify::search {

// The mirror's default collation is "C". Where the target's is a language's, a database is evidence only if the texts
// that the statements put in order come out the same both ways. And where they treat the case of letters differently,
// only ASCII is evidence for any target.
class CollationGuard {
 public:
  CollationGuard(const Schema& schema, const std::vector<const sql::Query*>& trees);

  [[nodiscard]] bool accepts(const Database& database, Testbed& testbed) const;

 private:
  void survey(const sql::Expr& expr);

  const Schema* schema_;
  bool needs_ascii_;
  bool orders_text_ = false;
  bool compares_columns_ = false;
  std::vector<std::string> bounds_;  // Constants that texts are compared with.
};

}  // namespace pgwhet::verify::search
