// Prints a FROM clause.

#include <algorithm>
#include <array>

#include "sql/print/layout.hpp"
#include "sql/print/writer.hpp"

namespace pgwhet::sql::printing {
namespace {

std::vector<std::string> output_names(const Query& query) {
  std::vector<std::string> names;
  names.reserve(query.outputs.size());
  for (const Output& output : query.outputs) {
    names.push_back(output.name);
  }
  return names;
}

std::vector<std::string> column_names(const Cte& cte) {
  std::vector<std::string> names = output_names(*cte.query);
  std::ranges::copy(cte.column_names, names.begin());
  return names;
}

}  // namespace

std::string Writer::from_clause(const Query& block) {
  std::vector<std::string> items;
  items.reserve(block.from.size());
  for (const FromItem& item : block.from) {
    items.push_back(from_item(item));
  }
  return layout::comma_list("FROM", items);
}

std::string Writer::from_item(const FromItem& item) {
  const Join* join = item.join();
  if (join == nullptr) {
    return relation(*item.relation());
  }
  constexpr std::array kKeywords{"JOIN ", "LEFT JOIN ", "RIGHT JOIN ", "FULL JOIN "};
  std::string result = from_item(*join->left) + layout::kBreak;
  result += join->on.empty() ? "CROSS JOIN " : kKeywords.at(static_cast<std::size_t>(join->kind));
  const std::string right = from_item(*join->right);
  result += join->right->join() != nullptr ? layout::parenthesised_block(right) : right;
  if (style_ == Style::AsWritten && !join->using_columns.empty()) {
    return result + " USING " + name_list(join->using_columns);
  }
  if (join->on.size() == 1) {
    return result + " ON " + text(join->on.front());
  }
  return join->on.empty() ? result : result + " ON " + layout::spaced_or_stacked(operands(join->on, Logic::And));
}

std::string Writer::relation(const Relation& relation) {
  if (const auto* scan = relation.as<TableScan>()) {
    std::string result = table_scan(*scan) + alias(relation, scan->table->name.name, scan->column_names);
    if (scan->sample) {
      result += " TABLESAMPLE " + scan->sample->method + " (" + list(scan->sample->args) + ")";
      result += scan->sample->seed ? " REPEATABLE (" + text(*scan->sample->seed) + ")" : "";
    }
    return result;
  }
  if (const auto* scan = relation.as<CteScan>()) {
    const Cte& cte = names_.cte(scan->cte);
    return symbols_->quote(cte.name) + alias(relation, cte.name, column_names(cte));
  }
  if (const auto* derived = relation.as<DerivedTable>()) {
    return (relation.lateral ? "LATERAL " : "") + layout::parenthesised_block(query(*derived->query)) +
           alias(relation, "", output_names(*derived->query));
  }

  // A function may refer to earlier FROM items without LATERAL, and a column may take its name from the alias.
  const bool renamed = names_.alias(relation.id) != relation.alias;
  const std::vector<std::string> own_columns(relation.names_columns || renamed ? relation.columns.size() : 0);
  if (const auto* scan = relation.as<FunctionScan>()) {
    const FunctionScan::Item& first = scan->items.front();
    if (scan->items.size() == 1 && !scan->with_ordinality && !first.definitions.empty() && !relation.names_columns) {
      return text(first.call) + " AS " + symbols_->quote(names_.alias(relation.id)) + " " +
             column_definitions(first.definitions);
    }
    return function_scan(*scan) + alias(relation, default_name(first.call), own_columns);
  }
  return text(std::get<OpaqueScan>(relation.source).syntax) + alias(relation, "", own_columns);
}

std::string Writer::table_scan(const TableScan& scan) {
  const db::QualifiedName& name = scan.table->name;
  const bool qualified = scan.qualified || names_.is_cte_name(name.name);
  return (scan.only ? "ONLY " : "") + (qualified ? symbols_->quote(name.schema) + "." : "") +
         symbols_->quote(name.name);
}

std::string Writer::function_scan(const FunctionScan& scan) {
  std::vector<std::string> calls;
  for (const FunctionScan::Item& item : scan.items) {
    // Only what looks like a call may stand here, so a cast takes its long form.
    const Printed call = print(item.call);
    const bool is_call = call.precedence == Precedence::Call && !item.call.is<Constant>();
    calls.push_back(is_call ? call.text : "CAST(" + call.text + " AS " + item.call.type->sql + ")");
    calls.back() += item.definitions.empty() ? "" : " AS " + column_definitions(item.definitions);
  }
  const bool alone = scan.items.size() == 1 && scan.items.front().definitions.empty();
  return (alone ? calls.front() : "ROWS FROM (" + layout::filled_list(calls) + ")") +
         (scan.with_ordinality ? " WITH ORDINALITY" : "");
}

std::string Writer::column_definitions(const std::vector<Column>& columns) {
  std::vector<std::string> items;
  for (const Column& column : columns) {
    items.push_back(symbols_->quote(column.name) + " " + column.type->sql);
    if (column.collation != nullptr && column.collation->name != "default") {
      items.back() += " COLLATE " + symbols_->sql_name(*column.collation);
    }
  }
  return "(" + layout::filled_list(items) + ")";
}

// Names the relation and its columns, as far as they differ from what they would be called anyway.
std::string Writer::alias(const Relation& relation, const std::string& own_name,
                          const std::vector<std::string>& own_columns) {
  const std::string& name = names_.alias(relation.id);
  std::vector<std::string> columns = names_.columns(relation.id);
  columns.resize(std::min(columns.size(), own_columns.size()));
  while (!columns.empty() && columns.back() == own_columns[columns.size() - 1]) {
    columns.pop_back();
  }
  if (columns.empty()) {
    return name == own_name ? "" : " " + symbols_->quote(name);
  }
  return " " + symbols_->quote(name) + " " + name_list(columns);
}

std::string Writer::name_list(const std::vector<std::string>& names) const {
  std::vector<std::string> quoted;
  quoted.reserve(names.size());
  for (const std::string& name : names) {
    quoted.push_back(symbols_->quote(name));
  }
  return "(" + layout::filled_list(quoted) + ")";
}

}  // namespace pgwhet::sql::printing
