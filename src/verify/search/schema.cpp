#include "verify/search/schema.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "db/quote.hpp"
#include "sql/statement_error.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/walk.hpp"
#include "verify/search/assumptions.hpp"
#include "verify/search/palette.hpp"
#include "verify/search/setup.hpp"

namespace pgwhet::verify::search {
namespace {

using Constraint = db::StoredConstraint;

bool is_view(const sql::TableScan& scan) { return scan.table->kind == db::Table::Kind::View; }

std::vector<const sql::Relation*> scans_of(const sql::Query& tree) {
  std::vector<const sql::Relation*> scans;
  for (const sql::Query* block : sql::all_blocks(tree)) {
    for (const sql::Relation* relation : sql::relations_of(*block)) {
      if (relation->as<sql::TableScan>() != nullptr) {
        scans.push_back(relation);
      }
    }
  }
  return scans;
}

sql::Query view_query(sql::Binder& binder, const db::Table& view) {
  require_real_view(binder.mirror(), view);
  sql::Statement statement = binder.bind(binder.mirror().sql_of(view).view_query);
  if (!statement.tree) {
    throw CannotRun(fmt::format("the view {} cannot be read: {}", view.name.name, statement.why_no_tree));
  }
  return std::move(*statement.tree);
}

void open_views_in(sql::Query& block, sql::Binder& binder, sql::IdSource& ids, const Deadline& deadline, int depth) {
  constexpr int kDeepestView = 50;
  if (depth > kDeepestView) {
    throw CannotRun("its views are nested too deeply");
  }
  sql::for_each_child_block(block, [&](sql::Query& child) { open_views_in(child, binder, ids, deadline, depth); });
  for (sql::Relation* relation : sql::relations_of(block)) {
    if (const auto* scan = relation->as<sql::TableScan>(); scan != nullptr && is_view(*scan)) {
      deadline.check();
      sql::Query query = view_query(binder, *scan->table);
      sql::renumber(query, ids);
      open_views_in(query, binder, ids, deadline, depth + 1);
      relation->source = sql::DerivedTable{sql::Box(std::move(query))};
    }
  }
}

// Values of a composite type: with all fields, with the first NULL, with others, and with none.
std::vector<std::string> composite_samples(sql::Binder& binder, const std::string& type) {
  std::optional<sql::Query> fields;
  try {
    fields = binder.bind(fmt::format("SELECT (NULL::{}).*", type)).tree;
  } catch (const sql::StatementError&) {
    return {};
  }
  const std::size_t count = fields ? fields->outputs.size() : 0;
  const auto sample = [&](std::size_t number, std::size_t nulls) {
    std::vector<std::string> texts(count);
    for (std::size_t i = nulls; i < count; ++i) {
      const Value value = simple_value(shape_of(*fields->outputs[i].expr.type), number, Style());
      texts[i] = value ? db::quote_identifier(*value) : "";
    }
    return fmt::format("({})", fmt::join(texts, ","));
  };
  return {sample(0, 0), sample(0, 1), sample(1, 0), sample(0, count)};
}

class SchemaReader {
 public:
  SchemaReader(sql::Binder& binder, const Deadline& deadline) : binder_(&binder), deadline_(&deadline) {
    schema_.is_copy = binder.mirror().schema_owner() == nullptr;
  }

  Schema read(const std::vector<const sql::Query*>& trees) {
    read_tables(trees);
    for (Table& table : schema_.tables) {
      link(table);
      add_rules(table);
    }
    for (const sql::Query* tree : trees) {
      mark_columns(*tree);
    }
    for (const Table& table : schema_.tables) {
      std::ranges::for_each(table.rules, [this](const sql::Query& rule) { mark_columns(rule); });
      std::ranges::for_each(table.policies, [this](const sql::Query& policy) { mark_columns(policy); });
    }
    schema_.has_row_security =
        reproduces_policies_ && std::ranges::any_of(stored_, &db::StoredTable::row_security) &&
        (!schema_.is_copy || std::ranges::none_of(trees, [](const sql::Query* tree) { return has_view(*tree); }));
    if (schema_.is_copy) {
      copy_tables(*binder_, schema_, trees, *deadline_);
      schema_.sorts_as_target = db::sorts_by_bytes(binder_->mirror().target());
    }
    schema_.setup = schema_.is_copy ? constrain_copies(schema_, domain_checks_) : loosen_originals(schema_);
    schema_.setup.insert(schema_.setup.end(), assumed_.begin(), assumed_.end());
    return std::move(schema_);
  }

 private:
  // Whose rights a view reads with is not copied.
  static bool has_view(const sql::Query& tree) {
    return std::ranges::any_of(scans_of(tree), [](const auto* scan) { return is_view(source_of(*scan)); });
  }

  static const sql::TableScan& source_of(const sql::Relation& scan) { return *scan.as<sql::TableScan>(); }

  void read_tables(const std::vector<const sql::Query*>& trees) {
    std::set<db::QualifiedName> names;
    std::vector<const db::Table*> known;
    for (const sql::Query* tree : trees) {
      for (const sql::Relation* scan : scans_of(*tree)) {
        const sql::TableScan& source = source_of(*scan);
        if (!is_view(source) && names.insert(source.table->name).second) {
          known.push_back(source.table);
        }
      }
    }
    if (names.empty()) {
      return;
    }
    deadline_->check();
    stored_ = db::read_stored_tables(binder_->mirror().target(), {names.begin(), names.end()});
    assumed_ = add_assumptions(known, stored_);
    std::set<db::Oid> seen;
    for (const db::StoredTable& table : stored_) {
      add_table(table, seen);
    }
    if (!std::ranges::all_of(names, [this](const auto& name) { return schema_.find(name).has_value(); })) {
      throw CannotRun("one of its tables no longer exists");
    }
    domain_checks_ = db::read_domain_checks(binder_->mirror().target(), {seen.begin(), seen.end()});
  }

  void add_table(const db::StoredTable& stored, std::set<db::Oid>& seen) {
    if (!seen.insert(stored.oid).second) {
      return;
    }
    if ((stored.kind != 'r' && stored.kind != 'p') || stored.oid < db::kFirstUserOid) {
      throw CannotRun(fmt::format("{} is not a table that rows can be put in", stored.name.name));
    }
    for (const Constraint& constraint : stored.constraints) {
      const auto parent = std::ranges::find(stored_, constraint.parent, &db::StoredTable::oid);
      if (parent != stored_.end() && parent->oid != stored.oid && is_enforced(constraint)) {
        add_table(*parent, seen);
        schema_.has_cycle = schema_.has_cycle || !places_.contains(parent->oid);
      }
    }
    const sql::Symbols& symbols = binder_->symbols();
    Table table{.stored = stored,
                .sql_name = symbols.quote(stored.name.schema) + "." + symbols.quote(stored.name.name)};
    table.stored.columns.clear();
    for (const db::StoredColumn& column : stored.columns) {
      table.columns.push_back({.stored = column,
                               .sql_name = symbols.quote(column.name),
                               .shape = shape_of(column),
                               .nullable = !column.not_null});
      if (column.category == 'C') {
        table.columns.back().shape.labels = composite_samples(*binder_, column.type_sql);
      }
    }
    places_[stored.oid] = schema_.tables.size();
    schema_.tables.push_back(std::move(table));
  }

  // The catalog is read by several queries, between which a table can change.
  static Columns columns_named(const Table& table, const std::vector<std::string>& names) {
    Columns columns;
    for (const std::string& name : names) {
      const std::optional<std::size_t> column = table.column(name);
      if (!column) {
        throw CannotRun(fmt::format("the table {} has changed", table.stored.name.name));
      }
      columns.push_back(*column);
    }
    return columns;
  }

  void link(Table& table) {
    for (const db::Oid child : table.stored.children) {
      table.children.push_back(places_.at(child));
    }
    for (const Constraint& constraint : table.stored.constraints) {
      const Columns columns = columns_named(table, constraint.columns);
      const bool is_key =
          constraint.kind == Constraint::Kind::PrimaryKey || constraint.kind == Constraint::Kind::UniqueIndex;
      if (is_key && is_enforced(constraint) && !columns.empty()) {
        table.keys.push_back(columns);
        std::ranges::for_each(columns, [&](std::size_t column) { table.columns[column].is_key = true; });
      } else if (constraint.kind == Constraint::Kind::NotNull && constraint.unvalidated) {
        table.columns[columns.at(0)].nullable = table.columns[columns.at(0)].stored.domains.empty();
      } else if (const auto parent = places_.find(constraint.parent); parent != places_.end()) {
        table.references.push_back(
            {.columns = columns,
             .parent = parent->second,
             .parent_columns = columns_named(schema_.tables[parent->second], constraint.parent_columns),
             .enforced = is_enforced(constraint)});
      } else if (constraint.kind == Constraint::Kind::ForeignKey) {
        throw CannotRun(fmt::format("the table {} has changed", table.stored.name.name));
      }
    }
  }

  // Binding also checks that the condition is safe to run, and copies what it calls.
  bool bind_into(std::vector<sql::Query>& trees, const std::string& from, const std::string& condition) {
    deadline_->check();
    try {
      sql::Statement statement = binder_->bind(fmt::format("SELECT FROM {} WHERE {}", from, condition));
      if (statement.tree) {
        trees.push_back(std::move(*statement.tree));
      }
      return statement.tree.has_value();
    } catch (const sql::StatementError&) {
      return false;
    }
  }

  void add_rule(Table& table, const std::string& from, const std::string& condition) {
    if (!bind_into(table.rules, from, condition) && schema_.is_copy) {
      throw CannotRun(fmt::format("a constraint of the table {} cannot be reproduced", table.stored.name.name));
    }
  }

  void add_rules(Table& table) {
    if (!table.stored.bounds.empty()) {
      add_rule(table, table.sql_name, table.stored.bounds);
    }
    for (const Constraint& constraint : table.stored.constraints) {
      if (constraint.kind == Constraint::Kind::Check && is_enforced(constraint)) {
        add_rule(table, table.sql_name, constraint.condition);
      } else if (constraint.kind == Constraint::Kind::Policy) {
        const bool reads_own_row = bind_into(table.policies, table.sql_name, constraint.condition) &&
                                   scans_of(table.policies.back()).size() == 1;
        reproduces_policies_ = reproduces_policies_ && (reads_own_row || !schema_.is_copy);
      }
    }
    for (const Column& column : table.columns) {
      if (!column.stored.generation.empty()) {
        bind_into(table.rules, table.sql_name, fmt::format("{} = ({})", column.sql_name, column.stored.generation));
      }
      for (const db::DomainCheck& check : domain_checks_) {
        if (std::ranges::count(column.stored.domains, check.domain_sql) > 0) {
          add_rule(table,
                   fmt::format("(SELECT {}::{} FROM {}) AS v(value)", column.sql_name, check.base_sql, table.sql_name),
                   check.condition);
        }
      }
    }
  }

  void mark_column(std::size_t place, const std::string* name) {
    for (Column& column : schema_.tables[place].columns) {
      column.is_read = column.is_read || name == nullptr || column.stored.name == *name;
    }
    for (const std::size_t child : schema_.tables[place].children) {
      mark_column(child, name);
    }
  }

  void mark_columns(const sql::Query& tree) {
    std::map<sql::RelationId, const sql::TableScan*> scans;
    for (const sql::Relation* scan : scans_of(tree)) {
      scans[scan->id] = &source_of(*scan);
    }
    sql::for_each_expr(tree, [&](const sql::Expr& expr) {
      const auto* column = expr.as<sql::ColumnRef>();
      const auto scan = column != nullptr ? scans.find(column->id.relation) : scans.end();
      const auto place = scan != scans.end() ? schema_.find(scan->second->table->name) : std::nullopt;
      if (place && column->id.index >= 0) {
        mark_column(*place, &scan->second->column_names.at(static_cast<std::size_t>(column->id.index)));
      } else if (place && column->id.index == sql::ColumnId::kWholeRow) {
        mark_column(*place, nullptr);
      }
    });
  }

  sql::Binder* binder_;
  const Deadline* deadline_;
  Schema schema_;
  std::vector<db::StoredTable> stored_;
  std::vector<db::DomainCheck> domain_checks_;
  std::vector<std::string> assumed_;
  std::map<db::Oid, std::size_t> places_;
  bool reproduces_policies_ = true;
};

}  // namespace

std::optional<std::size_t> Table::column(const std::string& name) const {
  const auto found = std::ranges::find_if(columns, [&](const Column& each) { return each.stored.name == name; });
  return found == columns.end() ? std::nullopt : std::optional<std::size_t>(found - columns.begin());
}

std::optional<std::size_t> Schema::find(const db::QualifiedName& name) const {
  const auto found = std::ranges::find_if(tables, [&](const Table& each) { return each.stored.name == name; });
  return found == tables.end() ? std::nullopt : std::optional<std::size_t>(found - tables.begin());
}

sql::Query open_views(sql::Binder& binder, const sql::Statement& statement, const Deadline& deadline) {
  if (!statement.tree) {
    throw CannotRun(statement.why_no_tree);
  }
  sql::Query tree = *statement.tree;
  sql::IdSource ids(tree);
  open_views_in(tree, binder, ids, deadline, 0);
  return tree;
}

Schema read_schema(sql::Binder& binder, const std::vector<const sql::Query*>& trees, const Deadline& deadline) {
  return SchemaReader(binder, deadline).read(trees);
}

}  // namespace pgwhet::verify::search
