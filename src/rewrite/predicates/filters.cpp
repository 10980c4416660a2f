#include "rewrite/predicates/filters.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite::predicates {

using namespace sql;

namespace {

constexpr std::size_t kLongestSplitList = 32;

void add_join_lists(FromItem& item, std::vector<std::vector<Expr>*>& lists) {
  if (Join* join = item.join()) {
    add_join_lists(*join->left, lists);
    add_join_lists(*join->right, lists);
    if (join->kind != Join::Kind::Full) {
      lists.push_back(&join->on);
    }
  }
}

bool is_among(const Expr& condition, std::span<const Expr> conjuncts) {
  return std::ranges::all_of(operands_of(condition, Logic::And), [&](const Expr& part) {
    return std::ranges::any_of(conjuncts, [&](const Expr& other) { return same(part, other); });
  });
}

struct Edits {
  Subject& subject;
  Improved (*improve)(const Filter&);
  std::vector<std::pair<Expr*, Improvement>> places;
  Constraints relies_on;

  void collect(std::vector<Expr>& operands, Logic connective) {
    const std::span<const Expr> beside = connective == Logic::And ? operands : std::span<const Expr>();
    for (Expr& test : operands) {
      Constraints needed;
      Improved better = improve({.subject = subject, .test = test, .beside = beside, .relies_on = needed});
      if (better && (better->exact || !is_among(better->condition, beside))) {
        places.emplace_back(&test, std::move(*better));
        relies_on.merge(needed);
      } else if (test.is(Logic::And) || test.is(Logic::Or)) {
        collect(test.args, *test.as<Logic>());
      }
    }
  }
};

void put(Expr& test, const Improvement& better, IdSource& ids) {
  Expr condition = fresh_copy(better.condition, ids);
  if (better.exact) {
    test = std::move(condition);
    return;
  }
  // Nothing comes between the halves of a BETWEEN.
  const auto* operation = test.as<Operation>();
  const bool ends_between = operation != nullptr && operation->from_between && operation->op->name == "<=";
  test = ends_between ? make_logic(Logic::And, {test, condition}) : make_logic(Logic::And, {condition, test});
}

void flatten_filters(Query& block) {
  for (std::vector<Expr>* list : filter_lists(block)) {
    for (Expr& condition : *list) {
      for_each_expr(condition, [](Expr& part) {
        if (part.is(Logic::Or)) {
          part = make_logic(Logic::Or, std::move(part.args));
        }
      });
    }
  }
  flatten_logic(block);
}

Improved improve_list(const Filter& filter, Improved (*improve)(const Filter&, const Compared&)) {
  const std::span<const Expr> values = listed_values(filter.test);
  if (values.empty() || values.size() > kLongestSplitList) {
    return std::nullopt;
  }
  std::vector<Expr> alternatives;
  bool exact = true;
  for (const Expr& value : values) {
    Improved better = improve(filter, {filter.test.args.front(), Comparison::Equal, value, filter.test});
    if (!better) {
      return std::nullopt;
    }
    exact = exact && better->exact;
    alternatives.push_back(std::move(better->condition));
  }
  return Improvement{.condition = make_logic(Logic::Or, std::move(alternatives)), .exact = exact};
}

}  // namespace

Improved instead(std::optional<Expr> condition) {
  return condition ? Improved({.condition = std::move(*condition), .exact = true}) : std::nullopt;
}

Improved besides(std::optional<Expr> condition) {
  return condition ? Improved({.condition = std::move(*condition), .exact = false}) : std::nullopt;
}

std::vector<Match> improve_filters(Subject& subject, std::string_view cause, Improved (*improve)(const Filter&)) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    Edits edits{.subject = subject, .improve = improve};
    for (std::vector<Expr>* list : filter_lists(*block)) {
      edits.collect(*list, Logic::And);
    }
    if (!edits.places.empty()) {
      matches.push_back({.cause = std::string(cause),
                         .relies_on = std::move(edits.relies_on),
                         .apply = [&subject, block, places = std::move(edits.places)] {
                           for (const auto& [test, better] : places) {
                             put(*test, better, subject.ids);
                           }
                           flatten_filters(*block);
                         }});
    }
  }
  return matches;
}

std::vector<std::vector<Expr>*> filter_lists(Query& block) {
  std::vector<std::vector<Expr>*> lists{&block.where};
  for (FromItem& item : block.from) {
    add_join_lists(item, lists);
  }
  return lists;
}

std::vector<Compared> readings(const Expr& test) {
  const auto* operation = test.as<Operation>();
  if (operation == nullptr || operation->form != Operation::Form::Plain || !operation->op->is_builtin() ||
      operation->op->comparison == Comparison::None) {
    return {};
  }
  const Comparison how = operation->op->comparison;
  return {{test.args.front(), how, test.args.back(), test}, {test.args.back(), mirrored(how), test.args.front(), test}};
}

bool same_test(const Expr& a, const Expr& b) {
  if (!a.is<Operation>() || !b.is<Operation>()) {
    return same(a, b);
  }
  const bool aligned = same(a.args.front(), b.args.front());
  if (aligned || !same(a.args.front(), b.args.back())) {
    return aligned && a.as<Operation>()->op == b.as<Operation>()->op && same(a, b);
  }
  return !readings(a).empty() && !readings(b).empty() && readings(a).front().how == readings(b).back().how &&
         a.input_collation == b.input_collation && same(a.args.back(), b.args.front());
}

bool is_membership(const Expr& test) {
  const auto* operation = test.as<Operation>();
  return operation != nullptr && operation->form == Operation::Form::Any && operation->op->is_builtin() &&
         operation->op->comparison == Comparison::Equal;
}

std::span<const Expr> listed_values(const Expr& test) {
  if (!is_membership(test)) {
    return {};
  }
  // A list of varchar is compared as text, which changes no value.
  const Expr& given = test.args.back();
  const Expr& array = without_implicit_casts(given);
  if (!array.is<ArrayOf>() || array.args.empty() || array.args.front().type->base->element != nullptr) {
    return {};
  }
  const bool as_text =
      array.args.front().type->oid == type_oid::kVarchar && test.as<Operation>()->op->right_type == type_oid::kText;
  return &array == &given || as_text ? array.args : std::span<const Expr>();
}

Improved improve_comparison(const Filter& filter, Improved (*improve)(const Filter&, const Compared&)) {
  for (const Compared& compared : readings(filter.test)) {
    if (Improved better = compared.how == Comparison::NotEqual ? std::nullopt : improve(filter, compared)) {
      return better;
    }
  }
  return improve_list(filter, improve);
}

std::span<const Expr> operands_of(const Expr& condition, Logic connective) {
  return condition.is(connective) ? condition.args : std::span(&condition, 1);
}

Expr not_true(Expr condition, Symbols& symbols) {
  if (condition.is(Test::IsNull) && !is_null_tested_by_field(*condition.args.front().type)) {
    return make_test(symbols, Test::IsNotNull, std::move(condition.args.front()));
  }
  const bool is_exists = condition.is<Subquery>() && condition.as<Subquery>()->kind == Subquery::Kind::Exists;
  return is_exists ? make_not(std::move(condition)) : make_test(symbols, Test::IsNotTrue, std::move(condition));
}

std::string_view symbol_of(Comparison how) {
  constexpr std::array kSymbols{"", "<", "<=", "=", ">=", ">", "<>"};
  return kSymbols.at(static_cast<std::size_t>(how));
}

bool bounds_below(Comparison how) {
  return how == Comparison::Equal || how == Comparison::GreaterOrEqual || how == Comparison::Greater;
}

bool bounds_above(Comparison how) { return bounds_below(mirrored(how)); }

}  // namespace pgwhet::rewrite::predicates
