#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sql/tree/query.hpp"

namespace pgwhet::sql::printing {

// A column as `*` and unqualified names see it.
struct VisibleColumn {
  std::string name;
  std::optional<ColumnId> id;  // Missing for one that a FULL JOIN merges.
};

// Chooses the names of relations and columns while a tree is printed, so that each resolves to what the tree means.
class Names {
 public:
  // With `as_written`, USING merges columns and duplicate column names stay as they are.
  Names(const Query& statement, bool as_written);

  void enter(const Query& block);
  void leave();

  [[nodiscard]] const std::string& alias(RelationId id) const { return relations_.at(id).alias; }
  [[nodiscard]] const std::vector<std::string>& columns(RelationId id) const { return relations_.at(id).columns; }
  [[nodiscard]] std::string column(ColumnId id) const;
  [[nodiscard]] const Cte& cte(RelationId id) const { return *ctes_.at(id); }
  [[nodiscard]] bool is_cte_name(const std::string& name) const { return cte_names_.contains(name); }

  // What `*` stands for in the current block, and what `alias.*` does.
  [[nodiscard]] const std::vector<VisibleColumn>& star() const { return scopes_.back().columns; }
  [[nodiscard]] std::vector<VisibleColumn> star(RelationId id) const;

  // Whether the column's name alone finds it from the current block.
  [[nodiscard]] bool resolves_unqualified(ColumnId id) const;
  [[nodiscard]] bool is_column_name(const std::string& name) const;

 private:
  struct Named {
    std::string alias;
    std::vector<std::string> columns;
  };
  struct Scope {
    std::vector<VisibleColumn> columns;
    std::map<std::string, std::optional<ColumnId>> by_name;  // Missing where the name is ambiguous.
  };

  [[nodiscard]] std::vector<VisibleColumn> visible_columns(const FromItem& item) const;

  bool as_written_;
  std::map<RelationId, Named> relations_;
  std::map<RelationId, const Cte*> ctes_;
  std::set<std::string> cte_names_;
  std::vector<Scope> scopes_;
};

}  // namespace pgwhet::sql::printing
