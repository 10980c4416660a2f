// FROM items. Each takes the rows so far and extends them, which makes LATERAL no special case.

#include <algorithm>

#include "sql/facts/facts.hpp"
#include "sql/tree/walk.hpp"
#include "verify/translate/translator.hpp"

namespace pgwhet::verify {

using namespace sql;

namespace {

constexpr std::size_t kMostCases = 256;

void append(Rows& rows, Rows more) {
  std::ranges::move(more, std::back_inserter(rows));
  if (rows.size() > kMostCases) {
    throw GiveUp("the queries have too many cases");
  }
}

std::vector<Column> output_columns(const Query& query) {
  std::vector<Column> columns;
  columns.reserve(query.outputs.size());
  for (const Output& output : query.outputs) {
    columns.push_back({.type = output.expr.type});
  }
  return columns;
}

}  // namespace

Rows Translator::join(const FromItem& item, Rows rows) {
  const Join* joined = item.join();
  if (joined != nullptr && joined->kind == Join::Kind::Inner) {
    rows = join(*joined->right, join(*joined->left, std::move(rows)));
    filter(rows, joined->on);
    return rows;
  }
  Rows result;
  for (Row& row : rows) {
    append(result, joined == nullptr ? scan(*item.relation(), std::move(row)) : outer_join(*joined, std::move(row)));
  }
  return result;
}

Rows Translator::outer_join(const Join& joined, Row row) {
  Rows result;
  if (joined.kind != Join::Kind::Right) {
    for (const Row& left : join(*joined.left, {row})) {
      add_left_join(left, *joined.right, joined.on, true, result);
    }
  }
  if (joined.kind != Join::Kind::Left) {
    for (const Row& right : join(*joined.right, {std::move(row)})) {
      add_left_join(right, *joined.left, joined.on, joined.kind == Join::Kind::Right, result);
    }
  }
  return result;
}

void Translator::add_left_join(const Row& row, const FromItem& nullable, const std::vector<Expr>& on, bool with_matches,
                               Rows& result) {
  Rows matches = join(nullable, {Row{.outer = &row}});
  filter(matches, on);

  Terms found;
  for (const Row& match : matches) {
    found.push_back(algebra_->exists(match.summand()));
  }
  Row unmatched = row;
  // With at most one match there is no need for two cases, which would double at each join.
  if (with_matches && matches.size() == 1 && matches.front().variables.empty()) {
    for (const auto& [id, cell] : matches.front().columns) {
      unmatched.columns[id] = null_unless(*algebra_, found.front(), cell);
    }
    result.push_back(std::move(unmatched));
    return;
  }

  unmatched.conditions.push_back(algebra_->negate(algebra_->any(found)));
  for (const Relation* relation : relations_of(nullable)) {
    for (int index = 0; std::cmp_less(index, relation->columns.size()); ++index) {
      unmatched.columns[{.relation = relation->id, .index = index}] = {.number = algebra_->null(),
                                                                       .form = algebra_->number(0)};
    }
  }
  for (Row& match : matches) {
    match.variables.insert(match.variables.begin(), row.variables.begin(), row.variables.end());
    match.conditions.insert(match.conditions.end(), row.conditions.begin(), row.conditions.end());
    match.columns.insert(row.columns.begin(), row.columns.end());
    match.outer = row.outer;
  }
  append(result, with_matches ? std::move(matches) : Rows());
  result.push_back(std::move(unmatched));
}

Rows Translator::scan(const Relation& relation, Row row) {
  const auto* table = relation.as<TableScan>();
  if (table != nullptr && world_->view(*table->table) == nullptr) {
    world_->scan(world_->table(relation), relation.id, used_columns_, row);
    return {std::move(row)};
  }
  Rows rows;
  for (const Term summand : source(relation, row)) {
    const Open part = algebra_->open(summand);
    Row& extended = rows.emplace_back(row);
    extended.variables.insert(extended.variables.end(), part.variables.begin(), part.variables.end());
    extended.conditions.insert(extended.conditions.end(), part.conditions.begin(), part.conditions.end());
    for (int index = 0; const Value& cell : values_of(part.columns)) {
      if (const ColumnId id{.relation = relation.id, .index = index++}; used_columns_.contains(id)) {
        extended.columns[id] = cell;
      }
    }
  }
  return rows;
}

Bag Translator::source(const Relation& relation, const Row& row) {
  if (const auto* table = relation.as<TableScan>()) {
    return Translator(*world_, *world_->view(*table->table), *choices_).statement(Order::Ignore);
  }
  if (const auto* derived = relation.as<DerivedTable>()) {
    return subquery(*derived->query, row);
  }
  if (relation.as<CteScan>() != nullptr) {
    return cte(relation, row);
  }
  if (relation.as<SetOperation>() != nullptr) {
    return set_operation(relation, &row);
  }
  if (const auto* listed = relation.as<Values>()) {
    Bag bag;
    for (const std::vector<Expr>& cells : listed->rows) {
      algebra_->add_summand(bag, {.columns = columns_of(values(cells, row))});
    }
    return bag;
  }
  return function_scan(relation, row);
}

Bag Translator::subquery(const Query& query, const Row& row) {
  if (const auto known = closed_queries_.find(&query); known != closed_queries_.end()) {
    return known->second;
  }
  if (const std::optional<std::string> name = shared_ == nullptr ? std::nullopt : shared_->name_of(query)) {
    return closed_queries_[&query] =
               unknown_rows(shared_->is_repeatable(query) ? *name : choices_->next(*name), {}, output_columns(query));
  }
  Bag bag = block(query, &row);
  if (!has_correlated_cte_ && free_relations(query).empty()) {
    closed_queries_[&query] = bag;
  }
  return bag;
}

Bag Translator::cte(const Relation& relation, const Row& row) {
  const Cte& declared = *ctes_.at(relation.as<CteScan>()->cte);
  if (declared.search_and_cycle || (declared.recursive && (shared_ == nullptr || !shared_->name_of(*declared.query)))) {
    throw GiveUp("a recursive CTE differs between the queries");
  }
  // The server makes its choices once for a materialised CTE, and anew at each scan of an inlined one. Here they are
  // made once unless some CTE is correlated.
  if (declared.materialization == Cte::Materialization::Never || has_correlated_cte_) {
    if (const Facts facts(*statement_); facts.scans_of(declared) > 1 && !facts.is_repeatable(*declared.query)) {
      throw GiveUp("the scans of a CTE may not agree");
    }
  }
  return subquery(*declared.query, row);
}

Bag Translator::function_scan(const Relation& relation, const Row& row) {
  std::vector<const Expr*> calls;
  std::string name = "rows of";
  if (const auto* functions = relation.as<FunctionScan>()) {
    for (const FunctionScan::Item& item : functions->items) {
      calls.push_back(&item.call);
      for (const Column& column : item.definitions) {
        name += " " + column.name;
      }
    }
  } else {
    calls.push_back(&relation.as<OpaqueScan>()->syntax);
  }
  std::vector<Value> results(calls.size());
  // The value of a call that returns a set is a code for that set.
  std::ranges::transform(calls, results.begin(), [&](const Expr* each) { return value(*each, row); });
  for (const Column& column : relation.columns) {
    name += " " + column.type->sql;
  }
  for (const Expr* each : calls) {
    name += each->is<Call>() ? " " + std::to_string(each->as<Call>()->function->oid) : " syntax";
  }
  return unknown_rows(name, columns_of(results), relation.columns);
}

Bag Translator::unknown_rows(const std::string& name, const Terms& args, const std::vector<Column>& columns) {
  Open row{.variables = {algebra_->variable(name, true)}};
  Terms identity = args;
  identity.push_back(row.variables.front());
  row.conditions = {algebra_->member(name, identity)};
  for (const Column& column : columns) {
    const Value cell =
        unknown(*algebra_, name + "." + std::to_string(row.columns.size()), identity, *column.type, true);
    row.columns.insert(row.columns.end(), {cell.number, cell.form});
  }
  Bag bag;
  algebra_->add_summand(bag, std::move(row));
  return bag;
}

}  // namespace pgwhet::verify
