#include <algorithm>
#include <cmath>
#include <utility>

#include "verify/search/instantiator.hpp"

namespace pgwhet::verify::search {
namespace {

using sql::Comparison;
using sql::Expr;
using Form = sql::Operation::Form;

// An operator outside the B-tree families, such as text = name, still tends to mean what its name says.
Comparison comparison_of(const sql::Operator& op) {
  static const std::map<std::string, Comparison> kByName = {
      {"<", Comparison::Less},    {"<=", Comparison::LessOrEqual},    {"=", Comparison::Equal},
      {">", Comparison::Greater}, {">=", Comparison::GreaterOrEqual}, {"<>", Comparison::NotEqual}};
  const auto found = kByName.find(op.name);
  return found != kByName.end() ? found->second : op.comparison;
}

// One that only one of the statements has, more often than by chance.
template <typename Item, typename IsNotable>
const Item& pick_notable(Random& random, const std::vector<Item>& items, IsNotable is_notable) {
  std::vector<const Item*> notable;
  if (random.chance(0.6)) {
    for (const Item& item : items) {
      if (is_notable(item)) {
        notable.push_back(&item);
      }
    }
  }
  return notable.empty() ? random.pick(items) : *random.pick(notable);
}

}  // namespace

void Instantiator::require(const Expr& condition, bool want) {
  if (constants_.value_of(condition) != nullptr) {
    return;
  }
  if (condition.is<sql::Logic>()) {
    require_logic(condition, want);
    return;
  }
  if (random_.chance(style_.miss_rate)) {
    if (!condition.args.empty() && !condition.is<sql::Subquery>() && random_.chance(0.3)) {
      draft_.want(draft_.apply(Op::IsNull, {term(condition)}));
      return;
    }
    want = !want;
  }
  if (condition.is<sql::Subquery>()) {
    require_subquery(condition, want);
    return;
  }
  const auto* comparing = condition.args.size() == 2 ? condition.as<sql::Operation>() : nullptr;
  if (comparing != nullptr && comparing->form == Form::Plain && comparison_of(*comparing->op) != Comparison::None) {
    const Terms sides = terms(condition.args);
    require_comparison(*comparing->op, sides[0], sides[1], want);
    return;
  }
  if (comparing != nullptr && comparing->form == (want ? Form::Any : Form::All)) {
    if (const std::optional<Terms> elements = list(condition.args[1]); elements && !elements->empty()) {
      const TermId element = pick_notable(
          random_, *elements, [this](TermId each) { return constants_.is_one_sided(draft_.terms[each].datum.text); });
      require_comparison(*comparing->op, term(condition.args[0]), element, want);
      return;
    }
  }
  const TermId holds = term(condition);
  draft_.want(want ? holds : draft_.apply(Op::Not, {holds}));
}

void Instantiator::require_logic(const Expr& condition, bool want) {
  if (condition.is(sql::Logic::Not)) {
    require(condition.args[0], !want);
  } else if (condition.is(sql::Logic::And) == want) {
    std::ranges::for_each(condition.args, [&](const Expr& part) { require(part, want); });
  } else {
    require(pick_notable(random_, condition.args, [this](const Expr& part) { return constants_.has_one_sided(part); }),
            want);
    if (random_.chance(style_.miss_rate)) {
      require(random_.pick(condition.args), want);  // A row that passes by two ways.
    }
  }
}

void Instantiator::require_subquery(const Expr& condition, bool want) {
  using SubqueryKind = sql::Subquery::Kind;
  const sql::Subquery& subquery = *condition.as<sql::Subquery>();
  const bool holds_when_empty = subquery.kind == SubqueryKind::All;
  if (subquery.kind != SubqueryKind::Scalar && want == holds_when_empty &&
      (subquery.kind == SubqueryKind::Exists || random_.chance(0.3))) {
    return;
  }
  Terms outputs = block(*subquery.query);
  if (subquery.kind == SubqueryKind::Scalar) {
    draft_.equate(outputs.at(0), draft_.number(want ? 1 : 0));
  } else if (!condition.args.empty()) {
    subquery_outputs_.swap(outputs);
    require(condition.args[0], want);
    subquery_outputs_.swap(outputs);
  }
}

void Instantiator::require_comparison(const sql::Operator& op, TermId left, TermId right, bool want) {
  const TermId holds = comparison(op, left, right);
  if (comparison_of(op) == (want ? Comparison::Equal : Comparison::NotEqual)) {
    draft_.equate(left, right);
  } else {
    draft_.want(want ? holds : draft_.apply(Op::Not, {holds}));
  }
}

// Later drafts give the counted block as many rows as sit on the right side of the bound.
void Instantiator::note_count(TermId count, TermId bound, Comparison how) {
  const std::optional<Number> value = draft_.terms[bound].datum.number;
  if (draft_.terms[count].counted != nullptr && draft_.terms[bound].counted == nullptr && value && *value >= 0 &&
      *value < 1e6L) {
    const Number rows = how == Comparison::Greater ? std::floor(*value) + 1 : std::ceil(*value);
    std::set<std::size_t>& counts = lore_.counts[draft_.terms[count].counted];
    counts.insert(static_cast<std::size_t>(rows));
    if (how == Comparison::Less || how == Comparison::LessOrEqual) {
      counts.insert({1, static_cast<std::size_t>(rows) + 1});
    }
  }
}

TermId Instantiator::comparison(const sql::Operator& op, TermId left, TermId right) {
  const Comparison how = comparison_of(op);
  note_count(left, right, how);
  note_count(right, left, how == Comparison::Less ? Comparison::Greater : Comparison::LessOrEqual);
  switch (how) {
    case Comparison::Less:
      return draft_.apply(Op::Less, {left, right});
    case Comparison::LessOrEqual:
      return draft_.apply(Op::LessOrEqual, {left, right});
    case Comparison::Greater:
      return draft_.apply(Op::Less, {right, left});
    case Comparison::GreaterOrEqual:
      return draft_.apply(Op::LessOrEqual, {right, left});
    case Comparison::Equal:
      return draft_.apply(Op::Equal, {left, right});
    case Comparison::NotEqual:
      return draft_.apply(Op::Not, {draft_.apply(Op::Equal, {left, right})});
    default:
      break;
  }
  if (op.name.find("~~") == std::string::npos) {
    return Draft::unknown();
  }
  const TermId like = draft_.apply(Op::Like, {left, right});
  return op.name.starts_with('!') ? draft_.apply(Op::Not, {like}) : like;
}

// Nothing unless the elements can be told.
std::optional<Instantiator::Terms> Instantiator::list(const Expr& array) {
  const Shape& shape = constants_.shape(*array.type);
  if (const Value* value = constants_.value_of(array); value != nullptr && *value && shape.element) {
    Terms elements;
    for (const Value& element : elements_of(**value)) {
      elements.push_back(draft_.constant(Datum::of(*shape.element, element)));
    }
    return elements;
  }
  if (array.is<sql::Cast>()) {
    return list(array.args[0]);
  }
  return array.is<sql::ArrayOf>() ? std::optional(terms(array.args)) : std::nullopt;
}

TermId Instantiator::operation(const Expr& expr) {
  const sql::Operation& applied = *expr.as<sql::Operation>();
  if (applied.form == Form::Any || applied.form == Form::All) {
    const TermId left = term(expr.args[0]);
    Terms parts = list(expr.args[1]).value_or(Terms{Draft::unknown()});
    std::ranges::transform(parts, parts.begin(), [&](TermId each) { return comparison(*applied.op, left, each); });
    return draft_.apply(applied.form == Form::Any ? Op::Or : Op::And, std::move(parts));
  }
  const Terms args = terms(expr.args);
  if (applied.form == Form::NullIf) {
    return draft_.apply(Op::If, {draft_.apply(Op::Equal, args), draft_.constant(Datum::null()), args[0]});
  }
  if (applied.form == Form::IsDistinct) {
    const TermId both_null =
        draft_.apply(Op::And, {draft_.apply(Op::IsNull, {args[0]}), draft_.apply(Op::IsNull, {args[1]})});
    return draft_.apply(Op::Not, {draft_.apply(Op::Coalesce, {draft_.apply(Op::Equal, args), both_null})});
  }
  return kind_of(expr) == Kind::Boolean && args.size() == 2 ? comparison(*applied.op, args[0], args[1])
                                                            : arithmetic(expr, args);
}

TermId Instantiator::test(sql::Test kind, const Expr& operand) {
  using sql::Test;
  TermId value = term(operand);
  if (kind == Test::IsFalse || kind == Test::IsNotFalse) {
    value = draft_.apply(Op::Not, {value});
  }
  const bool is_about_null =
      kind == Test::IsNull || kind == Test::IsNotNull || kind == Test::IsUnknown || kind == Test::IsNotUnknown;
  const TermId holds = is_about_null ? draft_.apply(Op::IsNull, {value})
                                     : draft_.apply(Op::If, {value, draft_.number(1), draft_.number(0)});
  const bool is_negated =
      kind == Test::IsNotNull || kind == Test::IsNotUnknown || kind == Test::IsNotTrue || kind == Test::IsNotFalse;
  return is_negated ? draft_.apply(Op::Not, {holds}) : holds;
}

// The first pair of fields that differ decides.
TermId Instantiator::row_comparison(const Expr& expr) {
  const std::vector<const sql::Operator*>& operators = expr.as<sql::RowComparison>()->operators;
  const Terms fields = terms(expr.args);
  const std::size_t width = operators.size();
  TermId result = comparison(*operators.back(), fields.at(width - 1), fields.back());
  for (std::size_t i = width - 1; i-- > 0;) {
    const TermId tie = draft_.apply(Op::Equal, {fields[i], fields[width + i]});
    result = draft_.apply(Op::If, {tie, result, comparison(*operators[i], fields[i], fields[width + i])});
  }
  return result;
}

}  // namespace pgwhet::verify::search
