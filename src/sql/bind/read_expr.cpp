// Reads the expressions that have a kind of their own in our tree.

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "sql/bind/read_opaque.hpp"
#include "sql/bind/reader.hpp"
#include "sql/tree/build.hpp"

namespace pgwhet::sql::bind {
namespace {

// The server's CoercionForm.
enum class Form : std::uint8_t { Call, ExplicitCast, ImplicitCast, SqlSyntax };

Form form_of(Node format) { return static_cast<Form>(format.integer()); }

constexpr int kSubqueryParameter = 2;

// The written cast has a node of its own after all, so the leaf under it is bare.
void forget_cast_on_leaf(Expr& operand) {
  if (auto* constant = operand.as<Constant>()) {
    constant->cast = CastSpelling::None;
  } else if (auto* parameter = operand.as<Parameter>()) {
    parameter->cast = CastSpelling::None;
  } else if (auto* array = operand.as<ArrayOf>()) {
    array->cast = CastSpelling::None;
  } else if (const auto* cast = operand.as<Cast>(); cast != nullptr && cast->spelling == CastSpelling::None) {
    forget_cast_on_leaf(operand.args.front());
  }
}

// The parser expands BETWEEN into two comparisons that both have its location.
void mark_between(std::vector<Expr>& operands, Node nodes) {
  if (operands.size() != 2 || nodes.at(0)["location"].integer() != nodes.at(1)["location"].integer()) {
    return;
  }
  for (Expr& operand : operands) {
    if (auto* comparison = operand.as<Operation>()) {
      comparison->from_between = true;
    }
  }
}

}  // namespace

Expr BlockReader::expr(Node node) {
  static const std::unordered_map<std::string_view, Expr (BlockReader::*)(Node)> kReaders{
      {"VAR", &BlockReader::column},
      {"CONST", &BlockReader::constant},
      {"PARAM", &BlockReader::parameter},
      {"FUNCEXPR", &BlockReader::function_call},
      {"NAMEDARGEXPR", &BlockReader::named_argument},
      {"OPEXPR", &BlockReader::operation},
      {"DISTINCTEXPR", &BlockReader::operation},
      {"NULLIFEXPR", &BlockReader::operation},
      {"SCALARARRAYOPEXPR", &BlockReader::array_operation},
      {"BOOLEXPR", &BlockReader::logic},
      {"NULLTEST", &BlockReader::test},
      {"BOOLEANTEST", &BlockReader::test},
      {"RELABELTYPE", &BlockReader::coercion},
      {"COERCEVIAIO", &BlockReader::coercion},
      {"ARRAYCOERCEEXPR", &BlockReader::coercion},
      {"COERCETODOMAIN", &BlockReader::coercion},
      {"CONVERTROWTYPEEXPR", &BlockReader::coercion},
      {"COLLATEEXPR", &BlockReader::collate},
      {"CASEEXPR", &BlockReader::case_of},
      {"CASETESTEXPR", &BlockReader::case_operand},
      {"COALESCEEXPR", &BlockReader::choice},
      {"MINMAXEXPR", &BlockReader::choice},
      {"ARRAYEXPR", &BlockReader::array},
      {"ROWEXPR", &BlockReader::row},
      {"ROWCOMPAREEXPR", &BlockReader::row_comparison},
      {"AGGREF", &BlockReader::aggregate},
      {"GROUPINGFUNC", &BlockReader::grouping},
      {"WINDOWFUNC", &BlockReader::window_call},
      {"SUBLINK", &BlockReader::subquery},
  };
  const Nesting nesting(*context_);
  const auto reader = kReaders.find(node.tag());
  if (reader == kReaders.end()) {
    return read_opaque(*this, node);
  }
  Expr result = (this->*reader->second)(node);
  if (const Node collation = node["inputcollid"]) {
    result.input_collation = context_->symbols.collation(collation.oid());
  }
  return result;
}

std::vector<Expr> BlockReader::exprs(Node list) {
  std::vector<Expr> result;
  result.reserve(list.size());
  for (const Node node : list) {
    result.push_back(expr(node));
  }
  return result;
}

Box<Expr> BlockReader::boxed_expr(Node node) { return node ? Box(expr(node)) : Box<Expr>(); }

Expr BlockReader::typed(Expr::Node what, Node type, std::vector<Expr> args, Node collation, Node typmod) {
  Symbols& symbols = context_->symbols;
  return {std::move(what), symbols.type(type.oid(), typmod ? typmod.integer() : -1), std::move(args),
          symbols.collation(collation.oid())};
}

Expr BlockReader::predicate(Expr::Node what, std::vector<Expr> args) {
  return {std::move(what), context_->symbols.type(type_oid::kBool), std::move(args)};
}

Expr BlockReader::constant(Node node) {
  const int location = node["location"].integer();
  Constant value{.literal = context_->spelling.literal_at(location), .cast = context_->spelling.cast_on(location)};
  if (!node["constisnull"].boolean()) {
    value.value = node["constvalue"].string();
  }
  return typed(std::move(value), node["consttype"], {}, node["constcollid"], node["consttypmod"]);
}

Expr BlockReader::parameter(Node node) {
  const int number = node["paramid"].integer();
  Expr::Node what = Parameter{.number = number, .cast = context_->spelling.cast_on(node["location"].integer())};
  if (node["paramkind"].integer() == kSubqueryParameter) {
    what = SubqueryOutput{number - 1};
  }
  return typed(std::move(what), node["paramtype"], {}, node["paramcollid"], node["paramtypmod"]);
}

Call BlockReader::read_call(Node function, Node arguments, Node location) {
  Call call{.function = context_->symbols.function(function.oid()),
            .qualified = context_->spelling.is_qualified_at(location.integer())};
  if (std::ranges::any_of(arguments, [](Node argument) { return argument.is("NAMEDARGEXPR"); })) {
    for (const Node argument : arguments) {
      call.argument_names.push_back(argument.is("NAMEDARGEXPR") ? argument["name"].string() : "");
    }
  }
  return call;
}

Expr BlockReader::named_argument(Node node) { return expr(node["arg"]); }

Expr BlockReader::function_call(Node node) {
  const Form form = form_of(node["funcformat"]);
  const Node args = node["args"];
  if (form == Form::ExplicitCast || form == Form::ImplicitCast) {
    // A cast that applies a type modifier takes it as its second argument.
    const int typmod = args.at(1) ? std::stoi(args.at(1)["constvalue"].string()) : -1;
    return cast({.method = Cast::Method::Function, .function = context_->symbols.function(node["funcid"].oid())}, node,
                node["funcformat"], context_->symbols.type(node["funcresulttype"].oid(), typmod), args.at(0),
                node["funccollid"]);
  }
  Call call = read_call(node["funcid"], args, node["location"]);
  call.variadic = node["funcvariadic"].boolean();
  call.sql_syntax = form == Form::SqlSyntax;
  call.qualified = call.qualified && !call.sql_syntax;
  return typed(std::move(call), node["funcresulttype"], exprs(args), node["funccollid"]);
}

Expr BlockReader::cast(Cast what, Node node, Node format, const Type* type, Node operand, Node collation) {
  std::vector<Expr> args;
  args.push_back(expr(operand));
  if (form_of(format) != Form::ImplicitCast) {
    const int location = node["location"].integer();
    what.spelling = context_->spelling.cast_at(location);
    if (context_->spelling.is_cast_on_leaf(location)) {
      forget_cast_on_leaf(args.front());
    }
  }
  return {what, type, std::move(args), context_->symbols.collation(collation.oid())};
}

Expr BlockReader::coercion(Node node) {
  static const std::unordered_map<std::string_view, std::pair<Cast::Method, std::string_view>> kMethods{
      {"RELABELTYPE", {Cast::Method::Relabel, "relabelformat"}},
      {"COERCEVIAIO", {Cast::Method::ViaText, "coerceformat"}},
      {"ARRAYCOERCEEXPR", {Cast::Method::Array, "coerceformat"}},
      {"COERCETODOMAIN", {Cast::Method::Domain, "coercionformat"}},
      {"CONVERTROWTYPEEXPR", {Cast::Method::Row, "convertformat"}},
  };
  const auto& [method, format] = kMethods.at(node.tag());
  const Node typmod = node["resulttypmod"];
  return cast({.method = method}, node, node[format],
              context_->symbols.type(node["resulttype"].oid(), typmod ? typmod.integer() : -1), node["arg"],
              node["resultcollid"]);
}

Expr BlockReader::operation(Node node) {
  Operation what{.op = context_->symbols.op(node["opno"].oid())};
  if (!node.is("OPEXPR")) {
    what.form = node.is("DISTINCTEXPR") ? Operation::Form::IsDistinct : Operation::Form::NullIf;
  }
  return typed(what, node["opresulttype"], exprs(node["args"]), node["opcollid"]);
}

Expr BlockReader::array_operation(Node node) {
  return predicate(Operation{.op = context_->symbols.op(node["opno"].oid()),
                             .form = node["useOr"].boolean() ? Operation::Form::Any : Operation::Form::All},
                   exprs(node["args"]));
}

Expr BlockReader::logic(Node node) {
  std::vector<Expr> operands = exprs(node["args"]);
  const std::string connective = node["boolop"].string();
  if (connective == "not") {
    return predicate(Logic::Not, std::move(operands));
  }
  // The grammar appends to a BETWEEN only before expanding it, so its two halves always have a node to themselves.
  mark_between(operands, node["args"]);
  return make_logic(connective == "and" ? Logic::And : Logic::Or, std::move(operands));
}

Expr BlockReader::test(Node node) {
  const int kind = node.is("NULLTEST") ? node["nulltesttype"].integer()
                                       : static_cast<int>(Test::IsTrue) + node["booltesttype"].integer();
  return make_test(context_->symbols, static_cast<Test>(kind), expr(node["arg"]));
}

Expr BlockReader::collate(Node node) {
  Expr result(Collate{}, nullptr, {}, context_->symbols.collation(node["collOid"].oid()));
  result.type = result.args.emplace_back(expr(node["arg"])).type;
  return result;
}

Expr BlockReader::case_of(Node node) {
  std::vector<Expr> args;
  if (node["arg"]) {
    args.push_back(expr(node["arg"]));
  }
  for (const Node arm : node["args"]) {
    args.push_back(expr(arm["expr"]));
    args.push_back(expr(arm["result"]));
  }
  args.push_back(expr(node["defresult"]));
  return typed(Case{static_cast<bool>(node["arg"])}, node["casetype"], std::move(args), node["casecollid"]);
}

Expr BlockReader::case_operand(Node node) {
  return typed(CaseOperand{}, node["typeId"], {}, node["collation"], node["typeMod"]);
}

Expr BlockReader::choice(Node node) {
  if (node.is("COALESCEEXPR")) {
    return typed(Choice::Coalesce, node["coalescetype"], exprs(node["args"]), node["coalescecollid"]);
  }
  return typed(node["op"].integer() == 0 ? Choice::Greatest : Choice::Least, node["minmaxtype"], exprs(node["args"]),
               node["minmaxcollid"]);
}

Expr BlockReader::array(Node node) {
  // The array of an IN list has no location, and that of variadic arguments no brackets.
  const int location = node["location"].integer();
  const bool from_list = location < 0 || node["list_start"].integer() <= 0;
  return typed(
      ArrayOf{.from_list = from_list, .cast = from_list ? CastSpelling::None : context_->spelling.cast_on(location)},
      node["array_typeid"], exprs(node["elements"]), node["array_collid"]);
}

Expr BlockReader::row(Node node) {
  // Only analysis makes rows with other field names, from the whole row of a join, and SQL cannot spell those.
  if (node["row_typeid"].oid() == type_oid::kRecord && node["colnames"] && node["colnames"].at(0).string() != "f1") {
    throw NoTree("a reference to the whole row of a join");
  }
  return typed(RowOf{form_of(node["row_format"]) != Form::ImplicitCast}, node["row_typeid"], exprs(node["args"]));
}

Expr BlockReader::row_comparison(Node node) {
  RowComparison comparison;
  for (const Node op : node["opnos"]) {
    comparison.operators.push_back(context_->symbols.op(op.oid()));
  }
  std::vector<Expr> args = exprs(node["largs"]);
  std::ranges::move(exprs(node["rargs"]), std::back_inserter(args));
  return predicate(std::move(comparison), std::move(args));
}

Expr BlockReader::aggregate(Node node) {
  Aggregate what{.call = read_call(node["aggfnoid"], {}, node["location"]),
                 .star = node["aggstar"].boolean(),
                 .distinct = static_cast<bool>(node["aggdistinct"]),
                 .within_group = node["aggkind"].string() != "n",
                 .order_by = sort_keys(node["aggorder"], node["args"]),
                 .filter = boxed_expr(node["aggfilter"]),
                 .levels_up = node["agglevelsup"].integer()};
  what.call.variadic = node["aggvariadic"].boolean();
  std::vector<Expr> args = exprs(node["aggdirectargs"]);
  for (const Node target : node["args"]) {
    if (!what.within_group && !target["resjunk"].boolean()) {
      args.push_back(expr(target["expr"]));
    }
  }
  return typed(std::move(what), node["aggtype"], std::move(args), node["aggcollid"]);
}

Expr BlockReader::grouping(Node node) {
  return {Grouping{node["agglevelsup"].integer()}, context_->symbols.type(type_oid::kInt4), exprs(node["args"])};
}

Expr BlockReader::window_call(Node node) {
  return typed(WindowCall{.call = read_call(node["winfnoid"], node["args"], node["location"]),
                          .star = node["winstar"].boolean(),
                          .filter = boxed_expr(node["aggfilter"]),
                          .window = node["winref"].integer() - 1},
               node["wintype"], exprs(node["args"]), node["wincollid"]);
}

Expr BlockReader::subquery(Node node) {
  using enum Subquery::Kind;
  // By the server's SubLinkType; its sixth kind occurs only in UPDATE.
  constexpr std::array kKinds{Exists, All, Any, RowCompare, Scalar, Scalar, Array};
  const Subquery::Kind kind = kKinds.at(node["subLinkType"].integer());

  Expr result =
      predicate(Subquery{.kind = kind, .query = Box(BlockReader(*context_, node["subselect"], this).read())}, {});
  if (const Node comparison = node["testexpr"]) {
    result.args.push_back(expr(comparison));
  }
  if (kind == Scalar || kind == Array) {
    const Expr& value = result.as<Subquery>()->query->outputs.front().expr;
    const bool as_is = kind == Scalar || value.type->array_oid == 0;
    result.type = as_is ? value.type : context_->symbols.type(value.type->array_oid, value.type->typmod);
    result.collation = value.collation;
  }
  return result;
}

}  // namespace pgwhet::sql::bind
