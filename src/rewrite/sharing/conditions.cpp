#include "rewrite/sharing/conditions.hpp"

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/inspect.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite::sharing {

using namespace sql;

namespace {

std::string comparison_key(const Expr& condition, Comparison comparison) {
  std::string left = canonical_form(condition.args.front());
  std::string right = canonical_form(condition.args.back());
  const bool symmetric = comparison == Comparison::Equal || comparison == Comparison::NotEqual;
  if (comparison == Comparison::Greater || comparison == Comparison::GreaterOrEqual) {
    comparison = comparison == Comparison::Greater ? Comparison::Less : Comparison::LessOrEqual;
    left.swap(right);
  } else if (symmetric && right < left) {
    left.swap(right);
  }
  const db::Oid collation = condition.input_collation == nullptr ? 0 : condition.input_collation->oid;
  return "compare " + std::to_string(static_cast<int>(comparison)) + " " + std::to_string(collation) + " " + left +
         right;
}

const Constant* as_constant(const Expr& expr) {
  const auto* cast = expr.as<Cast>();
  return cast != nullptr && cast->method == Cast::Method::Relabel ? as_constant(expr.args.front())
                                                                  : expr.as<Constant>();
}

std::optional<bool> constants_are_equal(const Expr& left, const Expr& right) {
  const auto* a = as_constant(left);
  const auto* b = as_constant(right);
  if (a == nullptr || b == nullptr || !a->value || !b->value || left.type->oid != right.type->oid ||
      !equal_means_identical(left) || !equal_means_identical(right)) {
    return std::nullopt;
  }
  return a->value == b->value;
}

std::optional<bool> is_among_constants(const Expr& value, const Expr& list) {
  if (!list.is<ArrayOf>()) {
    return std::nullopt;
  }
  bool found = false;
  for (const Expr& element : list.args) {
    const std::optional<bool> equal = constants_are_equal(value, element);
    if (!equal) {
      return std::nullopt;
    }
    found = found || *equal;
  }
  return found;
}

}  // namespace

std::string condition_key(const Expr& condition) {
  if (condition.is(Logic::And) || condition.is(Logic::Or)) {
    std::string key = condition.is(Logic::And) ? "and " : "or ";
    for (const std::string& part : condition_keys(condition.args)) {
      key += std::to_string(part.size()) + " " + part;
    }
    return key;
  }
  const auto* operation = condition.as<Operation>();
  if (operation != nullptr && operation->form == Operation::Form::Plain && operation->op->is_builtin() &&
      operation->op->comparison != Comparison::None) {
    return comparison_key(condition, operation->op->comparison);
  }
  return canonical_form(condition);
}

std::set<std::string> condition_keys(const Conjunction& conditions) {
  std::set<std::string> keys;
  for (const Expr& condition : conditions) {
    keys.insert(condition_key(condition));
  }
  return keys;
}

Factored::Factored(const std::vector<Conjunction>& alternatives) {
  std::set<std::string> in_all = condition_keys(alternatives.front());
  for (std::size_t i = 1; i < alternatives.size(); ++i) {
    const std::set<std::string> keys = condition_keys(alternatives[i]);
    std::erase_if(in_all, [&](const std::string& key) { return !keys.contains(key); });
  }
  std::set<std::string> placed;
  for (const Conjunction& alternative : alternatives) {
    Conjunction& rest = rests.emplace_back();
    for (const Expr& condition : alternative) {
      const std::string key = condition_key(condition);
      if (!in_all.contains(key)) {
        rest.push_back(condition);
      } else if (placed.insert(key).second) {
        common.push_back(condition);
      }
    }
  }
}

Conjunction Factored::any() const {
  Conjunction result = common;
  if (std::ranges::any_of(rests, &Conjunction::empty)) {
    return result;
  }
  std::vector<Expr> choices;
  std::set<std::set<std::string>> seen;
  for (const Conjunction& rest : rests) {
    if (seen.insert(condition_keys(rest)).second) {
      choices.push_back(make_logic(Logic::And, rest));
    }
  }
  add_conjunct(result, make_logic(Logic::Or, std::move(choices)));
  return result;
}

std::optional<bool> constant_truth(const Expr& condition) {
  const auto* operation = condition.as<Operation>();
  if (operation == nullptr || !operation->op->is_builtin() ||
      (condition.input_collation != nullptr && !condition.input_collation->deterministic)) {
    return std::nullopt;
  }
  const Comparison comparison = operation->op->comparison;
  if (operation->form == Operation::Form::Any && comparison == Comparison::Equal) {
    return is_among_constants(condition.args.front(), condition.args.back());
  }
  if (operation->form != Operation::Form::Plain ||
      (comparison != Comparison::Equal && comparison != Comparison::NotEqual)) {
    return std::nullopt;
  }
  const std::optional<bool> equal = constants_are_equal(condition.args.front(), condition.args.back());
  return equal ? std::optional(*equal == (comparison == Comparison::Equal)) : std::nullopt;
}

bool sees_only_equality(const Expr& condition) {
  if (condition.is<ColumnRef>()) {
    return equal_means_identical(condition);
  }
  if ((condition.is(Test::IsNull) || condition.is(Test::IsNotNull)) && condition.args.front().is<ColumnRef>()) {
    return true;
  }
  const auto* operation = condition.as<Operation>();
  if (operation == nullptr || operation->op->comparison == Comparison::None ||
      operation->form == Operation::Form::NullIf) {
    return std::ranges::all_of(condition.args, sees_only_equality);
  }
  const auto is_fine = [&](int side) {
    const Expr* operand = groupable_operand(condition, side);
    return (operand != nullptr && operand->is<ColumnRef>()) || sees_only_equality(condition.args[side]);
  };
  return is_fine(0) && is_fine(1);
}

bool is_harmless(const Expr& condition) {
  return !contains(condition, [](const Expr& part) {
    return part.is<Subquery>() || (part.is<ColumnRef>() && part.as<ColumnRef>()->id.index < 0) || is_fallible(part);
  });
}

bool is_join_equality(const Expr& condition) {
  if (!is_equality(condition)) {
    return false;
  }
  const std::set<RelationId> left = free_relations(condition.args.front());
  const std::set<RelationId> right = free_relations(condition.args.back());
  return !left.empty() && !right.empty() && left != right;
}

void erase_conditions(Query& statement, const std::set<const Expr*>& conditions, Symbols& symbols) {
  for (Query* block : all_blocks(statement)) {
    for (Conjunction* list : condition_lists(*block)) {
      const bool erased = std::erase_if(*list, [&](const Expr& each) { return conditions.contains(&each); }) > 0;
      if (erased && list->empty() && list != &block->where) {
        list->push_back(make_constant(symbols.type(type_oid::kBool), "t"));
      }
    }
  }
}

}  // namespace pgwhet::rewrite::sharing
