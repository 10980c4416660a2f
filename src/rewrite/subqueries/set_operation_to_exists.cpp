// SELECT a FROM t INTERSECT SELECT b FROM s
//   =>  SELECT DISTINCT a FROM (SELECT a FROM t) t WHERE EXISTS (SELECT 1 FROM s WHERE t.a = s.b)
//
// A set operation reads every branch whole; a semi join can look up just the rows of the first. This is
// IntersectToExists, and ExceptToNotExists is the same with NOT EXISTS.
//
// There is no ALL, which would count rows. All branches have the result's types and collations, so that `=` is the
// equality of the set operation. The later ones may run many times, so they are repeatable.
//
// NULLs: a set operation takes them for equal, and `=` does not. A column that can be NULL on both sides is compared by
// IS NOT DISTINCT FROM. That can neither be hashed nor use an index, so some column must not need it.
//
// Errors: outputs become conditions, which the planner may test ahead of a branch's WHERE. So none may fail.

#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/subqueries/correlation.hpp"
#include "rewrite/subqueries/membership.hpp"
#include "rewrite/subqueries/rules.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace subqueries;

namespace {

// The comparisons of the result's columns with one of the later branches.
std::optional<Membership> compare_with(const Query& branch, const Relation& result, Subject& subject) {
  const Query& first = result.as<SetOperation>()->branches.front();
  Membership plan{.source = &branch};
  bool has_key = false;
  for (int index = 0; std::cmp_less(index, result.columns.size()); ++index) {
    const Expr column = column_of(result, index);
    const Expr& left = first.outputs[index].expr;
    const Expr& right = branch.outputs[index].expr;
    const std::vector<Expr> operands{column, Expr(SubqueryOutput{index}, right.type, {}, right.collation)};
    std::optional<Expr> test = subject.compose("{0} = {1}", operands);
    if (left.type != column.type || right.type->oid != column.type->oid || left.collation != column.collation ||
        right.collation != column.collation || !test || !is_equality(*test) || groupable_operand(*test, 0) == nullptr) {
      return std::nullopt;
    }
    if (rely_on(subject.facts.output_not_null(first, index), plan.not_null) ||
        rely_on(subject.facts.output_not_null(branch, index), plan.not_null)) {
      has_key = true;
    } else {
      test->as<Operation>()->form = Operation::Form::IsDistinct;
      test = make_not(std::move(*test));
    }
    plan.fields.push_back({.comparison = std::move(*test)});
  }
  return has_key && rely_on(subject.facts.is_repeatable(branch), plan.repeatable) ? std::optional(plan) : std::nullopt;
}

void filter_first_branch(Subject& subject, Query& block, const std::vector<Membership>& plans, bool negated) {
  for (const Membership& plan : plans) {
    Expr exists = Probe(subject, plan, negated ? "excluded" : "members").where_matching().exists();
    block.where.push_back(negated ? make_not(std::move(exists)) : std::move(exists));
  }
  Relation& result = *block.from.front().relation();
  Query first = std::move(result.as<SetOperation>()->branches.front());
  result.source = DerivedTable{Box(std::move(first))};
  result.alias = unused_name(subject.statement, "candidates");
  block.distinct = true;
}

std::optional<Match> match(Subject& subject, Query& block, const SetOperation& operation) {
  std::vector<Membership> plans;
  Constraints constraints;
  for (std::size_t i = 1; i < operation.branches.size(); ++i) {
    std::optional<Membership> plan = compare_with(operation.branches[i], *block.from.front().relation(), subject);
    if (!plan) {
      return std::nullopt;
    }
    constraints.merge(plan->not_null);
    constraints.merge(plan->repeatable);
    plans.push_back(std::move(*plan));
  }
  const bool negated = operation.kind == SetOperation::Kind::Except;
  return Match{.cause = "A set operation read all of its branches; the later ones now only filter the first.",
               .relies_on = std::move(constraints),
               .apply = [&subject, &block, plans = std::move(plans), negated] {
                 filter_first_branch(subject, block, plans, negated);
               }};
}

std::vector<Match> find(Subject& subject, SetOperation::Kind kind) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    const SetOperation* operation = set_operation_of(*block);
    if (operation == nullptr || operation->kind != kind || operation->all || anything_may_fail(*block, subject.facts)) {
      continue;
    }
    if (std::optional<Match> found = match(subject, *block, *operation)) {
      matches.push_back(std::move(*found));
    }
  }
  return matches;
}

}  // namespace

std::vector<Match> intersect_to_exists(Subject& subject) { return find(subject, SetOperation::Kind::Intersect); }
std::vector<Match> except_to_not_exists(Subject& subject) { return find(subject, SetOperation::Kind::Except); }

}  // namespace pgwhet::rewrite
