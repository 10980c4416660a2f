#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sql/bind/reader.hpp"

// Reads the syntax that no rule understands into Opaque expressions, which know how to print themselves.
namespace pgwhet::sql::bind {

// Any expression without a kind of its own. Throws NoTree for a node that is unknown here too.
Expr read_opaque(BlockReader& reader, Node node);

Expr read_table_function(BlockReader& reader, Node function);
std::optional<Expr> read_search_and_cycle(BlockReader& reader, Node cte);

// Puts an Opaque together from text and arguments, in the order of writing.
class OpaqueBuilder {
 public:
  explicit OpaqueBuilder(BlockReader& reader) : reader_(&reader) {}

  OpaqueBuilder& text(std::string_view words);
  OpaqueBuilder& name(Node identifier);
  OpaqueBuilder& type(Node oid, Node typmod);
  OpaqueBuilder& arg(Node expression);
  OpaqueBuilder& enclosed_arg(Node expression);  // Where the grammar takes only a simple expression.

  // Calls `write` with each element of a list and its position, with commas between.
  template <typename Write>
  OpaqueBuilder& list(Node elements, const Write& write) {
    std::size_t position = 0;
    for (const Node element : elements) {
      text(position == 0 ? "" : ", ");
      write(element, position++);
    }
    return *this;
  }

  Expr finish(db::Oid type, int typmod = -1, db::Oid collation = 0);

  [[nodiscard]] BlockReader& reader() const { return *reader_; }

 private:
  BlockReader* reader_;
  Opaque opaque_{.pieces = {""}};
  std::vector<Expr> args_;
};

// In read_xml.cpp and read_json.cpp.
Expr read_xml(OpaqueBuilder out, Node node);
Expr read_xml_table(OpaqueBuilder out, Node function);
Expr read_json_constructor(OpaqueBuilder out, Node node);
Expr read_json_predicate(OpaqueBuilder out, Node node);
Expr read_json_query(OpaqueBuilder out, Node node);
Expr read_json_table(OpaqueBuilder out, Node function);

}  // namespace pgwhet::sql::bind
