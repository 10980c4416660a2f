// ... OR EXISTS (SELECT FROM s WHERE s.k = t.k)  =>  ... OR t.k IN (SELECT s.k FROM s)
//
// Where EXISTS cannot become a semi join, the server may run it for each outer row; IN reads it once, into a hash
// table. A whole conjunct gets the same join either way, and is left alone.
//
// The subquery asks only whether it has a row, and reads outer rows only in `inner = outer` conjuncts.
//
// NULLs: IN is NULL where a key is, and EXISTS false. So IS TRUE is added unless NULL acts as false there.
//
// Errors: the subquery now reads all of its rows, and the outer operands are computed even if it has none. So nothing
// in it may fail: `s.k = t.k AND 1 / s.v > 0` would meet the zeros of other keys.

#include <utility>

#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/subqueries/correlation.hpp"
#include "rewrite/subqueries/rules.hpp"
#include "rewrite/subqueries/sites.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace subqueries;

namespace {

// The link as `outer = output`, with that output added to `rows`.
std::optional<Expr> as_comparison(const Link& link, Query& rows, Subject& subject) {
  const Expr& value = without_implicit_casts(link.inner());
  const Expr output(SubqueryOutput{static_cast<int>(rows.outputs.size())}, value.type, {}, value.collation);
  rows.outputs.push_back({.expr = value, .name = name_for(value, subject.facts, "key")});
  Expr comparison = link.condition;
  replace_same(comparison.args[link.inner_side], value, output);
  if (link.inner_side == 0) {
    const Operator*& op = comparison.as<Operation>()->op;
    op = op->is_builtin() ? subject.symbols.builtin_operator("=", op->right_type, op->left_type) : nullptr;
    if (op == nullptr) {
      return std::nullopt;
    }
    std::swap(comparison.args[0], comparison.args[1]);
  }
  return comparison;
}

std::optional<Expr> as_in(const Query& source, Subject& subject) {
  std::optional<Correlation> correlation =
      only_asks_for_a_row(source) ? correlate(source, free_relations(source)) : std::nullopt;
  if (!correlation || !correlation->others.empty() || anything_may_fail(correlation->rows, subject.facts) ||
      an_operand_may_fail(correlation->keys, subject.facts)) {
    return std::nullopt;
  }
  std::vector<Expr> comparisons;
  for (const Link& link : correlation->keys) {
    std::optional<Expr> comparison = as_comparison(link, correlation->rows, subject);
    if (!comparison) {
      return std::nullopt;
    }
    comparisons.push_back(std::move(*comparison));
  }
  return Expr(Subquery{.kind = Subquery::Kind::Any, .query = Box(std::move(correlation->rows))},
              subject.symbols.type(type_oid::kBool), {make_logic(Logic::And, std::move(comparisons))});
}

}  // namespace

std::vector<Match> exists_to_in(Subject& subject) {
  std::vector<Match> matches;
  for_each_site(subject.statement, [&](const Site& site) {
    const Query* source = subquery_of(*site.expr, Subquery::Kind::Exists);
    if (std::optional<Expr> in = source != nullptr && !site.is_conjunct() ? as_in(*source, subject) : std::nullopt) {
      matches.push_back({.cause = "EXISTS could not become a join here, and may run for each row; IN reads its "
                                  "subquery once.",
                         .apply = [&subject, site, in = std::move(*in)] {
                           site.replace(site.null_acts_as_false ? in : make_test(subject.symbols, Test::IsTrue, in),
                                        subject.ids);
                         }});
    }
  });
  return matches;
}

}  // namespace pgwhet::rewrite
