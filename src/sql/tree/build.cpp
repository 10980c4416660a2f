#include "sql/tree/build.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::sql {
namespace {

void append_flat(std::vector<Expr>& operands, Logic connective, Expr operand) {
  if (operand.is(connective)) {
    std::ranges::move(operand.args, std::back_inserter(operands));
  } else {
    operands.push_back(std::move(operand));
  }
}

std::vector<Expr> alone(Expr expr) {
  std::vector<Expr> list;
  list.push_back(std::move(expr));
  return list;
}

}  // namespace

const Expr& without_implicit_casts(const Expr& expr) {
  const Expr* inner = &expr;
  while (inner->is<Cast>() && inner->as<Cast>()->spelling == CastSpelling::None) {
    inner = &inner->args.front();
  }
  return *inner;
}

const Call* call_of(const Expr& expr) {
  if (const auto* aggregate = expr.as<Aggregate>()) {
    return &aggregate->call;
  }
  return expr.is<WindowCall>() ? &expr.as<WindowCall>()->call : expr.as<Call>();
}

const Function* function_of(const Expr& node) {
  if (const Call* call = call_of(node)) {
    return call->function;
  }
  if (const auto* operation = node.as<Operation>()) {
    return operation->op->function;
  }
  return node.is<Cast>() ? node.as<Cast>()->function : nullptr;
}

std::optional<int> find_output(const Query& block, const Expr& expr) {
  const auto found = std::ranges::find_if(block.outputs, [&](const Output& output) { return same(output.expr, expr); });
  return found == block.outputs.end() ? std::nullopt : std::optional(static_cast<int>(found - block.outputs.begin()));
}

bool is_aggregated(const Query& block) {
  bool found = !block.group_by.empty() || !block.grouping_sets.empty() || !block.having.empty();
  const std::vector<const Relation*> own = relations_of(block);
  for_each_clause(block, [&](const Expr& clause) {
    found = found || contains(clause, [](const Expr& expr) {
              return expr.is<Aggregate>() && expr.as<Aggregate>()->levels_up == 0;
            });
    // An aggregate inside a subquery belongs to this block if its arguments do.
    for_each_expr(clause, [&](const Expr& expr) {
      if (const auto* aggregate = expr.as<Aggregate>(); aggregate != nullptr && aggregate->levels_up > 0) {
        const std::set<RelationId> used = free_relations(expr);
        found = found || std::ranges::any_of(own, [&](const Relation* each) { return used.contains(each->id); });
      }
    });
  });
  return found;
}

const SetOperation* set_operation_of(const Query& block) {
  const Relation* only = block.from.size() == 1 ? block.from.front().relation() : nullptr;
  return only == nullptr ? nullptr : only->as<SetOperation>();
}

Expr column_of(const Relation& relation, int index) {
  const Column& column = relation.columns.at(index);
  return {ColumnRef{.id = {.relation = relation.id, .index = index}}, column.type, {}, column.collation};
}

Expr make_constant(const Type* type, std::optional<std::string> value) {
  return {Constant{.value = std::move(value)}, type};
}

Expr make_integer(Symbols& symbols, std::int64_t value) {
  const bool small = std::in_range<std::int32_t>(value);
  return make_constant(symbols.type(small ? type_oid::kInt4 : type_oid::kInt8), std::to_string(value));
}

Expr make_bigint(Symbols& symbols, std::int64_t value) {
  Expr literal = make_integer(symbols, value);
  if (literal.type->oid == type_oid::kInt8) {
    return literal;
  }
  const Cast widen{.method = Cast::Method::Function, .function = symbols.builtin_function("int8(integer)")};
  return {widen, symbols.type(type_oid::kInt8), alone(std::move(literal))};
}

Expr make_test(Symbols& symbols, Test test, Expr operand) {
  return {test, symbols.type(type_oid::kBool), alone(std::move(operand))};
}

Expr make_not(Expr operand) {
  const Type* boolean = operand.type;
  return {Logic::Not, boolean, alone(std::move(operand))};
}

Expr make_logic(Logic connective, std::vector<Expr> operands) {
  if (operands.size() == 1) {
    return std::move(operands.front());
  }
  Expr result(connective, operands.front().type);
  for (Expr& operand : operands) {
    append_flat(result.args, connective, std::move(operand));
  }
  return result;
}

void add_conjunct(std::vector<Expr>& conjuncts, Expr condition) {
  append_flat(conjuncts, Logic::And, std::move(condition));
}

std::string claim_name(const std::string& wish, std::set<std::string>& taken) {
  // The server cuts names at 63 bytes, which must not cost the number, nor half a character.
  constexpr std::size_t kMaxStemBytes = 56;
  std::size_t stem = std::min(wish.size(), kMaxStemBytes);
  while (stem < wish.size() && (static_cast<unsigned char>(wish[stem]) & 0xC0U) == 0x80U) {
    --stem;
  }
  std::string name = wish;
  for (int number = 1; !taken.insert(name).second; ++number) {
    name = wish.substr(0, stem) + "_" + std::to_string(number);
  }
  return name;
}

IdSource::IdSource(const Query& statement) {
  const auto note = [this](RelationId id) { next_ = std::max(next_, static_cast<std::uint32_t>(id) + 1); };
  for (const Query* block : all_blocks(statement)) {
    for (const Cte& cte : block->ctes) {
      note(cte.id);
    }
    for (const Relation* relation : relations_of(*block)) {
      note(relation->id);
    }
  }
}

void renumber(Query& query, IdSource& ids) {
  std::map<RelationId, RelationId> fresh;
  const auto redeclare = [&](RelationId& id) { id = fresh[id] = ids.next(); };
  const auto follow = [&](RelationId& id) {
    if (const auto found = fresh.find(id); found != fresh.end()) {
      id = found->second;
    }
  };
  // Parents come first, so a CTE has its new id before any scan of it is met.
  for (Query* block : all_blocks(query)) {
    for (Cte& cte : block->ctes) {
      redeclare(cte.id);
    }
    for (Relation* relation : relations_of(*block)) {
      redeclare(relation->id);
      if (auto* scan = relation->as<CteScan>()) {
        follow(scan->cte);
      }
    }
  }
  for_each_expr(query, [&](Expr& expr) {
    if (auto* column = expr.as<ColumnRef>()) {
      follow(column->id.relation);
    }
  });
}

Relation make_derived_table(Query query, std::string alias, RelationId id) {
  Relation relation{.id = id, .alias = std::move(alias)};
  for (const Output& output : query.outputs) {
    relation.columns.push_back({.name = output.name, .type = output.expr.type, .collation = output.expr.collation});
  }
  relation.source = DerivedTable{Box(std::move(query))};
  return relation;
}

}  // namespace pgwhet::sql
