#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "db/table.hpp"
#include "sql/parse/lexer.hpp"
#include "sql/parse/node_tree.hpp"
#include "sql/tree/expr.hpp"

namespace pgwhet::sql {

// How the user wrote what analysis forgets. Locations are byte offsets, as in the server's trees, or -1.
class Spelling {
 public:
  Spelling(std::string_view text, Node raw_tree);

  // The token of a literal, or an empty string if none stands there.
  [[nodiscard]] std::string literal_at(int location) const;

  [[nodiscard]] bool is_qualified_at(int location) const;
  [[nodiscard]] bool is_star_at(int location) const { return stars_.contains(location); }
  [[nodiscard]] bool is_qualified(const db::QualifiedName& table) const { return qualified_tables_.contains(table); }

  // Whether a sort or group key was given as an output's position anywhere in the statement.
  [[nodiscard]] bool sorts_by_position() const { return sorts_by_position_; }
  [[nodiscard]] bool groups_by_position() const { return groups_by_position_; }

  // The form of the cast that is written at a location.
  [[nodiscard]] CastSpelling cast_at(int location) const;

  // A cast on a literal, parameter or array leaves no node of its own when it merely gives that a type. These find
  // the cast written directly on the thing at a location.
  [[nodiscard]] CastSpelling cast_on(int location) const;
  [[nodiscard]] bool is_cast_on_leaf(int cast_location) const { return leaf_casts_.contains(cast_location); }

 private:
  void note(Node node);
  void note_cast(Node cast);
  [[nodiscard]] Token token(int location) const;

  std::string_view text_;
  std::map<int, int> cast_on_leaf_;
  std::set<int> leaf_casts_;
  std::set<int> stars_;
  std::set<db::QualifiedName> qualified_tables_;
  bool sorts_by_position_ = false;
  bool groups_by_position_ = false;
};

}  // namespace pgwhet::sql
