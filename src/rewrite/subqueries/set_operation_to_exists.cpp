// SELECT a FROM t INTERSECT SELECT b FROM s
//   =>  SELECT DISTINCT a FROM (SELECT a FROM t) t WHERE EXISTS (SELECT 1 FROM s WHERE t.a = s.b)
//
// A set operation reads every branch whole; a semi join can look up just the rows of the first. This is
// IntersectToExists, and ExceptToNotExists is the same with NOT EXISTS.
//
// There is no ALL, which would count rows. All branches have the result's collations, and its types or exact kin of
// them, so that `=` is the equality of the set operation: two bigints can be one float8. The later branches may run
// many times, so they are repeatable.
//
// NULLs: a set operation takes them for equal, and `=` does not. A column that can be NULL on both sides is compared by
// IS NOT DISTINCT FROM. That can neither be hashed nor use an index, so if all columns need it, one is compared by `=`
// all the same, and its NULLs are looked for by a second subquery.
//
// Errors: outputs become conditions, which the planner may test ahead of a branch's WHERE. So none may fail.

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/subqueries/correlation.hpp"
#include "rewrite/subqueries/membership.hpp"
#include "rewrite/subqueries/rules.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace subqueries;

namespace {

// How to find a row of the first branch in a later one.
struct Lookup {
  Membership by_value;
  std::optional<Expr> nullable_key;  // Where it is NULL, `by_null` applies instead.
  Membership by_null;
};

bool converts_exactly(const Expr& value, const Column& column) {
  const auto both_among = [&](std::initializer_list<db::Oid> types) {
    return std::ranges::count(types, value.type->oid) > 0 && std::ranges::count(types, column.type->oid) > 0;
  };
  return value.collation == column.collation &&
         (value.type->oid == column.type->oid || both_among({type_oid::kText, type_oid::kVarchar}) ||
          both_among({type_oid::kInt2, type_oid::kInt4, type_oid::kInt8, type_oid::kNumeric}));
}

// A column of the relation once it reads just the first branch.
Expr first_column(const Relation& result, int index) {
  Expr column = column_of(result, index);
  column.type = result.as<SetOperation>()->branches.front().outputs[index].expr.type;
  return column;
}

Expr output_of(const Query& branch, int index) {
  const Expr& output = branch.outputs[index].expr;
  return {SubqueryOutput{index}, output.type, {}, output.collation};
}

// Among several columns, one with no index may match too many rows to be the only key.
std::optional<int> choose_key(const Query& branch, const Facts& facts) {
  for (int index = 0; std::cmp_less(index, branch.outputs.size()); ++index) {
    const auto* column = branch.outputs[index].expr.as<ColumnRef>();
    if (branch.outputs.size() == 1 ||
        (column != nullptr && starts_an_index(facts.relation(column->id.relation), {column->id.index}))) {
      return index;
    }
  }
  return std::nullopt;
}

std::optional<Lookup> compare_with(const Query& branch, const Relation& result, Subject& subject) {
  const Query& first = result.as<SetOperation>()->branches.front();
  Membership plan{.source = &branch};
  std::vector<Expr> equalities;
  bool has_key = false;
  for (int index = 0; std::cmp_less(index, result.columns.size()); ++index) {
    std::optional<Expr> test = subject.compose("{0} = {1}", {first_column(result, index), output_of(branch, index)});
    if (!converts_exactly(first.outputs[index].expr, result.columns[index]) ||
        !converts_exactly(branch.outputs[index].expr, result.columns[index]) || !test || !is_equality(*test) ||
        groupable_operand(*test, 0) == nullptr) {
      return std::nullopt;
    }
    equalities.push_back(*test);
    if (rely_on(subject.facts.output_not_null(first, index), plan.not_null) ||
        rely_on(subject.facts.output_not_null(branch, index), plan.not_null)) {
      has_key = true;
    } else {
      test->as<Operation>()->form = Operation::Form::IsDistinct;
      test = make_not(std::move(*test));
    }
    plan.fields.push_back({.comparison = std::move(*test)});
  }
  const std::optional<int> key = has_key ? std::nullopt : choose_key(branch, subject.facts);
  if ((!has_key && !key) || !rely_on(subject.facts.is_repeatable(branch), plan.repeatable)) {
    return std::nullopt;
  }
  Lookup lookup{.by_value = plan};
  if (key) {
    lookup.by_value.fields[*key].comparison = equalities[*key];
    lookup.nullable_key = first_column(result, *key);
    lookup.by_null = std::move(plan);
    lookup.by_null.fields[*key].comparison = make_test(subject.symbols, Test::IsNull, output_of(branch, *key));
  }
  return lookup;
}

Expr as_filter(const Lookup& lookup, bool negated, Subject& subject) {
  const auto probe = [&](const Membership& plan) {
    Expr exists = Probe(subject, plan, negated ? "excluded" : "members").where_matching().exists();
    return negated ? make_not(std::move(exists)) : exists;
  };
  if (!lookup.nullable_key) {
    return probe(lookup.by_value);
  }
  const Expr key = make_test(subject.symbols, negated ? Test::IsNotNull : Test::IsNull, *lookup.nullable_key);
  return make_logic(
      negated ? Logic::And : Logic::Or,
      {probe(lookup.by_value), make_logic(negated ? Logic::Or : Logic::And, {key, probe(lookup.by_null)})});
}

void filter_first_branch(Subject& subject, Query& block, const std::vector<Lookup>& lookups,
                         const std::vector<Expr>& values) {
  Relation& result = *block.from.front().relation();
  SetOperation& operation = *result.as<SetOperation>();
  replace_columns(block, result.id, [&](int index) { return values[index]; });
  for (const Lookup& lookup : lookups) {
    add_conjunct(block.where, as_filter(lookup, operation.kind == SetOperation::Kind::Except, subject));
  }
  const std::string alias = unused_name(subject.statement, "candidates");
  result = make_derived_table(std::move(operation.branches.front()), alias, result.id);
  block.distinct = true;
}

std::optional<Match> match(Subject& subject, Query& block, const SetOperation& operation) {
  const Relation& result = *block.from.front().relation();
  std::vector<Lookup> lookups;
  Constraints constraints;
  for (std::size_t i = 1; i < operation.branches.size(); ++i) {
    std::optional<Lookup> lookup = compare_with(operation.branches[i], result, subject);
    if (!lookup) {
      return std::nullopt;
    }
    constraints.merge(lookup->by_value.not_null);
    constraints.merge(lookup->by_value.repeatable);
    lookups.push_back(std::move(*lookup));
  }
  std::vector<Expr> values;
  for (int index = 0; std::cmp_less(index, result.columns.size()); ++index) {
    std::optional<Expr> value = subject.compose.cast(first_column(result, index), *result.columns[index].type);
    if (!value) {
      return std::nullopt;
    }
    values.push_back(std::move(*value));
  }
  return Match{.cause = "A set operation read all of its branches; the later ones now only filter the first.",
               .relies_on = std::move(constraints),
               .apply = [&subject, &block, lookups = std::move(lookups), values = std::move(values)] {
                 filter_first_branch(subject, block, lookups, values);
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
