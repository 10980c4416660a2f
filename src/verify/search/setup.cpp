#include "verify/search/setup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "db/quote.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::verify::search {
namespace {

using Constraint = db::StoredConstraint;

// A partitioned table's copy is a plain table that holds all of its rows.
void require_plain_partitions(const Schema& schema, const std::vector<const sql::Query*>& trees) {
  const auto refuse = [](const db::QualifiedName& table) {
    throw CannotRun(fmt::format("the partitions of {} cannot be reproduced", table.name));
  };
  for (const Table& table : schema.tables) {
    const auto is_partition = [&](const Table& other) {
      return std::ranges::count(other.stored.partition_of, table.stored.oid) > 0;
    };
    if (table.stored.bounds == "false" || table.stored.bounds.find("satisfies_hash_partition") != std::string::npos ||
        std::ranges::any_of(schema.tables, is_partition)) {
      refuse(table.stored.name);
    }
  }
  for (const sql::Query* tree : trees) {
    for (const sql::Query* block : sql::all_blocks(*tree)) {
      for (const sql::Relation* relation : sql::relations_of(*block)) {
        const auto* scan = relation->as<sql::TableScan>();
        if (scan != nullptr && scan->only && scan->table->kind == db::Table::Kind::Partitioned) {
          refuse(scan->table->name);
        }
      }
    }
  }
}

// A stand-in type holds text, whatever the real one holds. It does no harm in a column that stays NULL.
void require_real_types(sql::Mirror& mirror, const Schema& schema, const std::vector<const sql::Query*>& trees) {
  std::set<std::string> needed;
  for (const sql::Query* tree : trees) {
    sql::for_each_expr(*tree, [&](const sql::Expr& expr) {
      const sql::Type& type = *expr.type->base;
      needed.insert(type.element != nullptr ? type.element->base->name : type.name);
    });
  }
  for (const Table& table : schema.tables) {
    for (const Column& column : table.columns) {
      if (column.is_read || !column.nullable) {
        needed.insert({column.stored.base_type, column.stored.element_type});
      }
    }
  }
  const db::Rows stand_ins = mirror.connection().query(
      "SELECT typname FROM pg_catalog.pg_type WHERE typname OPERATOR(pg_catalog.=) ANY ($1::pg_catalog.name[]) "
      "AND oid OPERATOR(pg_catalog.>=) 16384 AND typinput OPERATOR(pg_catalog.=) "
      "'pg_catalog.textin'::pg_catalog.regproc",
      {db::array_parameter({needed.begin(), needed.end()})});
  if (!stand_ins.empty()) {
    throw CannotRun(fmt::format("the mirror has only a stand-in for the type {}", stand_ins.text(0, 0)));
  }
}

// Each table has its own list of checks, with those that it inherits.
std::string add_check(const Table& table, const std::string& condition) {
  return fmt::format("ALTER TABLE {} ADD CHECK ({}) NO INHERIT", table.sql_name, condition);
}

// No catalog has it, and assumptions.hpp sees to it.
bool is_assumed(const Constraint& constraint) { return constraint.name.empty(); }

// Empty if the copy needs nothing for it.
std::string reproduce(const Table& table, const Constraint& constraint) {
  if (!is_enforced(constraint) || is_assumed(constraint)) {
    return "";
  }
  switch (constraint.kind) {
    case Constraint::Kind::Check:
      return add_check(table, constraint.condition);
    case Constraint::Kind::UniqueIndex:
      return fmt::format("CREATE UNIQUE INDEX ON {} {}", table.sql_name, constraint.definition);
    case Constraint::Kind::Exclusion:
    case Constraint::Kind::ForeignKey:
      return fmt::format("ALTER TABLE {} ADD {}", table.sql_name, constraint.definition);
    default:
      return "";
  }
}

}  // namespace

void require_real_view(sql::Mirror& mirror, const db::Table& view) {
  if (mirror.schema_owner() == nullptr &&
      mirror.connection()
          .query("SELECT pg_catalog.pg_get_viewdef($1::pg_catalog.regclass)", {db::quote_name(view.name)})
          .is_null(0, 0)) {
    throw CannotRun(fmt::format("the mirror has only a stand-in for the view {}", view.name.name));
  }
}

void copy_tables(sql::Binder& binder, const Schema& schema, const std::vector<const sql::Query*>& trees,
                 const Deadline& deadline) {
  require_plain_partitions(schema, trees);
  for (const Table& table : schema.tables) {
    deadline.check();
    binder.mirror().analyse("SELECT FROM " + table.sql_name);
  }
  require_real_types(binder.mirror(), schema, trees);
}

std::vector<std::string> constrain_copies(const Schema& schema, const std::vector<db::DomainCheck>& domain_checks) {
  std::vector<std::string> statements;
  std::vector<std::string> foreign_keys;  // They need their parents' indexes.
  statements.reserve(domain_checks.size());
  for (const db::DomainCheck& check : domain_checks) {
    statements.push_back(fmt::format("ALTER DOMAIN {} ADD CHECK ({}) NOT VALID", check.domain_sql, check.condition));
  }
  for (const Table& table : schema.tables) {
    if (!table.stored.bounds.empty()) {
      statements.push_back(add_check(table, table.stored.bounds));
    }
    if (table.stored.row_security && schema.has_row_security) {
      statements.push_back(fmt::format("ALTER TABLE {} ENABLE ROW LEVEL SECURITY", table.sql_name));
    }
    for (const Constraint& constraint : table.stored.constraints) {
      if (constraint.kind == Constraint::Kind::Policy && schema.has_row_security) {
        statements.push_back(fmt::format("CREATE POLICY {} ON {} {}", db::quote_identifier(constraint.name),
                                         table.sql_name, constraint.definition));
      } else if (std::string statement = reproduce(table, constraint); !statement.empty()) {
        (constraint.parent == 0 ? statements : foreign_keys).push_back(std::move(statement));
      }
    }
  }
  statements.insert(statements.end(), foreign_keys.begin(), foreign_keys.end());
  return statements;
}

std::vector<std::string> loosen_originals(const Schema& schema) {
  std::vector<std::string> statements;
  for (const Table& table : schema.tables) {
    if (table.stored.row_security) {
      statements.push_back(fmt::format("ALTER TABLE {} NO FORCE ROW LEVEL SECURITY", table.sql_name));
    }
    for (const Constraint& constraint : table.stored.constraints) {
      if (constraint.unvalidated) {
        statements.push_back(drop_constraint(table, constraint));
      }
    }
  }
  return statements;
}

std::string drop_constraint(const Table& table, const Constraint& constraint) {
  return fmt::format("ALTER TABLE {} DROP CONSTRAINT {}", table.sql_name, db::quote_identifier(constraint.name));
}

}  // namespace pgwhet::verify::search
