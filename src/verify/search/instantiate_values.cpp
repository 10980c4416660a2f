#include <algorithm>
#include <cmath>
#include <utility>

#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"
#include "verify/search/instantiator.hpp"

namespace pgwhet::verify::search {
namespace {

using sql::Expr;

// Functions whose result is near enough to their first argument, for aiming.
bool passes_through(const std::string& function) {
  static const std::set<std::string> kNames = {"lower",  "upper", "initcap", "btrim",   "ltrim",  "rtrim", "substring",
                                               "substr", "left",  "right",   "replace", "concat", "text",  "timestamp"};
  return kNames.contains(function);
}

template <typename Mapped>
std::optional<Mapped> look_up(const std::map<std::string, Mapped>& table, const std::string& name) {
  const auto found = table.find(name);
  return found == table.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

Instantiator::Terms Instantiator::terms(const std::vector<Expr>& exprs) {
  Terms made;
  for (const Expr& expr : exprs) {
    made.push_back(term(expr));
  }
  return made;
}

TermId Instantiator::term(const Expr& expr) {
  if (const Value* value = constants_.value_of(expr)) {
    return draft_.constant(Datum::of(constants_.shape(*expr.type), *value));
  }
  if (const auto* reference = expr.as<sql::ColumnRef>()) {
    return column(reference->id);
  }
  if (const auto* parameter = expr.as<sql::Parameter>()) {
    return draft_.read(static_cast<CellId>(parameter->number - 1));
  }
  if (const auto* output = expr.as<sql::SubqueryOutput>()) {
    const auto index = static_cast<std::size_t>(output->index);
    return index < subquery_outputs_.size() ? subquery_outputs_[index] : Draft::unknown();
  }
  if (const auto* kind = expr.as<sql::Test>()) {
    return test(*kind, expr.args[0]);
  }
  if (expr.is(sql::Logic::Not)) {
    return draft_.apply(Op::Not, terms(expr.args));
  }
  if (expr.is<sql::Logic>()) {
    return draft_.apply(expr.is(sql::Logic::And) ? Op::And : Op::Or, terms(expr.args));
  }
  if (expr.is(sql::Choice::Coalesce)) {
    return draft_.apply(Op::Coalesce, terms(expr.args));
  }
  if (expr.is<sql::Choice>()) {
    return draft_.apply(expr.is(sql::Choice::Least) ? Op::Least : Op::Greatest, terms(expr.args));
  }
  if (expr.is<sql::CaseOperand>()) {
    return case_operand_;
  }
  using Maker = TermId (Instantiator::*)(const Expr&);
  for (const auto& [applies, make] : std::initializer_list<std::pair<bool, Maker>>{
           {expr.is<sql::Operation>(), &Instantiator::operation},
           {expr.is<sql::Cast>() || expr.is<sql::Collate>(), &Instantiator::cast},
           {expr.is<sql::Call>(), &Instantiator::call},
           {expr.is<sql::Case>(), &Instantiator::choice},
           {expr.is<sql::RowComparison>(), &Instantiator::row_comparison},
           {expr.is<sql::Aggregate>(), &Instantiator::aggregate},
           {expr.is<sql::WindowCall>(), &Instantiator::window},
           {expr.is<sql::Subquery>(), &Instantiator::subquery}}) {
    if (applies) {
      return (this->*make)(expr);
    }
  }
  terms(expr.args);  // For the subqueries in them.
  return Draft::unknown();
}

TermId Instantiator::column(const sql::ColumnId& id) {
  const auto found = bindings_.find(id.relation);
  if (found == bindings_.end() || id.index < 0) {
    return Draft::unknown();
  }
  const Binding& binding = found->second;
  const auto index = static_cast<std::size_t>(id.index);
  if (binding.scan == nullptr) {
    return index < binding.outputs.size() ? binding.outputs[index] : Draft::unknown();
  }
  // A child has its parent's columns, but perhaps in other places.
  const auto place = schema_.tables[draft_.rows[binding.row].table].column(binding.scan->column_names.at(index));
  return place ? draft_.read(draft_.cell_at(binding.row, *place)) : Draft::unknown();
}

TermId Instantiator::rounded(Op op, TermId value, Number unit) {
  return draft_.add({.op = op, .args = {value}, .unit = unit});
}

TermId Instantiator::arithmetic(const Expr& expr, const Terms& args) {
  static const std::map<std::string, Op> kOperators = {
      {"+", Op::Add}, {"-", Op::Subtract}, {"*", Op::Multiply}, {"/", Op::Divide}, {"%", Op::Modulo}};
  const std::string& name = expr.as<sql::Operation>()->op->name;
  const std::optional<Op> op = look_up(kOperators, name);
  if (name == "||" && kind_of(expr) == Kind::Text) {
    return draft_.terms[args[0]].op == Op::Constant ? args.back() : args[0];
  }
  if (!op || !constants_.shape(*expr.type).is_on_a_line()) {
    return Draft::unknown();
  }
  Terms operands = args.size() == 2 ? args : Terms{draft_.number(0), args[0]};
  for (std::size_t i = 0; i < args.size() && kind_of(expr) == Kind::Date; ++i) {
    if (kind_of(expr.args[i]) == Kind::Integer) {
      operands[i] = draft_.apply(Op::Multiply, {operands[i], draft_.number(kDay)});
    }
  }
  if (*op == Op::Divide || *op == Op::Modulo) {
    const TermId is_zero = draft_.apply(Op::Equal, {operands[1], draft_.number(0)});
    draft_.want(random_.chance(style_.miss_rate) ? is_zero : draft_.apply(Op::Not, {is_zero}), Goal::Rank::Wish);
  }
  const TermId result = draft_.apply(*op, std::move(operands));
  if (kind_of(expr) == Kind::Integer && kind_of(expr.args[0]) == Kind::Date) {
    return draft_.apply(Op::Divide, {result, draft_.number(kDay)});
  }
  return kind_of(expr) == Kind::Integer && *op == Op::Divide ? rounded(Op::Truncate, result, 1) : result;
}

TermId Instantiator::cast(const Expr& expr) {
  const TermId value = term(expr.args[0]);
  const Shape& from = constants_.shape(*expr.args[0].type);
  const Shape& to = constants_.shape(*expr.type);
  if (to.kind == Kind::Date && from.is_moment() && from.kind != Kind::Date) {
    return rounded(Op::Floor, value, kDay);
  }
  const bool is_coarser = from.is_number() && (to.kind == Kind::Integer || to.fixed_scale) && to.unit > from.unit;
  if (is_coarser) {
    return rounded(Op::Round, value, to.unit);
  }
  return to.is_like(from) || from.kind == Kind::Text || to.kind == Kind::Text ? value : Draft::unknown();
}

TermId Instantiator::call(const Expr& expr) {
  static const std::map<std::string, Op> kRoundings = {
      {"floor", Op::Floor}, {"round", Op::Round}, {"trunc", Op::Truncate}};
  static const std::map<std::string, Number> kSpans = {{"day", kDay}, {"hour", kHour}, {"minute", 60}, {"second", 1}};
  static const std::map<std::string, Field> kFields = {{"year", Field::Year},   {"quarter", Field::Quarter},
                                                       {"month", Field::Month}, {"day", Field::Day},
                                                       {"dow", Field::Weekday}, {"hour", Field::Hour}};
  const std::string& name = expr.as<sql::Call>()->function->name;
  const Terms args = terms(expr.args);
  if (args.empty()) {
    return Draft::unknown();
  }
  std::string first = draft_.terms[args[0]].datum.text;
  std::ranges::transform(first, first.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  const auto negated = [this](TermId value) { return draft_.apply(Op::Subtract, {draft_.number(0), value}); };
  if (const std::optional<Op> op = look_up(kRoundings, name)) {
    const Number digits = args.size() == 2 ? draft_.terms[args[1]].datum.number.value_or(0) : 0;
    return rounded(*op, args[0], std::pow(10.0L, -std::clamp(digits, -9.0L, 9.0L)));
  }
  if (name == "ceil" || name == "ceiling") {
    return negated(rounded(Op::Floor, negated(args[0]), 1));
  }
  if (name == "abs" || (name == "mod" && args.size() == 2)) {
    return draft_.apply(name == "abs" ? Op::Abs : Op::Modulo, args);
  }
  if (name == "length" || name.ends_with("_length")) {
    return kind_of(expr.args[0]) == Kind::Text ? draft_.apply(Op::Length, {args[0]}) : Draft::unknown();
  }
  if (name == "date") {
    return rounded(Op::Floor, args[0], kDay);
  }
  if (name == "date_trunc" && args.size() > 1) {
    return rounded(Op::Floor, args[1], look_up(kSpans, first).value_or(kDay));
  }
  if (const auto field = look_up(kFields, first); field && (name == "extract" || name == "date_part")) {
    return draft_.add({.op = Op::Field, .args = {args.back()}, .field = *field});
  }
  if (name == "timezone") {
    return args.back();
  }
  return passes_through(name) ? args[0] : Draft::unknown();
}

// It also wishes for one of the branches, so that each gets its turn.
TermId Instantiator::choice(const Expr& expr) {
  const std::size_t first = expr.as<sql::Case>()->has_operand ? 1 : 0;
  const TermId outer = std::exchange(case_operand_, first == 1 ? term(expr.args[0]) : case_operand_);
  const std::size_t branches = (expr.args.size() - first) / 2;
  const std::size_t wished = random_.below(branches + 1);
  TermId result = term(expr.args.back());
  for (std::size_t branch = branches; branch-- > 0;) {
    const TermId condition = term(expr.args[first + 2 * branch]);
    if (branch == wished || (wished == branches && style_.tight)) {
      draft_.want(branch == wished ? condition : draft_.apply(Op::Not, {condition}), Goal::Rank::Wish);
    }
    result = draft_.apply(Op::If, {condition, term(expr.args[first + 2 * branch + 1]), result});
  }
  case_operand_ = outer;
  return result;
}

TermId Instantiator::aggregate(const Expr& expr) {
  static const std::map<std::string, Op> kAggregates = {
      {"sum", Op::Add},      {"avg", Op::Add},          {"min", Op::Least},
      {"max", Op::Greatest}, {"bool_and", Op::And},     {"every", Op::And},
      {"bool_or", Op::Or},   {"stddev", Op::Deviation}, {"stddev_samp", Op::Deviation}};
  const auto found = aggregated_.find(&expr);
  if (found == aggregated_.end()) {
    return Draft::unknown();
  }
  const Terms& members = found->second;
  const auto count = static_cast<Number>(members.size());
  const std::string& name = expr.as<sql::Aggregate>()->call.function->name;
  if (name == "count") {
    return draft_.add({.datum = Datum::of(count), .counted = block_});
  }
  const std::optional<Op> op = look_up(kAggregates, name);
  if (!op || (members.size() == 1 && *op != Op::Deviation)) {
    return op ? members[0] : Draft::unknown();
  }
  const TermId result = draft_.apply(*op, members);
  return name == "avg" ? draft_.apply(Op::Divide, {result, draft_.number(count)}) : result;
}

// Its value depends on rows that are not at hand, but a rank still says how many of them matter.
TermId Instantiator::window(const Expr& expr) {
  static const std::set<std::string> kCounting = {"count", "dense_rank", "rank", "row_number"};
  terms(expr.args);
  const bool counts = kCounting.contains(expr.as<sql::WindowCall>()->call.function->name);
  return draft_.add({.counted = counts ? block_ : nullptr});
}

TermId Instantiator::subquery(const Expr& expr) {
  const sql::Subquery& inner = *expr.as<sql::Subquery>();
  if (inner.kind != sql::Subquery::Kind::Scalar) {
    require_subquery(expr, random_.chance(0.7));
    return Draft::unknown();
  }
  const auto [form, is_new] = lore_.forms.try_emplace(&*inner.query);
  if (is_new && sql::free_relations(*inner.query).empty()) {
    form->second = sql::canonical_form(*inner.query);
  }
  if (const auto known = scalars_.find(form->second); known != scalars_.end()) {
    return known->second;
  }
  const TermId value = random_.chance(style_.miss_rate) ? Draft::unknown() : block(*inner.query).at(0);
  if (!form->second.empty()) {
    scalars_[form->second] = value;
  }
  return value;
}

}  // namespace pgwhet::verify::search
