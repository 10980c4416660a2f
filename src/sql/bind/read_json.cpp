// Reads SQL/JSON.

#include <array>
#include <utility>

#include "sql/bind/read_opaque.hpp"

namespace pgwhet::sql::bind {
namespace {

// The server's JsonConstructorType and JsonExprOp.
enum class Constructor : std::uint8_t { Object = 1, Array, ObjectAggregate, ArrayAggregate, Parse, Scalar, Serialize };
enum class Lookup : std::uint8_t { Exists, Query, Value, Table };

constexpr int kFormatJson = 1;
constexpr int kBehaviorError = 1;
constexpr int kBehaviorDefault = 8;

std::string format_clause(Node format) {
  constexpr std::array kEncodings{"", " ENCODING UTF8", " ENCODING UTF16", " ENCODING UTF32"};
  return std::string(" FORMAT JSON") + kEncodings.at(format["encoding"].integer());
}

void write_value(OpaqueBuilder& out, Node value) {
  if (!value.is("JSONVALUEEXPR")) {
    out.arg(value);
    return;
  }
  out.arg(value["raw_expr"]);
  out.text(value["format"]["format_type"].integer() == kFormatJson ? format_clause(value["format"]) : "");
}

void write_returning(OpaqueBuilder& out, Node returning) {
  out.text(" RETURNING ").type(returning["typid"], returning["typmod"]);
  out.text(returning["format"]["encoding"].integer() != 0 ? format_clause(returning["format"]) : "");
}

void write_members(OpaqueBuilder& out, const std::vector<Node>& args, bool keyed) {
  for (std::size_t i = 0; i < args.size(); ++i) {
    const bool is_key = keyed && i % 2 == 0;
    out.text(i > 0 && (is_key || !keyed) ? ", " : "");
    if (is_key) {
      out.enclosed_arg(args[i]).text(": ");
    } else {
      write_value(out, args[i]);
    }
  }
}

// Null keeps its pair in an object and is dropped from an array, unless a clause says otherwise.
void write_collection(OpaqueBuilder& out, Node node, const std::vector<Node>& args, bool is_object) {
  write_members(out, args, is_object);
  if (!args.empty() && node["absent_on_null"].boolean() == is_object) {
    out.text(is_object ? " ABSENT ON NULL" : " NULL ON NULL");
  }
  out.text(node["unique"].boolean() ? " WITH UNIQUE KEYS" : "");
  write_returning(out, node["returning"]);
}

Expr finish_as_returned(OpaqueBuilder& out, Node node) {
  return out.text(")").finish(node["returning"]["typid"].oid(), node["returning"]["typmod"].integer(),
                              node["collation"].oid());
}

// These must stay aggregates in our tree, so the aggregate takes the syntax rather than being wrapped in it.
Expr read_aggregate(OpaqueBuilder& out, Node node, bool is_object) {
  const Node function = node["func"];
  std::vector<Node> args;
  for (const Node arg : function["args"]) {
    if (!arg["resjunk"].boolean()) {
      args.push_back(arg.is("TARGETENTRY") ? arg["expr"] : arg);
    }
  }
  write_collection(out.text(is_object ? "JSON_OBJECTAGG(" : "JSON_ARRAYAGG("), node, args, is_object);
  Expr syntax = finish_as_returned(out, node);

  Expr result = out.reader().expr(function);
  Call& call = result.is<Aggregate>() ? result.as<Aggregate>()->call : result.as<WindowCall>()->call;
  call.pieces = std::move(syntax.as<Opaque>()->pieces);
  result.args = std::move(syntax.args);
  result.type = syntax.type;
  return result;
}

void write_behavior(OpaqueBuilder& out, Node behavior, std::string_view occasion) {
  if (!behavior) {
    return;
  }
  constexpr std::array kWords{" NULL",    " ERROR",       " EMPTY",        " TRUE",    " FALSE",
                              " UNKNOWN", " EMPTY ARRAY", " EMPTY OBJECT", " DEFAULT "};
  out.text(kWords.at(behavior["btype"].integer()));
  if (behavior["btype"].integer() == kBehaviorDefault) {
    out.arg(behavior["expr"]);
  }
  out.text(occasion);
}

void write_options(OpaqueBuilder& out, Node lookup) {
  if (static_cast<Lookup>(lookup["op"].integer()) == Lookup::Query) {
    constexpr std::array kWrappers{"", " WITHOUT WRAPPER", " WITH CONDITIONAL WRAPPER", " WITH WRAPPER"};
    out.text(kWrappers.at(lookup["wrapper"].integer())).text(lookup["omit_quotes"].boolean() ? " OMIT QUOTES" : "");
  }
  write_behavior(out, lookup["on_empty"], " ON EMPTY");
  write_behavior(out, lookup["on_error"], " ON ERROR");
}

void write_passing(OpaqueBuilder& out, Node lookup) {
  out.text(lookup["passing_values"] ? " PASSING " : "");
  out.list(lookup["passing_values"], [&](Node value, std::size_t position) {
    write_value(out, value);
    out.text(" AS ").name(lookup["passing_names"].at(position));
  });
}

void write_table_column(OpaqueBuilder& out, Node function, std::size_t position) {
  out.name(function["colnames"].at(position));
  const Node lookup = function["colvalexprs"].at(position);
  if (!lookup) {
    out.text(" FOR ORDINALITY");
    return;
  }
  const Node type = function["coltypes"].at(position);
  out.text(" ").type(type, function["coltypmods"].at(position));
  const auto kind = static_cast<Lookup>(lookup["op"].integer());
  if (kind == Lookup::Exists) {
    out.text(" EXISTS");
  } else if (kind == Lookup::Query && out.reader().context().symbols.type(type.oid())->category == 'S') {
    out.text(format_clause(lookup["format"]));
  }
  out.text(" PATH ").arg(lookup["path_spec"]);
  write_options(out, lookup);
}

void write_table_columns(OpaqueBuilder& out, Node function, Node scan);

void write_nested_paths(OpaqueBuilder& out, Node function, Node plan) {
  const Nesting nesting(out.reader().context());
  if (plan.is("JSONTABLESIBLINGJOIN")) {
    write_nested_paths(out, function, plan["lplan"]);
    write_nested_paths(out.text(", "), function, plan["rplan"]);
    return;
  }
  out.text("NESTED PATH ").arg(plan["path"]["value"]).text(" AS ").name(plan["path"]["name"]);
  write_table_columns(out, function, plan);
}

void write_table_columns(OpaqueBuilder& out, Node function, Node scan) {
  out.text(" COLUMNS (");
  const int first = scan["colMin"].integer();
  for (int position = first; first >= 0 && position <= scan["colMax"].integer(); ++position) {
    write_table_column(out.text(position == first ? "" : ", "), function, position);
  }
  if (scan["child"]) {
    write_nested_paths(out.text(first >= 0 ? ", " : ""), function, scan["child"]);
  }
  out.text(")");
}

}  // namespace

Expr read_json_constructor(OpaqueBuilder out, Node node) {
  const std::vector<Node> args = node["args"].elements();
  switch (const auto kind = static_cast<Constructor>(node["type"].integer())) {
    case Constructor::Object:
      write_collection(out.text("JSON_OBJECT("), node, args, true);
      break;
    case Constructor::Array:
      write_collection(out.text("JSON_ARRAY("), node, args, false);
      break;
    case Constructor::ObjectAggregate:
    case Constructor::ArrayAggregate:
      return read_aggregate(out, node, kind == Constructor::ObjectAggregate);
    case Constructor::Parse:
      write_value(out.text("JSON("), args.front());
      out.text(node["unique"].boolean() ? " WITH UNIQUE KEYS" : "");
      break;
    case Constructor::Scalar:
      write_value(out.text("JSON_SCALAR("), args.front());
      break;
    case Constructor::Serialize:
      write_value(out.text("JSON_SERIALIZE("), args.front());
      write_returning(out, node["returning"]);
      break;
  }
  return finish_as_returned(out, node);
}

Expr read_json_predicate(OpaqueBuilder out, Node node) {
  constexpr std::array kItems{" IS JSON", " IS JSON OBJECT", " IS JSON ARRAY", " IS JSON SCALAR"};
  // Analysis wraps a bytea operand in a JsonValueExpr.
  const Node operand = node["expr"].is("JSONVALUEEXPR") ? node["expr"]["raw_expr"] : node["expr"];
  out.text("(").enclosed_arg(operand).text(kItems.at(node["item_type"].integer()));
  return out.text(node["unique_keys"].boolean() ? " WITH UNIQUE KEYS)" : ")").finish(type_oid::kBool);
}

Expr read_json_query(OpaqueBuilder out, Node node) {
  constexpr std::array kNames{"JSON_EXISTS(", "JSON_QUERY(", "JSON_VALUE("};
  write_value(out.text(kNames.at(node["op"].integer())), node["formatted_expr"]);
  write_passing(out.text(", ").arg(node["path_spec"]), node);
  if (static_cast<Lookup>(node["op"].integer()) != Lookup::Exists) {
    write_returning(out, node["returning"]);
  }
  write_options(out, node);
  return finish_as_returned(out, node);
}

Expr read_json_table(OpaqueBuilder out, Node function) {
  const Node document = function["docexpr"];
  const Node root = function["plan"];
  write_value(out.text("JSON_TABLE("), document["formatted_expr"]);
  out.text(", ").arg(root["path"]["value"]).text(" AS ").name(root["path"]["name"]);
  write_passing(out, document);
  write_table_columns(out, function, root);
  out.text(document["on_error"]["btype"].integer() == kBehaviorError ? " ERROR ON ERROR)" : ")");
  return out.finish(type_oid::kRecord);
}

}  // namespace pgwhet::sql::bind
