// Tables and what their constraints say.

#include "verify/translate/world.hpp"

#include <algorithm>

#include "db/catalog.hpp"
#include "sql/facts/facts.hpp"
#include "sql/statement_error.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"
#include "verify/translate/translator.hpp"

namespace pgwhet::verify {

using namespace sql;

namespace {

bool includes_children(const TableScan& scan) { return scan.table->has_children && !scan.only; }

// With ONLY or a sample, it is another set of rows.
std::string name_of(const TableScan& scan) {
  std::string name = db::quote_name(scan.table->name);
  if (scan.only && (scan.table->has_children || scan.table->kind == db::Table::Kind::Partitioned)) {
    name += " only";
  }
  if (scan.sample) {
    std::vector<Expr> args = scan.sample->args;
    args.push_back(scan.sample->seed.value());
    name += " " + scan.sample->method;
    for (const Expr& arg : args) {
      if (!free_relations(arg).empty()) {
        throw GiveUp("a sample depends on another table");
      }
      name += canonical_form(arg);
    }
  }
  return name;
}

// Empty if some column compares under a collation that takes different texts for equal.
std::vector<int> key_columns(const Relation& relation, const std::vector<std::string>& names) {
  const std::vector<std::string>& own = relation.as<TableScan>()->column_names;
  std::vector<int> indexes;
  for (const std::string& name : names) {
    indexes.push_back(static_cast<int>(std::ranges::find(own, name) - own.begin()));
    if (const Collation* collation = relation.columns.at(indexes.back()).collation;
        collation != nullptr && !collation->deterministic) {
      return {};
    }
  }
  return indexes;
}

}  // namespace

const World::Table& World::table(const Relation& relation) {
  const TableScan& scan = *relation.as<TableScan>();
  if (scan.sample && !scan.sample->seed) {
    throw GiveUp("a sample has no seed");
  }
  const std::string name = name_of(scan);
  const auto [entry, is_new] = tables_.try_emplace(name, Table{.name = name, .relation = relation});
  Table& table = entry->second;
  if (!is_new) {
    return table;
  }
  for (const std::string& column :
       includes_children(scan) ? scan.table->not_null_with_children : scan.table->not_null) {
    table.not_null.insert(static_cast<int>(std::ranges::find(scan.column_names, column) - scan.column_names.begin()));
  }
  for (const db::UniqueKey& key : scan.table->keys) {
    const std::vector<int> columns = key_columns(relation, key.columns);
    if (table.identity.empty() && !includes_children(scan) &&
        std::ranges::all_of(columns, [&](int index) { return table.not_null.contains(index); })) {
      table.identity = columns;
    }
  }

  TableLaws laws;
  for (const int index : table.identity) {
    laws.identity.push_back(
        algebra_->variable(name + std::to_string(index), is_integer_type(*relation.columns[index].type)));
  }
  if (table.identity.empty()) {
    laws.identity.push_back(algebra_->variable(name, true));
  }
  for (const Term variable : laws.identity) {
    laws.axioms.push_back(algebra_->not_null(variable));
  }
  if (!includes_children(scan)) {
    add_keys(table, laws);
  }
  algebra_->laws()[name] = std::move(laws);
  add_checks(table, algebra_->laws()[name]);
  return table;
}

Value World::column(const Table& table, int index, const Terms& identity) {
  const std::string name = table.name + "." + table.relation.as<TableScan>()->column_names.at(index);
  Value value =
      unknown(*algebra_, name, identity, *table.relation.columns.at(index).type, !table.not_null.contains(index));
  if (const auto place = std::ranges::find(table.identity, index); place != table.identity.end()) {
    value.number = identity.at(place - table.identity.begin());
  }
  return value;
}

void World::scan(const Table& table, RelationId id, const std::set<ColumnId>& wanted, Row& row) {
  Terms identity;
  for (const Term pattern : algebra_->laws().at(table.name).identity) {
    identity.push_back(algebra_->variable(origin_of(pattern), pattern->integer));
    row.variables.push_back(identity.back());
    row.conditions.push_back(algebra_->not_null(identity.back()));
  }
  row.conditions.push_back(algebra_->member(table.name, identity));
  if (const ColumnId whole{.relation = id, .index = ColumnId::kWholeRow}; wanted.contains(whole)) {
    row.columns[whole] =
        unknown(*algebra_, "row of " + table.name, identity, *symbols().type(type_oid::kRecord), false);
  }
  for (auto each = wanted.lower_bound({.relation = id, .index = 0}); each != wanted.end() && each->relation == id;
       ++each) {
    row.columns[*each] = column(table, each->index, identity);
  }
}

// A unique key is a function back to the identity.
void World::add_keys(const Table& table, TableLaws& laws) {
  for (const db::UniqueKey& key : table.relation.as<TableScan>()->table->keys) {
    const std::vector<int> columns = key_columns(table.relation, key.columns);
    if (columns.empty() || columns == table.identity) {
      continue;
    }
    TableLaws::Key other{.nulls_distinct = key.nulls_distinct, .lookup = table.name + " by " + key.name};
    Terms present;
    for (const int index : columns) {
      other.columns.push_back(column(table, index, laws.identity).number);
      present.push_back(key.nulls_distinct ? algebra_->not_null(other.columns.back()) : algebra_->truth(true));
    }
    for (std::size_t i = 0; i < laws.identity.size(); ++i) {
      laws.axioms.push_back(algebra_->implies(
          algebra_->all(present), algebra_->same(laws.identity[i], algebra_->lookup(laws, other, i, other.columns))));
    }
    laws.other_keys.push_back(std::move(other));
  }
}

// A CHECK passes unless it is false. One that we cannot translate is merely not used.
void World::add_checks(const Table& table, TableLaws& laws) {
  const TableScan& scan = *table.relation.as<TableScan>();
  if (includes_children(scan)) {
    return;
  }
  for (const std::string& check : binder_->mirror().sql_of(*scan.table).checks) {
    const Query* query = bind("SELECT " + check + " FROM ONLY " + db::quote_name(scan.table->name));
    if (query == nullptr || !is_immutable(query->outputs.front().expr)) {
      continue;
    }
    Row row;
    for (int index = 0; std::cmp_less(index, scan.column_names.size()); ++index) {
      row.columns[{.relation = relations_of(*query).front()->id, .index = index}] = column(table, index, laws.identity);
    }
    try {
      Choices choices;
      laws.axioms.push_back(
          algebra_->negate(Translator(*this, *query, choices).truth(query->outputs.front().expr, row).is_false));
    } catch (const GiveUp&) {
      algebra_->check_time();
    }
  }
}

void World::add_foreign_keys() {
  for (const auto& [name, child] : tables_) {
    for (const auto& [parent_name, parent] : tables_) {
      for (const Reference& key : Facts::foreign_keys(child.relation, parent.relation)) {
        algebra_->laws().at(name).axioms.push_back(reference_law(child, parent, key.columns, key.parent_columns));
      }
    }
  }
}

Term World::reference_law(const Table& child, const Table& parent, const std::vector<ColumnId>& columns,
                          const std::vector<ColumnId>& parent_columns) {
  std::vector<Value> values;
  Terms numbers;
  for (const ColumnId id : columns) {
    if (const Collation* collation = child.relation.columns.at(id.index).collation;
        collation != nullptr && !collation->deterministic) {
      return algebra_->truth(true);
    }
    values.push_back(column(child, id.index, algebra_->laws().at(child.name).identity));
    numbers.push_back(values.back().number);
  }
  Terms identity;
  std::string finder = parent.name + " found by";
  for (const ColumnId id : parent_columns) {
    finder += " " + std::to_string(id.index);
  }
  for (const Term pattern : algebra_->laws().at(parent.name).identity) {
    const int index = parent.identity.empty() ? -1 : parent.identity[identity.size()];
    const auto given = std::ranges::find(parent_columns, index, &ColumnId::index);
    identity.push_back(given != parent_columns.end() ? numbers[given - parent_columns.begin()]
                                                     : algebra_->apply(finder + ":" + std::to_string(identity.size()),
                                                                       numbers, pattern->integer, false));
  }
  Terms found{algebra_->member(parent.name, identity)};
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    found.push_back(algebra_->same(column(parent, parent_columns[i].index, identity).number, numbers[i]));
  }
  return algebra_->implies(all_present(*algebra_, values), algebra_->all(found));
}

const Query* World::bind(const std::string& text) {
  const auto [entry, is_new] = bound_.try_emplace(text);
  try {
    if (is_new) {
      entry->second = binder_->bind(text).tree;
    }
  } catch (const StatementError&) {
    return nullptr;
  }
  return entry->second ? &*entry->second : nullptr;
}

// A view applies row security as its owner, and a foreign table's user mapping too.
const Query* World::view(const db::Table& table) {
  const Query* query = table.kind == db::Table::Kind::View ? bind(binder_->mirror().sql_of(table).view_query) : nullptr;
  if (query == nullptr) {
    return nullptr;
  }
  for (const Query* block : all_blocks(*query)) {
    for (const Relation* relation : relations_of(*block)) {
      const auto* scan = relation->as<TableScan>();
      if (scan != nullptr && (scan->table->row_security || scan->table->kind == db::Table::Kind::Foreign)) {
        return nullptr;
      }
    }
  }
  return query;
}

}  // namespace pgwhet::verify
