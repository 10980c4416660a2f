#include "rewrite/edit.hpp"

#include <utility>

#include "rewrite/clauses.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;

namespace {

template <typename Tree>
void replace_columns_in(Tree& tree, RelationId relation, const ColumnValues& value_of) {
  for_each_expr(tree, [&](Expr& part) {
    if (const auto* column = part.as<ColumnRef>(); column != nullptr && column->id.relation == relation) {
      part = value_of(column->id.index);
    }
  });
}

template <typename Tree>
void redirect_columns_in(Tree& tree, RelationId from, RelationId to) {
  for_each_expr(tree, [&](Expr& part) {
    if (auto* column = part.as<ColumnRef>(); column != nullptr && column->id.relation == from) {
      column->id.relation = to;
    }
  });
}

void add_flattened(FromItem item, Query& block) {
  Join* join = item.join();
  if (join == nullptr || join->kind != Join::Kind::Inner) {
    block.from.push_back(std::move(item));
    return;
  }
  add_flattened(std::move(*join->left), block);
  add_flattened(std::move(*join->right), block);
  std::ranges::move(join->on, std::back_inserter(block.where));
}

}  // namespace

void replace_columns(Expr& expr, RelationId relation, const ColumnValues& value_of) {
  replace_columns_in(expr, relation, value_of);
}
void replace_columns(Query& query, RelationId relation, const ColumnValues& value_of) {
  replace_columns_in(query, relation, value_of);
}

void redirect_columns(Expr& expr, RelationId from, RelationId to) { redirect_columns_in(expr, from, to); }
void redirect_columns(Query& query, RelationId from, RelationId to) { redirect_columns_in(query, from, to); }

void replace_same(Expr& expr, const Expr& old, const Expr& replacement) {
  descend(expr, [&](Expr& part) {
    const bool found = part.node.index() == old.node.index() && same(part, old);
    if (found) {
      part = replacement;
    }
    return !found;
  });
}

Query fresh_copy(Query query, IdSource& ids) {
  renumber(query, ids);
  return query;
}

Expr fresh_copy(Expr expr, IdSource& ids) {
  descend(expr, [&](Expr& part) {
    if (auto* subquery = part.as<Subquery>()) {
      renumber(*subquery->query, ids);
    }
    return true;
  });
  return expr;
}

void flatten_inner_joins(Query& block) {
  std::vector<Expr> filters = std::exchange(block.where, {});
  for (FromItem& item : std::exchange(block.from, {})) {
    add_flattened(std::move(item), block);
  }
  std::ranges::move(filters, std::back_inserter(block.where));
}

FromItem take_joined_from(Query& block) {
  std::vector<FromItem> items = std::exchange(block.from, {});
  FromItem joined = std::move(items.front());
  for (std::size_t i = 1; i < items.size(); ++i) {
    joined = {Join{.left = Box(std::move(joined)), .right = Box(std::move(items[i]))}};
  }
  return joined;
}

int expose(Query& block, Expr value, const std::string& wish) {
  if (const std::optional<int> known = find_output(block, value)) {
    return *known;
  }
  std::set<std::string> names;
  for (const Output& output : block.outputs) {
    names.insert(output.name);
  }
  block.outputs.push_back({.expr = standing_alone(std::move(value)), .name = claim_name(wish, names)});
  return static_cast<int>(block.outputs.size()) - 1;
}

Expr standing_alone(Expr expr) {
  if (auto* cast = expr.as<Cast>(); cast != nullptr && cast->spelling == CastSpelling::None) {
    cast->spelling = CastSpelling::DoubleColon;
  }
  return expr;
}

Query select_from(Relation relation) {
  Query query;
  for (std::size_t i = 0; i < relation.columns.size(); ++i) {
    query.outputs.push_back({.expr = column_of(relation, static_cast<int>(i)), .name = relation.columns[i].name});
  }
  query.from.push_back({std::move(relation)});
  return query;
}

Relation scan_of(const Cte& cte, std::string alias, RelationId id) {
  Relation relation = make_derived_table(*cte.query, std::move(alias), id);
  for (std::size_t i = 0; i < std::min(cte.column_names.size(), relation.columns.size()); ++i) {
    relation.columns[i].name = cte.column_names[i];
  }
  relation.source = CteScan{cte.id};
  return relation;
}

Query make_set_operation(SetOperation operation, RelationId id) {
  Relation combined = make_derived_table(operation.branches.front(), "", id);
  combined.source = std::move(operation);
  return select_from(std::move(combined));
}

Expr make_exists(Query query, Symbols& symbols) {
  return {Subquery{.kind = Subquery::Kind::Exists, .query = Box(std::move(query))}, symbols.type(type_oid::kBool)};
}

Expr make_scalar_subquery(Query query) {
  const Type* type = query.outputs.front().expr.type;
  const Collation* collation = query.outputs.front().expr.collation;
  return {Subquery{.kind = Subquery::Kind::Scalar, .query = Box(std::move(query))}, type, {}, collation};
}

}  // namespace pgwhet::rewrite
