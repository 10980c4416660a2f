#include "sql/constraint.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "sql/facts/facts.hpp"

namespace pgwhet::sql {
namespace {

std::string name_of(const db::QualifiedName& table, const Symbols& symbols) {
  return symbols.quote(table.schema) + "." + symbols.quote(table.name);
}

// Inheritance children are outside a table's constraints.
std::string own_rows_of(const db::Table& table, const Symbols& symbols) {
  return (table.has_children ? "ONLY " : "") + name_of(table.name, symbols);
}

std::string list_of(const std::vector<std::string>& columns, const Symbols& symbols, std::string_view prefix = "") {
  std::string list;
  for (const std::string& column : columns) {
    list += fmt::format("{}{}{}", list.empty() ? "" : ", ", prefix, symbols.quote(column));
  }
  return list;
}

}  // namespace

std::string Constraint::description() const {
  if (const auto* not_null = std::get_if<NotNull>(&rule)) {
    return describe_not_null(*table, not_null->column);
  }
  const auto* key = std::get_if<db::UniqueKey>(&rule);
  return key != nullptr ? describe(*table, *key) : describe(*table, std::get<db::ForeignKey>(rule));
}

std::string Constraint::ddl(const Symbols& symbols) const {
  const std::string start = "ALTER TABLE " + name_of(table->name, symbols);
  if (const auto* not_null = std::get_if<NotNull>(&rule)) {
    return fmt::format("{} ALTER {} SET NOT NULL;", start, symbols.quote(not_null->column));
  }
  if (const auto* key = std::get_if<db::UniqueKey>(&rule)) {
    return fmt::format("{} ADD UNIQUE ({});", start, list_of(key->columns, symbols));
  }
  const auto& reference = std::get<db::ForeignKey>(rule);
  return fmt::format("{} ADD FOREIGN KEY ({}) REFERENCES {} ({});", start, list_of(reference.columns, symbols),
                     name_of(reference.parent, symbols), list_of(reference.parent_columns, symbols));
}

std::string Constraint::violation(const Symbols& symbols) const {
  const std::string start = fmt::format("SELECT FROM {} c WHERE", own_rows_of(*table, symbols));
  // Unlike IS NULL, these count a composite value with a NULL field as a value, as constraints do.
  if (const auto* not_null = std::get_if<NotNull>(&rule)) {
    return fmt::format("{} pg_catalog.num_nulls(c.{}) > 0 LIMIT 1", start, symbols.quote(not_null->column));
  }
  if (const auto* key = std::get_if<db::UniqueKey>(&rule)) {
    return fmt::format("{0} pg_catalog.num_nulls({1}) = 0 GROUP BY {1} HAVING pg_catalog.count(*) > 1 LIMIT 1", start,
                       list_of(key->columns, symbols, "c."));
  }
  // With no LIMIT of its own, the planner does not bet on meeting an orphan early.
  const auto& reference = std::get<db::ForeignKey>(rule);
  return fmt::format(
      "{0} pg_catalog.num_nulls({1}) = 0 AND NOT EXISTS (SELECT FROM {2} p WHERE ({3}) = ({1})) "
      "HAVING pg_catalog.count(*) > 0",
      start, list_of(reference.columns, symbols, "c."), own_rows_of(*parent, symbols),
      list_of(reference.parent_columns, symbols, "p."));
}

Assumption::Assumption(Mirror& mirror, const std::vector<Constraint>& constraints) : mirror_(&mirror) {
  for (const Constraint& constraint : constraints) {
    db::Table table = *constraint.table;
    declared_.try_emplace(constraint.table, table);
    if (const auto* not_null = std::get_if<Constraint::NotNull>(&constraint.rule)) {
      table.not_null.push_back(not_null->column);
      table.not_null_with_children.push_back(not_null->column);
    } else if (const auto* key = std::get_if<db::UniqueKey>(&constraint.rule)) {
      table.keys.push_back(*key);
    } else {
      table.foreign_keys.push_back(std::get<db::ForeignKey>(constraint.rule));
    }
    mirror.redefine(*constraint.table, std::move(table));
  }
}

Assumption::~Assumption() {
  for (auto& [table, definition] : declared_) {
    mirror_->redefine(*table, std::move(definition));
  }
}

}  // namespace pgwhet::sql
