#include "sql/bind/read_opaque.hpp"

#include <array>
#include <unordered_map>
#include <utility>

namespace pgwhet::sql::bind {
namespace {

Expr read_value_function(OpaqueBuilder out, Node node) {
  // By the server's SQLValueFunctionOp, which has each time function without and with a precision.
  constexpr std::array kNames{"CURRENT_DATE",      "CURRENT_TIME",    "CURRENT_TIME",  "CURRENT_TIMESTAMP",
                              "CURRENT_TIMESTAMP", "LOCALTIME",       "LOCALTIME",     "LOCALTIMESTAMP",
                              "LOCALTIMESTAMP",    "CURRENT_ROLE",    "CURRENT_USER",  "USER",
                              "SESSION_USER",      "CURRENT_CATALOG", "CURRENT_SCHEMA"};
  const int precision = node["typmod"].integer();
  out.text(kNames.at(node["op"].integer())).text(precision < 0 ? "" : "(" + std::to_string(precision) + ")");
  return out.finish(node["type"].oid(), precision);
}

Expr read_subscripts(OpaqueBuilder out, Node node) {
  out.enclosed_arg(node["refexpr"]);
  const Node lower_bounds = node["reflowerindexpr"];
  std::size_t position = 0;
  for (const Node upper : node["refupperindexpr"]) {
    out.text("[");
    if (const Node lower = lower_bounds.at(position++)) {
      out.arg(lower);
    }
    out.text(lower_bounds ? ":" : "");
    if (upper) {
      out.arg(upper);
    }
    out.text("]");
  }
  return out.finish(node["refrestype"].oid(), node["reftypmod"].integer(), node["refcollid"].oid());
}

Expr read_field(OpaqueBuilder out, Node node) {
  const std::string field = out.reader().field_name(node["arg"], node["fieldnum"].integer());
  if (field.empty()) {
    throw NoTree("a field of a record whose origin is unknown");
  }
  out.text("(").arg(node["arg"]).text(").").text(out.reader().context().symbols.quote(field));
  return out.finish(node["resulttype"].oid(), node["resulttypmod"].integer(), node["resultcollid"].oid());
}

}  // namespace

OpaqueBuilder& OpaqueBuilder::text(std::string_view words) {
  opaque_.pieces.back() += words;
  return *this;
}

OpaqueBuilder& OpaqueBuilder::name(Node identifier) {
  return text(reader_->context().symbols.quote(identifier.string()));
}

OpaqueBuilder& OpaqueBuilder::type(Node oid, Node typmod) {
  return text(reader_->context().symbols.type(oid.oid(), typmod.integer())->sql);
}

OpaqueBuilder& OpaqueBuilder::arg(Node expression) {
  args_.push_back(reader_->expr(expression));
  opaque_.pieces.emplace_back();
  return *this;
}

OpaqueBuilder& OpaqueBuilder::enclosed_arg(Node expression) {
  opaque_.enclosed.push_back(static_cast<int>(args_.size()));
  return arg(expression);
}

Expr OpaqueBuilder::finish(db::Oid type, int typmod, db::Oid collation) {
  Symbols& symbols = reader_->context().symbols;
  return {std::move(opaque_), symbols.type(type, typmod), std::move(args_), symbols.collation(collation)};
}

Expr read_opaque(BlockReader& reader, Node node) {
  static const std::unordered_map<std::string_view, Expr (*)(OpaqueBuilder, Node)> kReaders{
      {"SQLVALUEFUNCTION", read_value_function},
      {"SUBSCRIPTINGREF", read_subscripts},
      {"FIELDSELECT", read_field},
      {"XMLEXPR", read_xml},
      {"JSONCONSTRUCTOREXPR", read_json_constructor},
      {"JSONISPREDICATE", read_json_predicate},
      {"JSONEXPR", read_json_query},
  };
  // It stands alone only as an argument of a JSON aggregate, whose own syntax keeps the FORMAT clause.
  if (node.is("JSONVALUEEXPR")) {
    return reader.expr(node["raw_expr"]);
  }
  const auto found = kReaders.find(node.tag());
  if (found == kReaders.end()) {
    throw NoTree("an expression of the unknown kind " + std::string(node.tag()));
  }
  return found->second(OpaqueBuilder(reader), node);
}

Expr read_table_function(BlockReader& reader, Node function) {
  const auto read = function["functype"].integer() == 0 ? read_xml_table : read_json_table;
  return read(OpaqueBuilder(reader), function);
}

std::optional<Expr> read_search_and_cycle(BlockReader& reader, Node cte) {
  const Node search = cte["search_clause"];
  const Node cycle = cte["cycle_clause"];
  if (!search && !cycle) {
    return std::nullopt;
  }
  OpaqueBuilder out(reader);
  const auto write_name = [&](Node column, std::size_t /*position*/) { out.name(column); };
  if (search) {
    out.text(search["search_breadth_first"].boolean() ? " SEARCH BREADTH FIRST BY " : " SEARCH DEPTH FIRST BY ");
    out.list(search["search_col_list"], write_name).text(" SET ").name(search["search_seq_column"]);
  }
  if (cycle) {
    out.text(" CYCLE ").list(cycle["cycle_col_list"], write_name).text(" SET ").name(cycle["cycle_mark_column"]);
    out.text(" TO ").arg(cycle["cycle_mark_value"]).text(" DEFAULT ").arg(cycle["cycle_mark_default"]);
    out.text(" USING ").name(cycle["cycle_path_column"]);
  }
  return out.finish(type_oid::kRecord);
}

}  // namespace pgwhet::sql::bind
