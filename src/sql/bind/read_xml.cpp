// Reads SQL/XML.

#include <algorithm>
#include <array>
#include <utility>

#include "sql/bind/read_opaque.hpp"

namespace pgwhet::sql::bind {
namespace {

// The server's XmlExprOp.
enum class Xml : std::uint8_t { Concat, Element, Forest, Parse, Instruction, Root, Serialize, IsDocument };

constexpr db::Oid kXmlType = 142;

// Analysis has escaped the name for XML, and would escape it again.
void write_name(OpaqueBuilder& out, Node name) {
  if (name.string().find("_x") != std::string::npos) {
    throw NoTree("an XML name that needs escaping");
  }
  out.name(name);
}

void write_named_args(OpaqueBuilder& out, Node node) {
  out.list(node["named_args"], [&](Node value, std::size_t position) {
    write_name(out.arg(value).text(" AS "), node["arg_names"].at(position));
  });
}

void write_element(OpaqueBuilder& out, Node node, std::string_view keyword) {
  write_name(out.text(keyword).text("(NAME "), node["name"]);
  if (node["named_args"]) {
    write_named_args(out.text(", XMLATTRIBUTES("), node);
    out.text(")");
  }
  for (const Node content : node["args"]) {
    out.text(", ").arg(content);
  }
  out.text(")");
}

void write_root(OpaqueBuilder& out, Node args) {
  out.text("XMLROOT(").arg(args.at(0)).text(", VERSION ");
  if (args.at(1)["constisnull"].boolean()) {
    out.text("NO VALUE");
  } else {
    out.arg(args.at(1));
  }
  constexpr std::array kStandalone{", STANDALONE YES)", ", STANDALONE NO)", ", STANDALONE NO VALUE)", ")"};
  out.text(kStandalone.at(std::stoul(args.at(2)["constvalue"].string())));
}

void write_column(OpaqueBuilder& out, Node function, std::size_t position) {
  if (std::cmp_equal(position, function["ordinalitycol"].integer())) {
    out.text(" FOR ORDINALITY");
    return;
  }
  out.text(" ").type(function["coltypes"].at(position), function["coltypmods"].at(position));
  if (const Node fallback = function["coldefexprs"].at(position)) {
    out.text(" DEFAULT ").enclosed_arg(fallback);
  }
  if (const Node path = function["colexprs"].at(position)) {
    out.text(" PATH ").enclosed_arg(path);
  }
  const bool not_null = std::ranges::any_of(function["notnulls"],
                                            [&](Node member) { return std::cmp_equal(member.integer(), position); });
  out.text(not_null ? " NOT NULL" : "");
}

}  // namespace

Expr read_xml(OpaqueBuilder out, Node node) {
  const Node args = node["args"];
  const std::string_view option = node["xmloption"].integer() == 0 ? "DOCUMENT " : "CONTENT ";
  switch (static_cast<Xml>(node["op"].integer())) {
    case Xml::Concat:
      out.text("XMLCONCAT(").list(args, [&](Node value, std::size_t /*position*/) { out.arg(value); }).text(")");
      break;
    case Xml::Element:
      write_element(out, node, "XMLELEMENT");
      break;
    case Xml::Instruction:
      write_element(out, node, "XMLPI");
      break;
    case Xml::Forest:
      write_named_args(out.text("XMLFOREST("), node);
      out.text(")");
      break;
    case Xml::Parse:
      out.text("XMLPARSE(").text(option).arg(args.at(0));
      out.text(args.at(1)["constvalue"].string() == "t" ? " PRESERVE WHITESPACE)" : ")");
      break;
    case Xml::Root:
      write_root(out, args);
      break;
    case Xml::Serialize:
      out.text("XMLSERIALIZE(").text(option).arg(args.at(0)).text(" AS ").type(node["type"], node["typmod"]);
      return out.text(node["indent"].boolean() ? " INDENT)" : ")").finish(type_oid::kText);
    case Xml::IsDocument:
      return out.text("(").enclosed_arg(args.at(0)).text(" IS DOCUMENT)").finish(type_oid::kBool);
  }
  return out.finish(kXmlType);
}

Expr read_xml_table(OpaqueBuilder out, Node function) {
  out.text("XMLTABLE(");
  if (function["ns_uris"]) {
    out.text("XMLNAMESPACES(").list(function["ns_uris"], [&](Node uri, std::size_t position) {
      if (const Node prefix = function["ns_names"].at(position)) {
        out.enclosed_arg(uri).text(" AS ").name(prefix);
      } else {
        out.text("DEFAULT ").enclosed_arg(uri);
      }
    });
    out.text("), ");
  }
  out.enclosed_arg(function["rowexpr"]).text(" PASSING ").enclosed_arg(function["docexpr"]).text(" COLUMNS ");
  out.list(function["colnames"],
           [&](Node name, std::size_t position) { write_column(out.name(name), function, position); });
  return out.text(")").finish(type_oid::kRecord);
}

}  // namespace pgwhet::sql::bind
