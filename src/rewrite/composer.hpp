#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sql/bind/symbols.hpp"
#include "sql/tree/query.hpp"

namespace pgwhet::sql {
class Binder;
}  // namespace pgwhet::sql

namespace pgwhet::rewrite {

// Makes new expressions from SQL patterns, so that the server and not a rule works out operators, types, casts and
// collations. Each pattern is bound once for each list of types, and that is cheap enough for a rule's `find`.
class Composer {
 public:
  explicit Composer(sql::Binder& binder) : binder_(&binder) {}

  // `pattern` is an expression in which {0}, {1}... stand for the arguments, each of which counts as one operand:
  // "coalesce(sum({0}), 0)", "{0} < {1} + 1". A window call gets window 0. Gives nothing if it does not bind for these
  // types, or if it would call a function or operator that is not built in, whose meaning no rule knows.
  std::optional<sql::Expr> operator()(std::string_view pattern, const std::vector<sql::Expr>& arguments = {});

  // With exactly this type and modifier: the value itself if it has them, and else an explicit cast.
  std::optional<sql::Expr> cast(const sql::Expr& value, const sql::Type& type);

  // `direction` is what follows the key in ORDER BY: "DESC NULLS LAST". Nothing if the type has no default order, and
  // so also says whether DISTINCT and GROUP BY can sort it.
  std::optional<sql::SortKey> sort_key(const sql::Expr& value, std::string_view direction = "");

  [[nodiscard]] sql::Binder& binder() const { return *binder_; }
  [[nodiscard]] sql::Symbols& symbols() const;

 private:
  const std::optional<sql::Query>& bind(const std::string& text);

  sql::Binder* binder_;
  std::map<std::string, std::optional<sql::Query>> bound_;
};

}  // namespace pgwhet::rewrite
