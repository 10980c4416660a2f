#include "sql/bind/spelling.hpp"

#include <algorithm>

namespace pgwhet::sql {

Spelling::Spelling(std::string_view text, Node raw_tree) : text_(text) {
  raw_tree.for_each_struct([this](Node node) { note(node); });
}

void Spelling::note(Node node) {
  const std::string_view tag = node.tag();
  if (tag == "TYPECAST") {
    note_cast(node);
  } else if (tag == "COLUMNREF") {
    if (std::ranges::any_of(node["fields"], [](Node field) { return field.is("A_STAR"); })) {
      stars_.insert(node["location"].integer());
    }
  } else if (tag == "RANGEVAR" && node["schemaname"]) {
    qualified_tables_.insert({.schema = node["schemaname"].string(), .name = node["relname"].string()});
  } else if (tag == "SORTBY") {
    sorts_by_position_ = sorts_by_position_ || node["node"].is("A_CONST");
  } else if (tag == "SELECTSTMT") {
    groups_by_position_ =
        groups_by_position_ || std::ranges::any_of(node["groupClause"], [](Node key) { return key.is("A_CONST"); });
  }
}

void Spelling::note_cast(Node cast) {
  const Node operand = cast["arg"];
  if (!operand.is("A_CONST") && !operand.is("PARAMREF") && !operand.is("A_ARRAYEXPR")) {
    return;
  }
  // A prefix cast has no location of its own, and analysis gives it that of its type name.
  const int own = cast["location"].integer();
  const int location = own >= 0 ? own : cast["typeName"]["location"].integer();
  cast_on_leaf_[operand["location"].integer()] = location;
  leaf_casts_.insert(location);
  if (operand.is("PARAMREF")) {
    cast_on_leaf_[location] = location;  // A parameter takes the location of CAST, which is to its left.
  }
}

Token Spelling::token(int location) const {
  return location < 0 ? Token() : token_at(text_, static_cast<std::size_t>(location));
}

std::string Spelling::literal_at(int location) const {
  const Token found = token(location);
  if (found.kind == Token::Kind::String || found.kind == Token::Kind::Number || is_word(found, "true") ||
      is_word(found, "false") || is_word(found, "null")) {
    return std::string(found.text);
  }
  // The parser folds a minus sign into the number after it.
  if (found.text == "-" && token(location + 1).kind == Token::Kind::Number) {
    return "-" + std::string(token(location + 1).text);
  }
  return {};
}

bool Spelling::is_qualified_at(int location) const {
  return location >= 0 &&
         significant_token_at(text_, static_cast<std::size_t>(location) + token(location).text.size()).text == ".";
}

CastSpelling Spelling::cast_at(int location) const {
  const Token found = token(location);
  if (is_word(found, "cast")) {
    return CastSpelling::Cast;
  }
  return found.kind == Token::Kind::Word && is_cast_on_leaf(location) ? CastSpelling::Prefix
                                                                      : CastSpelling::DoubleColon;
}

CastSpelling Spelling::cast_on(int location) const {
  const auto found = cast_on_leaf_.find(location);
  return found == cast_on_leaf_.end() || location < 0 ? CastSpelling::None : cast_at(found->second);
}

}  // namespace pgwhet::sql
