#include "sql/mirror/copy_relations.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "db/error.hpp"
#include "db/quote.hpp"

namespace pgwhet::sql {
namespace {

using db::ColumnDefinition;
using db::ObjectKind;
using db::RelationDefinition;

template <typename Spell>
std::string column_list(const RelationDefinition& relation, Spell spell) {
  std::vector<std::string> columns;
  columns.reserve(relation.columns.size());
  for (const ColumnDefinition& column : relation.columns) {
    columns.push_back(spell(db::quote_identifier(column.name), column,
                            column.collation == 0 ? "" : " COLLATE " + column.collation_sql));
  }
  return fmt::to_string(fmt::join(columns, ", "));
}

// Plain storage spares the table a TOAST table, which would take longer to create than all the rest.
void create_table(Replica& replica, const db::QualifiedName& name, const RelationDefinition& relation) {
  const std::string columns = column_list(relation, [](const auto& quoted, const auto& column, const auto& collate) {
    return fmt::format("{} {} STORAGE PLAIN{}{}", quoted, column.type_sql, collate, column.not_null ? " NOT NULL" : "");
  });
  replica.connection().query(fmt::format("CREATE TABLE {} ({})", db::quote_name(name), columns));
}

void create_composite_type(Replica& replica, const RelationDefinition& type) {
  const std::string fields = column_list(type, [](const auto& quoted, const auto& column, const auto& collate) {
    return fmt::format("{} {}{}", quoted, column.type_sql, collate);
  });
  replica.connection().query(fmt::format("CREATE TYPE {} AS ({})", db::quote_name(type.name), fields));
}

// Has the view's columns, and raises an error when read.
void create_hollow_view(Replica& replica, const RelationDefinition& view) {
  const std::string columns = column_list(view, [](const auto& quoted, const auto& column, const auto& collate) {
    return fmt::format("NULL::{}{} AS {}", column.type_sql, collate, quoted);
  });
  replica.connection().query(fmt::format("CREATE VIEW {} AS SELECT {} FROM {}.stand_in()", db::quote_name(view.name),
                                         columns, kPrivateSchema));
}

// The server lets a view be replaced only by one with the same names, types and collations. The view's own search
// path is that of statements, because its text cannot qualify the operators of USING, NULLIF or IS DISTINCT FROM.
void create_view(Replica& replica, const RelationDefinition& view) {
  db::Connection& connection = replica.connection();
  connection.execute("BEGIN");
  try {
    create_hollow_view(replica, view);
    connection.execute("SET LOCAL standard_conforming_strings = on; SET LOCAL search_path = " +
                       replica.view_search_path);
    connection.query(fmt::format("CREATE OR REPLACE VIEW {} AS {}", db::quote_name(view.name), view.view_sql));
    connection.execute("COMMIT");
  } catch (const db::ServerError&) {
    connection.execute("ROLLBACK");
    throw;
  }
}

void link(Replica& replica, const RelationDefinition& relation, const db::QualifiedName& name) {
  const db::Rows copy = replica.connection().query(
      "SELECT oid, reltype, coalesce((SELECT typarray FROM pg_type WHERE oid = reltype), 0) FROM pg_class "
      "WHERE oid = $1::regclass::oid",
      {db::quote_name(name)});
  replica.link(ObjectKind::Relation, relation.oid, copy.oid(0, 0));
  replica.link(ObjectKind::Type, relation.row_type, copy.oid(0, 1));
  replica.link(ObjectKind::Type, relation.row_array_type, copy.oid(0, 2));
}

bool same_columns(const RelationDefinition& ours, const RelationDefinition& theirs) {
  return std::ranges::equal(ours.columns, theirs.columns, [](const auto& left, const auto& right) {
    return left.name == right.name && left.type_sql == right.type_sql && left.collation_sql == right.collation_sql;
  });
}

// The mirror has the relation already if initdb or an extension made it. Our own queries need ours, so one with other
// columns is copied under a second name, and takes the first only while a statement is analysed.
bool adopt(Replica& replica, const RelationDefinition& relation) {
  const db::Oid oid =
      replica.connection().query("SELECT coalesce(to_regclass($1)::oid, 0)", {db::quote_name(relation.name)}).oid(0, 0);
  if (oid == 0) {
    return false;
  }
  if (same_columns(replica.catalog().relations({oid}).at(0), relation)) {
    link(replica, relation, relation.name);
    return true;
  }
  const db::QualifiedName second_name{relation.name.schema, fmt::format("pgwhet copy of {}", relation.oid)};
  create_table(replica, second_name, relation);
  link(replica, relation, second_name);
  replica.catalog_stand_ins[relation.name] = second_name.name;
  return true;
}

// Whole rows convert to a parent's type, and to the type that their table was made from.
void add_ancestry(Replica& replica, const RelationDefinition& table, db::Oid copy) {
  int position = 0;
  for (const db::Oid parent : table.parents) {
    replica.connection().query(
        "WITH marked AS (UPDATE pg_class SET relhassubclass = true WHERE oid = $2) "
        "INSERT INTO pg_inherits VALUES ($1, $2, $3, false)",
        {std::to_string(copy), std::to_string(replica.to_mirror(ObjectKind::Relation, parent).value_or(0)),
         std::to_string(++position)});
  }
  if (table.of_type != 0) {
    replica.connection().query("UPDATE pg_class SET reloftype = $2 WHERE oid = $1",
                               {std::to_string(copy), std::to_string(replica.type(table.of_type))});
  }
}

// Binding needs only the primary key, for GROUP BY. Constraints for generated rows to obey belong here too. The name
// is one that no table of the target is likely to want.
void add_constraints(Replica& replica, const RelationDefinition& table) {
  if (table.primary_key.empty()) {
    return;
  }
  std::vector<std::string> columns;
  columns.reserve(table.primary_key.size());
  for (const std::string& column : table.primary_key) {
    columns.push_back(db::quote_identifier(column));
  }
  replica.connection().query(fmt::format(R"(ALTER TABLE ONLY {} ADD CONSTRAINT "pgwhet key of {}" PRIMARY KEY ({}))",
                                         db::quote_name(table.name), table.oid, fmt::join(columns, ", ")));
}

}  // namespace

bool copy_relation(Replica& replica, const RelationDefinition& relation) {
  if (!replica.has_types(types_needed(relation))) {
    return false;
  }
  replica.ensure_schema(relation.name.schema);
  if (adopt(replica, relation)) {
    return true;
  }
  if (relation.kind == 'c') {
    create_composite_type(replica, relation);
  } else if (relation.view_sql.empty()) {
    create_table(replica, relation.name, relation);
  } else {
    create_view(replica, relation);
  }
  link(replica, relation, relation.name);
  return true;
}

bool copy_view_as_table(Replica& replica, const RelationDefinition& view) {
  if (!replica.has_types(types_needed(view))) {
    return false;
  }
  try {
    create_table(replica, view.name, view);
  } catch (const db::ServerError&) {
    create_hollow_view(replica, view);  // Only a view can have a column named ctid or xmin.
  }
  link(replica, view, view.name);
  return true;
}

bool complete_table(Replica& replica, const RelationDefinition& table) {
  const auto is_copied = [&](db::Oid oid) { return replica.to_mirror(ObjectKind::Relation, oid).has_value(); };
  if (!is_copied(table.oid) || !std::ranges::all_of(table.parents, is_copied)) {
    return false;
  }
  add_constraints(replica, table);
  add_ancestry(replica, table, replica.to_mirror(ObjectKind::Relation, table.oid).value_or(0));
  return true;
}

}  // namespace pgwhet::sql
