#include "verify/search/assumptions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "db/quote.hpp"
#include "verify/search/setup.hpp"

namespace pgwhet::verify::search {
namespace {

using Constraint = db::StoredConstraint;
using Names = std::vector<std::string>;

std::string quoted_list(Names names) {
  std::ranges::transform(names, names.begin(), db::quote_identifier);
  return fmt::format("({})", fmt::join(names, ", "));
}

class Assumptions {
 public:
  explicit Assumptions(std::vector<db::StoredTable>& tables) : tables_(&tables) {}

  void add(const db::Table& known) {
    db::StoredTable* table = find(known.name, &db::StoredTable::name);
    if (table == nullptr) {
      return;
    }
    add_not_null(*table, known.not_null, false);
    add_not_null(*table, known.not_null_with_children, true);
    for (const db::UniqueKey& key : known.keys) {
      add_key(*table, key);
    }
    for (const db::ForeignKey& key : known.foreign_keys) {
      add_reference(*table, key);
    }
  }

  Names statements;
  Names references;  // They need their parents' keys.

 private:
  template <typename Wanted>
  db::StoredTable* find(const Wanted& wanted, Wanted db::StoredTable::* field) {
    const auto found = std::ranges::find(*tables_, wanted, field);
    return found == tables_->end() ? nullptr : &*found;
  }

  void add_not_null(db::StoredTable& table, const Names& names, bool with_children) {
    for (db::StoredColumn& column : table.columns) {
      if (std::ranges::count(names, column.name) == 0) {
        continue;
      }
      const auto is_unvalidated = [&](const Constraint& each) {
        return each.kind == Constraint::Kind::NotNull && each.columns == Names{column.name};
      };
      if (!column.not_null || std::ranges::any_of(table.constraints, is_unvalidated)) {
        column.not_null = true;
        statements.push_back(fmt::format("ALTER TABLE {} ADD CHECK (pg_catalog.num_nulls({}) = 0) {}",
                                         db::quote_name(table.name), db::quote_identifier(column.name),
                                         table.children.empty() ? "" : "NO INHERIT"));
      }
    }
    for (const db::Oid oid : with_children ? table.children : db::Oids()) {
      if (db::StoredTable* child = find(oid, &db::StoredTable::oid)) {
        add_not_null(*child, names, true);
      }
    }
  }

  void add_key(db::StoredTable& table, const db::UniqueKey& key) {
    const bool is_declared = std::ranges::any_of(table.constraints, [&](const Constraint& each) {
      return (each.kind == Constraint::Kind::PrimaryKey || each.kind == Constraint::Kind::UniqueIndex) &&
             is_enforced(each) && std::ranges::is_permutation(each.columns, key.columns) &&
             (key.nulls_distinct || each.definition.find("NULLS NOT DISTINCT") != std::string::npos);
    });
    if (!is_declared) {
      table.constraints.push_back({.kind = Constraint::Kind::PrimaryKey, .columns = key.columns});
      statements.push_back(fmt::format("CREATE UNIQUE INDEX ON {} {} NULLS {} DISTINCT", db::quote_name(table.name),
                                       quoted_list(key.columns), key.nulls_distinct ? "" : "NOT"));
    }
  }

  void add_reference(db::StoredTable& table, const db::ForeignKey& key) {
    const db::StoredTable* parent = find(key.parent, &db::StoredTable::name);
    const auto is_this = [&](const Constraint& each) {
      return each.parent == parent->oid && is_enforced(each) && each.columns == key.columns &&
             each.parent_columns == key.parent_columns;
    };
    if (parent != nullptr && std::ranges::none_of(table.constraints, is_this)) {
      table.constraints.push_back({.kind = Constraint::Kind::ForeignKey,
                                   .columns = key.columns,
                                   .parent = parent->oid,
                                   .parent_columns = key.parent_columns});
      references.push_back(fmt::format("ALTER TABLE {} ADD FOREIGN KEY {} REFERENCES {} {}", db::quote_name(table.name),
                                       quoted_list(key.columns), db::quote_name(parent->name),
                                       quoted_list(key.parent_columns)));
    }
  }

  std::vector<db::StoredTable>* tables_;
};

}  // namespace

std::vector<std::string> add_assumptions(const std::vector<const db::Table*>& known,
                                         std::vector<db::StoredTable>& tables) {
  Assumptions assumptions(tables);
  for (const db::Table* table : known) {
    assumptions.add(*table);
  }
  std::ranges::move(assumptions.references, std::back_inserter(assumptions.statements));
  return std::move(assumptions.statements);
}

}  // namespace pgwhet::verify::search
