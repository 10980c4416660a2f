// x NOT IN (SELECT y FROM s)  =>  NOT EXISTS (SELECT 1 FROM s WHERE x = y)
//
// The planner cannot make an anti join of NOT IN. If the subquery's rows outgrow hash memory, it scans them once for
// each outer row. `x <> ALL (...)` and rows of several columns are covered too.
//
// NULLs: NOT IN is true only if every comparison is false, while NOT EXISTS is true if none is true. With neither side
// NULL, these agree everywhere. Otherwise they do not: 1 NOT IN (2, NULL) is NULL. Then the rule applies only where
// NULL acts as false, and adds guards for the comparisons that are neither true nor false:
//   y can be NULL:  AND NOT EXISTS (SELECT 1 FROM s WHERE y IS NULL)
//   x can be NULL:  AND (x IS NOT NULL OR NOT EXISTS (SELECT 1 FROM s))
//
// The subquery is now evaluated more than once, so it must be repeatable. It may also run when there are no outer rows,
// and compute its outputs ahead of its WHERE, so nothing in it may fail.

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/subqueries/rules.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;

namespace {

struct Field {
  Expr equality;  // x = SubqueryOutput
  bool outer_nullable = false;
  bool inner_nullable = false;
};

struct AntiJoin {
  const Query* source = nullptr;
  std::vector<Field> fields;
};

// The subquery node of a NOT IN or <> ALL, or null.
const Expr* negated_membership(const Expr& expr) {
  const Expr& inner = expr.is(Logic::Not) ? expr.args.front() : expr;
  const auto* subquery = inner.as<Subquery>();
  const Subquery::Kind wanted = expr.is(Logic::Not) ? Subquery::Kind::Any : Subquery::Kind::All;
  return subquery != nullptr && subquery->kind == wanted ? &inner : nullptr;
}

// The equality that one comparison of the test is, or negates.
std::optional<Expr> as_equality(Expr comparison, bool negated, Symbols& symbols) {
  auto* operation = comparison.as<Operation>();
  if (operation != nullptr && negated) {
    const Operator& op = *operation->op;
    const bool has_opposite = op.is_builtin() && op.comparison == Comparison::NotEqual;
    operation->op = has_opposite ? symbols.builtin_operator("=", op.left_type, op.right_type) : nullptr;
  }
  return operation != nullptr && operation->op != nullptr && is_equality(comparison) ? std::optional(comparison)
                                                                                     : std::nullopt;
}

bool can_move_into_subquery(const Expr& operand) {
  return !returns_set(operand) && !contains(operand, [](const Expr& part) {
    return part.is<Aggregate>() || part.is<Grouping>() || part.is<WindowCall>() || part.is<Subquery>();
  });
}

// The inner operand, with the subquery's outputs put in.
Expr inner_operand(const Expr& equality, const std::vector<Output>& outputs) {
  Expr operand = equality.args.back();
  for_each_expr(operand, [&](Expr& part) {
    if (const auto* output = part.as<SubqueryOutput>()) {
      part = outputs.at(output->index).expr;
    }
  });
  return operand;
}

std::optional<AntiJoin> check(Subject& subject, const Expr& membership, const std::vector<const Expr*>& holding,
                              bool null_acts_as_false, Constraints& constraints) {
  const Subquery& subquery = *membership.as<Subquery>();
  const Expr& test = membership.args.front();
  AntiJoin plan{.source = &*subquery.query};
  if (subject.facts.may_fail(membership) || !rely_on(subject.facts.is_repeatable(*plan.source), constraints)) {
    return std::nullopt;
  }
  for (const Expr& comparison : test.is<Logic>() ? test.args : std::vector{test}) {
    std::optional<Expr> equality = as_equality(comparison, subquery.kind == Subquery::Kind::All, subject.symbols);
    if (!equality || !can_move_into_subquery(equality->args.front())) {
      return std::nullopt;
    }
    const Expr& outer = equality->args.front();
    const Expr inner = inner_operand(*equality, plan.source->outputs);
    // The cast to the comparison's type, if there is one, must keep the output from being NULL too.
    const int output = static_cast<int>(plan.fields.size());
    const Expr output_present = make_test(subject.symbols, Test::IsNotNull, plan.source->outputs.at(output).expr);
    Constraints needed;
    const bool inner_nullable = !rely_on(subject.facts.output_not_null(*plan.source, output), needed) ||
                                !subject.facts.not_null(inner, {&output_present});
    if (!inner_nullable) {
      constraints.merge(needed);
    }
    const bool outer_nullable = !rely_on(subject.facts.not_null(outer, holding), constraints);
    const bool guards_work = null_acts_as_false && !is_null_tested_by_field(*outer.type);
    if ((inner_nullable || outer_nullable) && !guards_work) {
      return std::nullopt;
    }
    plan.fields.push_back(
        {.equality = std::move(*equality), .outer_nullable = outer_nullable, .inner_nullable = inner_nullable});
  }
  return plan;
}

bool takes_a_condition(const Query& block) {
  const Relation* first = block.from.empty() ? nullptr : block.from.front().relation();
  const bool is_select = set_operation_of(block) == nullptr && (first == nullptr || first->as<Values>() == nullptr);
  return is_select && block.ctes.empty() && !is_aggregated(block) && block.windows.empty() && !block.limit &&
         !block.offset && block.distinct_on.empty() && !has_set_returning_output(block) &&
         std::ranges::none_of(block.outputs, [](const Output& output) {
           return contains(output.expr, [](const Expr& part) { return part.is<Subquery>(); });
         });
}

// One copy of the subquery, to which conditions on its outputs can be added.
class Probe {
 public:
  Probe(Subject& subject, const AntiJoin& plan) : symbols_(&subject.symbols), plan_(&plan), block_(*plan.source) {
    renumber(block_, subject.ids);
    if (takes_a_condition(block_)) {
      block_.distinct = false;
      block_.order_by.clear();
      return;
    }
    Relation excluded = make_derived_table(std::exchange(block_, {}), "excluded", subject.ids.next());
    std::set<std::string> names;
    for (int index = 0; Column& column : excluded.columns) {
      column.name = claim_name(column.name == "?column?" ? "value" : column.name, names);
      block_.outputs.push_back({.expr = column_of(excluded, index++)});
    }
    block_.from.push_back({std::move(excluded)});
  }

  Probe& where_equal() {
    add_conjunct(block_.where, all_equal());
    return *this;
  }

  // With one field, a NULL makes the comparison NULL. With several, another field can still make it false.
  Probe& where_not_unequal() {
    if (plan_->fields.size() > 1) {
      block_.where.push_back(make_test(*symbols_, Test::IsNotFalse, all_equal()));
    }
    return *this;
  }

  Probe& where_some_output_is_null() {
    std::vector<Expr> tests;
    for (const Field& field : plan_->fields) {
      if (field.inner_nullable) {
        tests.push_back(make_test(*symbols_, Test::IsNull, as_written(inner_operand(field.equality, block_.outputs))));
      }
    }
    block_.where.push_back(make_logic(Logic::Or, std::move(tests)));
    return *this;
  }

  Expr not_exists() {
    block_.outputs = {{.expr = make_integer(*symbols_, 1), .name = "?column?"}};
    return make_not(
        {Subquery{.kind = Subquery::Kind::Exists, .query = Box(std::move(block_))}, symbols_->type(type_oid::kBool)});
  }

  // An operand that stands alone gets no implicit cast, so one that could make it NULL is spelled out.
  static Expr as_written(Expr operand) {
    auto* cast = operand.as<Cast>();
    if (cast == nullptr || cast->spelling != CastSpelling::None) {
      return operand;
    }
    if (cast->function == nullptr || cast->function->is_builtin()) {
      return as_written(std::move(operand.args.front()));
    }
    cast->spelling = CastSpelling::DoubleColon;
    return operand;
  }

 private:
  [[nodiscard]] Expr all_equal() const {
    std::vector<Expr> equalities;
    for (const Field& field : plan_->fields) {
      Expr& equality = equalities.emplace_back(field.equality);
      equality.args.back() = inner_operand(field.equality, block_.outputs);
      qualify_columns(equality);
    }
    return make_logic(Logic::And, std::move(equalities));
  }

  Symbols* symbols_;
  const AntiJoin* plan_;
  Query block_;
};

Expr replacement(Subject& subject, const AntiJoin& plan) {
  std::vector<Expr> parts{Probe(subject, plan).where_equal().not_exists()};
  if (std::ranges::any_of(plan.fields, &Field::inner_nullable)) {
    parts.push_back(Probe(subject, plan).where_some_output_is_null().where_not_unequal().not_exists());
  }
  std::vector<Expr> present;
  for (const Field& field : plan.fields) {
    if (field.outer_nullable) {
      present.push_back(make_test(subject.symbols, Test::IsNotNull, Probe::as_written(field.equality.args.front())));
    }
  }
  if (!present.empty()) {
    parts.push_back(make_logic(Logic::Or, {make_logic(Logic::And, std::move(present)),
                                           Probe(subject, plan).where_not_unequal().not_exists()}));
  }
  return make_logic(Logic::And, std::move(parts));
}

// Only a whole conjunct becomes an anti join, but NOT EXISTS can use an index anywhere.
class Finder {
 public:
  Finder(Subject& subject, Query& block, std::vector<Match>& matches)
      : subject_(&subject), block_(&block), matches_(&matches) {}

  void run() {
    for (std::vector<Expr>* list : condition_lists(*block_)) {
      // Inside a subquery, a key of a grouping set would be computed anew from columns that the set blanks out.
      if (list == &block_->having && !block_->grouping_sets.empty()) {
        continue;
      }
      list_ = list;
      for (Expr& condition : *list) {
        condition_ = &condition;
        look_at(condition, true);
      }
    }
    list_ = nullptr;
    // Copies of an expression in GROUP BY or ORDER BY would have to change with it.
    if (!is_aggregated(*block_) && !block_->distinct && block_->distinct_on.empty()) {
      for (Output& output : block_->outputs) {
        look_at(output.expr, false);
      }
    }
  }

 private:
  void look_at(Expr& expr, bool null_acts_as_false) {
    if (const Expr* membership = negated_membership(expr)) {
      Constraints constraints;
      if (std::optional<AntiJoin> plan =
              check(*subject_, *membership, other_conditions(), null_acts_as_false, constraints)) {
        matches_->push_back({.cause = "NOT IN cannot run as an anti join, and scans its subquery again for each row "
                                      "once that outgrows hash memory; NOT EXISTS can.",
                             .relies_on = std::move(constraints),
                             .apply = [subject = subject_, block = block_, &expr, plan = std::move(*plan)] {
                               expr = replacement(*subject, plan);
                               flatten_logic(*block);
                             }});
      }
      return;
    }
    const bool passes_on = null_acts_as_false && (expr.is(Logic::And) || expr.is(Logic::Or));
    for_each_child(expr, [&](Expr& child) { look_at(child, passes_on); });
  }

  // A row that another conjunct of the same list rejects is lost anyway, so only rows that meet those matter.
  [[nodiscard]] std::vector<const Expr*> other_conditions() const {
    std::vector<const Expr*> others;
    for (std::size_t i = 0; list_ != nullptr && i < list_->size(); ++i) {
      if (&(*list_)[i] != condition_) {
        others.push_back(&(*list_)[i]);
      }
    }
    return others;
  }

  Subject* subject_;
  Query* block_;
  std::vector<Match>* matches_;
  const std::vector<Expr>* list_ = nullptr;
  const Expr* condition_ = nullptr;
};

}  // namespace

std::vector<Match> not_in_to_not_exists(Subject& subject) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    Finder(subject, *block, matches).run();
  }
  return matches;
}

}  // namespace pgwhet::rewrite
