// Expressions and conditions, in three-valued logic.

#include <fmt/ranges.h>

#include <algorithm>

#include "sql/facts/expressions.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"
#include "verify/search/shape.hpp"
#include "verify/translate/translator.hpp"

namespace pgwhet::verify {

using namespace sql;

namespace {

Value column_value(ColumnId id, const Row* row) {
  for (; row != nullptr; row = row->outer) {
    if (const auto found = row->columns.find(id); found != row->columns.end()) {
      return found->second;
    }
  }
  throw GiveUp("a whole row or a system column is used");
}

bool is_plain_comparison(const Expr& expr) {
  const auto* operation = expr.as<Operation>();
  return operation != nullptr && operation->op->comparison != Comparison::None && operation->op->function->strict;
}

// Of an array of numbers or texts that is one literal.
std::optional<std::vector<Expr>> literal_items(const Expr& array) {
  const auto* literal = array.as<Constant>();
  const Type* element = array.type->element;
  if (literal == nullptr || !literal->value || element == nullptr ||
      (!is_whole_number_type(*element) && !is_text_type(*element) && element->oid != type_oid::kNumeric)) {
    return std::nullopt;
  }
  std::vector<Expr> items;
  for (const std::optional<std::string>& item : search::elements_of(*literal->value)) {
    items.push_back(make_constant(element, item));
  }
  return items;
}

}  // namespace

std::vector<Value> Translator::values(const std::vector<Expr>& exprs, const Row& row) {
  std::vector<Value> results(exprs.size());
  std::ranges::transform(exprs, results.begin(), [&](const Expr& expr) { return value(expr, row); });
  return results;
}

const Value* Translator::computed(const Expr& expr, const Row& row) {
  const auto found = std::ranges::find_if(row.computed, [&](const auto& each) { return same(*each.first, expr); });
  return found == row.computed.end() ? nullptr : &found->second;
}

Value Translator::value(const Expr& expr, const Row& row) {
  if (const Value* known = computed(expr, row)) {
    return *known;
  }
  if (const std::optional<Truth> condition = predicate(expr, row)) {
    return to_value(*algebra_, *condition);
  }
  return computation(expr, row);
}

Truth Translator::truth(const Expr& expr, const Row& row) {
  if (const Value* known = computed(expr, row)) {
    return to_truth(*algebra_, *known);
  }
  const std::optional<Truth> condition = predicate(expr, row);
  return condition ? *condition : to_truth(*algebra_, computation(expr, row));
}

Value Translator::computation(const Expr& expr, const Row& row) {
  if (const auto* column = expr.as<ColumnRef>()) {
    return column_value(column->id, &row);
  }
  if (expr.is<Constant>()) {
    return world_->constant(expr);
  }
  if (const std::optional<Value> folded = world_->evaluate(expr)) {
    return *folded;
  }
  if (const auto* parameter = expr.as<Parameter>()) {
    return unknown(*algebra_, fmt::format("${} {}", parameter->number, expr.type->oid), {}, *expr.type, true);
  }
  if (const auto* function = expr.as<Call>()) {
    return call(*function->function, expr, values(expr.args, row));
  }
  if (expr.is<Operation>()) {
    return operation(expr, values(expr.args, row));
  }
  if (const auto* conversion = expr.as<Cast>()) {
    const Function* function = conversion->function;
    if (function != nullptr && !function->is_builtin()) {
      return call(*function, expr, values(expr.args, row));
    }
    return cast(value(expr.args.front(), row), *expr.args.front().type, *expr.type,
                conversion->method == Cast::Method::ViaText ? "as text" : "");
  }
  if (expr.is<Case>()) {
    return case_of(expr, row);
  }
  if (expr.is<Choice>()) {
    return choice(expr, row);
  }
  if (expr.is<CaseOperand>() || expr.is<SubqueryOutput>()) {
    return expr.is<CaseOperand>() ? case_operands_.back()
                                  : subquery_outputs_.back().at(expr.as<SubqueryOutput>()->index);
  }
  if (expr.is<Collate>()) {
    return value(expr.args.front(), row);
  }
  if (expr.is<Subquery>()) {
    return scalar_subquery(expr, row);
  }
  if (!expr.is<Opaque>() && !expr.is<ArrayOf>() && !expr.is<RowOf>()) {
    throw GiveUp("an aggregate belongs to an outer block");
  }
  const std::string syntax = expr.is<Opaque>() ? fmt::format("{}", fmt::join(expr.as<Opaque>()->pieces, "\n")) : "";
  return unknown(*algebra_, fmt::format("syntax {} {} {}", expr.node.index(), signature_of(expr), syntax),
                 columns_of(values(expr.args, row)), *expr.type, expr.is<Opaque>());
}

Value Translator::case_of(const Expr& expr, const Row& row) {
  const std::size_t first = expr.as<Case>()->has_operand ? 1 : 0;
  Value result = value(expr.args.back(), row);
  const Value operand = first == 1 ? value(expr.args.front(), row) : Value();
  for (std::size_t end = expr.args.size() - 1; end > first; end -= 2) {
    case_operands_.push_back(operand);
    const Term condition = truth(expr.args[end - 2], row).is_true;
    case_operands_.pop_back();
    result = choose(*algebra_, condition, value(expr.args[end - 1], row), result);
  }
  return result;
}

// GREATEST and LEAST pass over NULLs, and keep the first of equals.
Value Translator::choice(const Expr& expr, const Row& row) {
  const std::vector<Value> args = values(expr.args, row);
  Value result = args.front();
  for (const Value& next : std::span(args).subspan(1)) {
    Term replaced = algebra_->is_null(result.number);
    if (!expr.is(Choice::Coalesce)) {
      require_plain_equality(expr.input_collation);
      const Term old = ordered(result.number, expr.input_collation);
      const Term rival = ordered(next.number, expr.input_collation);
      const Term better = expr.is(Choice::Least) ? algebra_->less(rival, old) : algebra_->less(old, rival);
      replaced = algebra_->any({replaced, algebra_->all({algebra_->not_null(next.number), better})});
    }
    result = choose(*algebra_, replaced, next, result);
  }
  return result;
}

// Where a statement succeeds, the subquery has at most one row, whose value is then also the greatest.
Value Translator::scalar_subquery(const Expr& expr, const Row& row) {
  if (expr.as<Subquery>()->kind != Subquery::Kind::Scalar) {
    throw GiveUp("a subquery makes an array or is compared as a row");
  }
  const Bag bag = subquery(*expr.as<Subquery>()->query, row);
  if (bag.size() == 1 && bag.front()->bound.empty()) {
    const Terms& parts = bag.front()->args;
    return null_unless(*algebra_, parts[0], {.number = parts[1], .form = parts[2]});
  }
  Bag present;
  for (const Term summand : bag) {
    Open only = algebra_->open(summand);
    only.conditions.push_back(algebra_->not_null(only.columns.front()));
    algebra_->add_summand(present, std::move(only));
  }
  return {.number = algebra_->extreme(Op::Greatest, column_of(present, 0)),
          .form = algebra_->fold(Op::Greatest, column_of(present, 1))};
}

std::optional<Truth> Translator::predicate(const Expr& expr, const Row& row) {
  if (const auto* logic = expr.as<Logic>()) {
    std::vector<Truth> parts(expr.args.size());
    std::ranges::transform(expr.args, parts.begin(), [&](const Expr& arg) { return truth(arg, row); });
    return connect(*logic, parts);
  }
  if (expr.is<Test>()) {
    return test(expr, row);
  }
  if (expr.is<RowComparison>()) {
    return row_comparison(expr, row);
  }
  if (const auto* query = expr.as<Subquery>()) {
    if (query->kind == Subquery::Kind::Exists) {
      const Term found = has_rows(*query->query, row);
      return Truth{.is_true = found, .is_false = algebra_->negate(found)};
    }
    const bool quantifies = query->kind == Subquery::Kind::Any || query->kind == Subquery::Kind::All;
    return quantifies ? std::optional(quantified(expr, row)) : std::nullopt;
  }
  if (!is_plain_comparison(expr) || expr.as<Operation>()->form == Operation::Form::NullIf) {
    return std::nullopt;
  }
  const Operation& comparison = *expr.as<Operation>();
  if (comparison.form == Operation::Form::Any || comparison.form == Operation::Form::All) {
    return list_comparison(expr, row);
  }
  const Value a = value(expr.args.front(), row);
  const Value b = value(expr.args.back(), row);
  const Truth result = compare(*comparison.op, expr.input_collation, a, b);
  if (comparison.form == Operation::Form::Plain) {
    return result;
  }
  const Term alike =
      algebra_->any({result.is_true, algebra_->all({algebra_->is_null(a.number), algebra_->is_null(b.number)})});
  return Truth{.is_true = algebra_->negate(alike), .is_false = alike};
}

Truth Translator::connect(Logic logic, const std::vector<Truth>& parts) {
  Terms trues(parts.size());
  Terms falses(parts.size());
  std::ranges::transform(parts, trues.begin(), &Truth::is_true);
  std::ranges::transform(parts, falses.begin(), &Truth::is_false);
  if (logic == Logic::Not) {
    return {.is_true = falses.front(), .is_false = trues.front()};
  }
  return logic == Logic::And ? Truth{.is_true = algebra_->all(trues), .is_false = algebra_->any(falses)}
                             : Truth{.is_true = algebra_->any(trues), .is_false = algebra_->all(falses)};
}

Truth Translator::test(const Expr& expr, const Row& row) {
  const Test kind = *expr.as<Test>();
  const Expr& operand = expr.args.front();
  const bool negated =
      kind == Test::IsNotNull || kind == Test::IsNotTrue || kind == Test::IsNotFalse || kind == Test::IsNotUnknown;
  Term holds = nullptr;
  if (kind > Test::IsNotNull) {
    const Truth inner = truth(operand, row);
    holds = kind <= Test::IsNotTrue ? inner.is_true : inner.is_false;
    holds = kind >= Test::IsUnknown ? algebra_->negate(algebra_->any({inner.is_true, inner.is_false})) : holds;
  } else if (!is_null_tested_by_field(*operand.type)) {
    holds = algebra_->is_null(value(operand, row).number);
  } else {
    // For a row, IS NOT NULL is not the opposite of IS NULL: each speaks of all the fields.
    Terms fields;
    for (const Value& field :
         operand.is<RowOf>() && computed(operand, row) == nullptr ? values(operand.args, row) : std::vector<Value>()) {
      fields.push_back(negated ? algebra_->not_null(field.number) : algebra_->is_null(field.number));
    }
    const Term all_fields = !fields.empty() ? algebra_->all(fields)
                                            : algebra_->member(fmt::format("fields {} {}", negated, operand.type->oid),
                                                               columns_of({value(operand, row)}));
    return {.is_true = all_fields, .is_false = algebra_->negate(all_fields)};
  }
  const Truth result{.is_true = holds, .is_false = algebra_->negate(holds)};
  return negated ? connect(Logic::Not, {result}) : result;
}

// For IN (list), and ANY or ALL of an array that is written out or that a subquery makes.
std::optional<Truth> Translator::list_comparison(const Expr& expr, const Row& row) {
  const Operation& comparison = *expr.as<Operation>();
  const Expr* list = &expr.args.back();
  if (list->is<Cast>() && list->type->element != nullptr && list->type->element->base->typmod < 0 &&
      is_text_type(*list->type->element) && list->args.front().type->element != nullptr &&
      is_text_type(*list->args.front().type->element)) {
    list = &list->args.front();
  }
  if (computed(*list, row) != nullptr) {
    return std::nullopt;
  }
  const bool is_any = comparison.form == Operation::Form::Any;
  const auto compare_to = [&](Value operand, Value item) {
    return compare(*comparison.op, expr.input_collation, operand, item);
  };
  if (const auto* source = list->as<Subquery>(); source != nullptr && source->kind == Subquery::Kind::Array &&
                                                 source->query->outputs.front().expr.type->base->element == nullptr) {
    const Value operand = value(expr.args.front(), row);
    return quantified(is_any, subquery(*source->query, row),
                      [&](const std::vector<Value>& outputs) { return compare_to(operand, outputs.front()); });
  }
  const std::optional<std::vector<Expr>> literal = literal_items(*list);
  const auto is_array = [](const Expr& item) { return item.type->base->element != nullptr; };
  if (!literal && (!list->is<ArrayOf>() || std::ranges::any_of(list->args, is_array))) {
    return std::nullopt;
  }
  const Value operand = value(expr.args.front(), row);
  std::vector<Truth> parts;
  for (const Value& item : values(literal ? *literal : list->args, row)) {
    parts.push_back(compare_to(operand, item));
  }
  return connect(is_any ? Logic::Or : Logic::And, parts);
}

// The first pair of fields that are not equal decides, and a NULL before it leaves the result unknown.
Truth Translator::row_comparison(const Expr& expr, const Row& row) {
  const std::vector<const Operator*>& operators = expr.as<RowComparison>()->operators;
  const std::vector<Value> fields = values(expr.args, row);
  Truth result;
  for (std::size_t i = operators.size(); i-- > 0;) {
    const Collation* left = expr.args[i].collation;
    const Expr& right = expr.args[operators.size() + i];
    if (operators[i]->comparison == Comparison::None ||
        (left != right.collation && !without_implicit_casts(right).is<Constant>())) {
      throw GiveUp("rows are compared by other operators or collations than their own");
    }
    Operator equality = *operators[i];
    equality.comparison = Comparison::Equal;
    const Truth here = compare(*operators[i], left, fields[i], fields[operators.size() + i]);
    const Term equal = compare(equality, left, fields[i], fields[operators.size() + i]).is_true;
    result = result.is_true == nullptr ? here
                                       : Truth{.is_true = algebra_->branch(equal, result.is_true, here.is_true),
                                               .is_false = algebra_->branch(equal, result.is_false, here.is_false)};
  }
  return result;
}

// ANY is true if some comparison is, and false if all are. ALL is its dual.
Truth Translator::quantified(bool is_any, const Bag& bag,
                             const std::function<Truth(const std::vector<Value>&)>& comparison_with) {
  Terms deciding;
  Terms undecided;
  for (const Term summand : bag) {
    Open decides = algebra_->open(summand);
    const Truth comparison = comparison_with(values_of(decides.columns));
    Open may_decide = decides;
    decides.conditions.push_back(is_any ? comparison.is_true : comparison.is_false);
    may_decide.conditions.push_back(algebra_->negate(is_any ? comparison.is_false : comparison.is_true));
    deciding.push_back(algebra_->exists(std::move(decides)));
    undecided.push_back(algebra_->exists(std::move(may_decide)));
  }
  const Truth any{.is_true = algebra_->any(deciding), .is_false = algebra_->negate(algebra_->any(undecided))};
  return is_any ? any : connect(Logic::Not, {any});
}

Truth Translator::quantified(const Expr& expr, const Row& row) {
  const Subquery& source = *expr.as<Subquery>();
  return quantified(source.kind == Subquery::Kind::Any, subquery(*source.query, row),
                    [&](const std::vector<Value>& outputs) {
                      subquery_outputs_.push_back(outputs);
                      const Truth comparison = truth(expr.args.front(), row);
                      subquery_outputs_.pop_back();
                      return comparison;
                    });
}

// Whether there are rows does not depend on which ones a LIMIT keeps.
Term Translator::has_rows(const Query& query, const Row& row) {
  if (!query.limit && !query.offset) {
    return algebra_->has_rows(subquery(query, row));
  }
  const Bag all = block(query, &row, Order::KeysWithoutLimit);
  const Row context{.outer = &row};
  const Term zero = algebra_->number(0);
  const Term skipped = query.offset ? algebra_->add({value(*query.offset, context).number}) : zero;
  const Term enough = skipped == zero
                          ? algebra_->has_rows(all)
                          : algebra_->less(skipped, algebra_->total(matching(all, {}, algebra_->number(1))));
  return query.limit
             ? algebra_->all({enough, algebra_->negate(algebra_->same(value(*query.limit, context).number, zero))})
             : enough;
}

}  // namespace pgwhet::verify
