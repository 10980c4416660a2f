#include "rewrite/subqueries/membership.hpp"

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/subqueries/correlation.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite::subqueries {

using namespace sql;

namespace {

bool can_move_into_subquery(const Expr& operand) {
  return !returns_set(operand) && !has_aggregate_or_window(operand) && !has_subquery(operand);
}

// A probe drops DISTINCT, which brings back 'A' beside 'a'. The comparison must not tell those apart.
bool ignores_distinct(const Expr& comparison, const Expr& output) {
  const Expr* operand = groupable_operand(comparison, 1);
  return equal_means_identical(output) || (operand != nullptr && operand->is<SubqueryOutput>());
}

// The inner operand, with the subquery's outputs put in.
Expr inner_operand(const Expr& comparison, const std::vector<Output>& outputs) {
  Expr operand = comparison.args.back();
  for_each_expr(operand, [&](Expr& part) {
    if (const auto* output = part.as<SubqueryOutput>()) {
      part = outputs.at(output->index).expr;
    }
  });
  return operand;
}

bool takes_a_condition(const Query& block) {
  return only_asks_for_a_row(block) && block.ctes.empty() && block.windows.empty() && !block.limit &&
         block.distinct_on.empty() && std::ranges::none_of(block.outputs, has_subquery, &Output::expr);
}

}  // namespace

std::optional<Membership> as_membership(Subject& subject, const Expr& test, const Site& site) {
  const Facts& facts = subject.facts;
  Membership plan{.source = &*test.as<Subquery>()->query};
  if (facts.may_fail(test) || !rely_on(facts.is_repeatable(*plan.source), plan.repeatable)) {
    return std::nullopt;
  }
  // A row that another condition rejects may get a wrong answer, unless that could raise an error first.
  const std::vector<const Expr*> holding =
      facts.may_fail(*site.clause) ? std::vector<const Expr*>() : site.other_conditions();
  const Expr& comparisons = test.args.front();
  for (const Expr& comparison : comparisons.is<Logic>() ? comparisons.args : std::vector{comparisons}) {
    const auto* operation = comparison.as<Operation>();
    if (operation == nullptr || operation->op->comparison == Comparison::None || !operation->op->function->strict) {
      return std::nullopt;
    }
    // An order is decided by the subquery's min or max, so its outer operand stays where it is.
    const bool operand_moves = deciding_extreme(operation->op->comparison).empty();
    const int output = static_cast<int>(plan.fields.size());
    if ((operand_moves && !can_move_into_subquery(comparison.args.front())) ||
        (plan.source->distinct && !ignores_distinct(comparison, plan.source->outputs.at(output).expr))) {
      return std::nullopt;
    }
    // The cast to the comparison's type, if there is one, must keep the output from being NULL too.
    const Expr output_present = make_test(subject.symbols, Test::IsNotNull, plan.source->outputs.at(output).expr);
    const bool inner_nullable = !facts.not_null(inner_operand(comparison, plan.source->outputs), {&output_present}) ||
                                !rely_on(facts.output_not_null(*plan.source, output), plan.not_null);
    const bool outer_nullable = !rely_on(facts.not_null(comparison.args.front(), holding), plan.not_null);
    plan.fields.push_back(
        {.comparison = comparison, .outer_nullable = outer_nullable, .inner_nullable = inner_nullable});
  }
  return plan;
}

Expr as_written(Expr operand) {
  const auto* cast = operand.as<Cast>();
  const bool keeps_values = cast != nullptr && cast->spelling == CastSpelling::None &&
                            (cast->function == nullptr || cast->function->is_builtin());
  return keeps_values ? as_written(std::move(operand.args.front())) : standing_alone(std::move(operand));
}

Expr exists_row(Query rows, Symbols& symbols) {
  rows.outputs = {{.expr = make_integer(symbols, 1), .name = "?column?"}};
  return make_exists(std::move(rows), symbols);
}

Probe::Probe(Subject& subject, const Membership& plan, const std::string& alias)
    : symbols_(&subject.symbols), plan_(&plan), block_(fresh_copy(*plan.source, subject.ids)) {
  if (takes_a_condition(block_)) {
    block_.distinct = false;
    block_.order_by.clear();
    return;
  }
  Relation rows = make_derived_table(std::exchange(block_, {}), alias, subject.ids.next());
  std::set<std::string> names;
  for (Column& column : rows.columns) {
    column.name = claim_name(column.name == "?column?" ? "value" : column.name, names);
  }
  block_ = select_from(std::move(rows));
}

Probe& Probe::where_matching() {
  add_conjunct(block_.where, all_comparisons());
  return *this;
}

// With one field, a NULL makes the comparison NULL. With several, another field can still make it false.
Probe& Probe::where_not_unequal() {
  if (plan_->fields.size() > 1) {
    block_.where.push_back(make_test(*symbols_, Test::IsNotFalse, all_comparisons()));
  }
  return *this;
}

Probe& Probe::where_some_output_is_null() {
  std::vector<Expr> tests;
  for (const Field& field : plan_->fields) {
    if (field.inner_nullable) {
      tests.push_back(make_test(*symbols_, Test::IsNull, as_written(comparison(field).args.back())));
    }
  }
  block_.where.push_back(make_logic(Logic::Or, std::move(tests)));
  return *this;
}

Expr Probe::comparison(const Field& field) const {
  Expr result = field.comparison;
  result.args.back() = inner_operand(field.comparison, block_.outputs);
  return result;
}

Expr Probe::exists() { return exists_row(std::move(block_), *symbols_); }

Expr Probe::scalar(Expr value, std::string name) {
  block_.outputs = {{.expr = std::move(value), .name = std::move(name)}};
  return make_scalar_subquery(std::move(block_));
}

Expr Probe::all_comparisons() const {
  std::vector<Expr> comparisons;
  for (const Field& field : plan_->fields) {
    qualify_columns(comparisons.emplace_back(comparison(field)));
  }
  return make_logic(Logic::And, std::move(comparisons));
}

}  // namespace pgwhet::rewrite::subqueries
