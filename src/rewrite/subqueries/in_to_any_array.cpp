// t.x IN (SELECT y FROM s)  =>  t.x = ANY (ARRAY(SELECT y FROM s))
//
// The array is computed first and then drives an index scan of t, also under OR, where IN can only filter a full scan.
//
// x starts an index, and the subquery does not read x's block. The array form must resolve to the same operator and
// collation. y is no array: ARRAY() would join arrays into one of more dimensions, and ANY compare their elements.
//
// NULLs: both forms are NULL if nothing is equal and a comparison is NULL, and false for no rows.
//
// Errors: the subquery is now read to its end, perhaps when there are no outer rows, so nothing in it may fail.

#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/subqueries/rules.hpp"
#include "rewrite/subqueries/sites.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace subqueries;

namespace {

constexpr double kFewRows = 1000;

// Looking values up pays only if there are far fewer of them than rows.
bool may_gain(const Relation& owner, int column, const Query& source) {
  if (!starts_an_index(owner, {column})) {
    return false;
  }
  const double rows = table_of(owner)->estimated_rows;
  const bool is_whole = source.where.empty() && source.having.empty() && !source.limit && source.from.size() == 1;
  const Relation* only = is_whole ? source.from.front().relation() : nullptr;
  const db::Table* table = only != nullptr ? table_of(*only) : nullptr;
  return rows <= 0 || (rows > kFewRows && (table == nullptr || table->estimated_rows < rows));
}

std::optional<Expr> as_array_test(const Site& site, const Query& source, Subject& subject) {
  const Expr& equality = site.expr->args.front();
  const Expr* operand = is_equality(equality) ? groupable_operand(equality, 0) : nullptr;
  if (operand == nullptr || !operand->is<ColumnRef>()) {
    return std::nullopt;
  }
  const ColumnId column = operand->as<ColumnRef>()->id;
  const Expr& element = source.outputs.front().expr;
  if (&subject.facts.block_of(column.relation) != site.block ||
      !may_gain(subject.facts.relation(column.relation), column.index, source) ||
      element.type->base->element != nullptr || element.type->array_oid == 0 ||
      is_null_tested_by_field(*element.type) || intersects(free_relations(source), relation_ids(*site.block)) ||
      subject.facts.may_fail(*site.expr)) {
    return std::nullopt;
  }
  const Expr array(Subquery{.kind = Subquery::Kind::Array, .query = Box(source)},
                   subject.symbols.type(element.type->array_oid, element.type->typmod), {}, element.collation);
  // An argument is bound as a subquery, which ANY would take for its own if it stood there alone.
  std::optional<Expr> test = subject.compose("{0} = ANY (coalesce({1}))", {*operand, array});
  if (test) {
    Expr* values = &test->args.back();
    while (!values->is<Choice>() && !values->args.empty()) {
      values = &values->args.front();
    }
    *values = array;
  }
  const bool agrees = test && test->is<Operation>() && test->as<Operation>()->op == equality.as<Operation>()->op &&
                      test->input_collation == equality.input_collation;
  return agrees ? test : std::nullopt;
}

}  // namespace

std::vector<Match> in_to_any_array(Subject& subject) {
  std::vector<Match> matches;
  for_each_site(subject.statement, [&](const Site& site) {
    const Query* source = subquery_of(*site.expr, Subquery::Kind::Any);
    if (source == nullptr || site.list == nullptr || site.list == &site.block->having || !site.null_acts_as_false) {
      return;
    }
    if (std::optional<Expr> test = as_array_test(site, *source, subject)) {
      matches.push_back({.cause = "The values of an IN subquery are now collected first, and looked up in an index.",
                         .apply = [&subject, site, test = std::move(*test)] { site.replace(test, subject.ids); }});
    }
  });
  return matches;
}

}  // namespace pgwhet::rewrite
