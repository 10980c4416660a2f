// WHERE x IN (SELECT ...)  =>  WHERE (x IN (SELECT ...)) IS TRUE
// WHERE NOT EXISTS (...), or LEFT JOIN t ON t.k = x WHERE t.k IS NULL  =>  WHERE EXISTS (...) IS FALSE
//
// The planner turns these conditions into joins, which may lead it to a bad order. Inside a test they stay filters,
// each of which looks its row up in a hash table of the subquery.
//
// NULLs: WHERE drops a row whether IN is NULL or false, and EXISTS is never NULL. An outer join's column is NULL only
// for a row without a match if ON rejects a NULL there; `t.note IS NULL` would keep matches too. Errors: the condition
// meets rows earlier than the join might, so it must not fail.

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/joins/from_list.hpp"
#include "rewrite/joins/star.hpp"
#include "rewrite/steering/rules.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;

namespace {

constexpr double kLeastRows = 10'000;
constexpr const char* kCause = "A semi-join or anti-join led the planner astray; it is now a lookup in a hash table.";

// Whether the outer row takes part only in equalities with the subquery's own.
bool correlates_by_equalities(const std::vector<Expr>& conditions, const std::set<RelationId>& own) {
  const auto is_local = [&](const Expr& expr) { return reads_only(expr, own); };
  const auto links = [&](const Expr& condition) {
    return is_equality(condition) && std::ranges::any_of(condition.args, is_local) &&
           std::ranges::any_of(condition.args, [&](const Expr& side) { return reads_none(side, own); });
  };
  return !std::ranges::all_of(conditions, is_local) &&
         std::ranges::all_of(conditions, [&](const Expr& each) { return is_local(each) || links(each); });
}

bool can_be_hashed(const Expr& test, bool negated) {
  const auto* subquery = test.as<Subquery>();
  if (subquery == nullptr) {
    return false;
  }
  const Query& query = *subquery->query;
  if (subquery->kind == Subquery::Kind::Exists) {
    return only_filters_and_projects(query) && correlates_by_equalities(query.where, relation_ids(query));
  }
  if (subquery->kind != Subquery::Kind::Any || negated) {
    return false;
  }
  const Expr& comparison = test.args.front();
  return (comparison.is(Logic::And) ? std::ranges::all_of(comparison.args, is_equality) : is_equality(comparison)) &&
         free_relations(query).empty();
}

void add_subqueries(Subject& subject, Query& block, bool has_join, std::vector<Match>& matches) {
  for (std::vector<Expr>* list : row_condition_lists(block)) {
    for (Expr& condition : *list) {
      const bool negated = condition.is(Logic::Not);
      const Expr& test = negated ? condition.args.front() : condition;
      if (can_be_hashed(test, negated) && (has_join || relations_of(*test.as<Subquery>()->query).size() > 1) &&
          !subject.facts.may_fail(test)) {
        matches.push_back({.cause = kCause, .apply = [&subject, &condition, &test, negated] {
                             condition = make_test(subject.symbols, negated ? Test::IsFalse : Test::IsTrue, test);
                           }});
      }
    }
  }
}

bool finds_no_match(const Expr& condition, const OuterJoin& join) {
  const ColumnRef* column = condition.is(Test::IsNull) ? condition.args.front().as<ColumnRef>() : nullptr;
  const ExprTest is_column = [&](const Expr& part) { return same(part, condition.args.front()); };
  return column != nullptr && column->id.relation == join.nullable->relation()->id &&
         !is_null_tested_by_field(*condition.args.front().type) &&
         std::ranges::any_of(*join.on, [&](const Expr& each) { return rejects_null(each, is_column); });
}

void to_exists(Query& block, const OuterJoin& join, Expr& condition, Symbols& symbols) {
  Query partners;
  partners.outputs.push_back({.expr = make_integer(symbols, 1), .name = "?column?"});
  partners.from.push_back(std::move(*join.nullable));
  partners.where = std::move(*join.on);
  drop_nullable_side(join);
  condition = make_test(symbols, Test::IsFalse, make_exists(std::move(partners), symbols));
  tidy_block(block);
}

void add_anti_joins(Subject& subject, Query& block, std::vector<Match>& matches) {
  const std::vector<Relation*> inner = inner_relations(block);
  const auto is_inner = [&](const Relation* each) { return std::ranges::count(inner, each) > 0; };
  const auto may_fail = [&](const Expr& each) { return subject.facts.may_fail(each); };
  for (const OuterJoin& join : outer_joins(block)) {
    // Were the join itself on a nullable side, its columns could be NULL for another reason.
    const Relation* table = join.nullable->relation();
    if (table == nullptr || table->lateral || std::ranges::none_of(relations_of(*join.preserved), is_inner)) {
      continue;
    }
    const auto test = std::ranges::find_if(block.where, [&](const Expr& each) { return finds_no_match(each, join); });
    if (test != block.where.end() && correlates_by_equalities(*join.on, {table->id}) &&
        std::ranges::none_of(*join.on, may_fail) && uses_above(block, join) == 1) {
      matches.push_back({.cause = kCause,
                         .apply = [&subject, &block, join, test] { to_exists(block, join, *test, subject.symbols); }});
    }
  }
}

}  // namespace

std::vector<Match> hash_subquery(Subject& subject) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    const std::vector<Relation*> relations = relations_of(*block);
    if (std::ranges::any_of(relations, [](const Relation* each) { return may_have_rows(*each, kLeastRows); })) {
      add_subqueries(subject, *block, relations.size() > 1, matches);
      if (relations.size() > 2) {
        add_anti_joins(subject, *block, matches);
      }
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
