#include "verify/errors/expansion.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "db/catalog.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"
#include "sql/views.hpp"

namespace pgwhet::verify::errors {

using namespace sql;

namespace {

constexpr std::size_t kMostScopes = 1000;

Barrier barrier_of(const Query& block) {
  if (block.limit || block.offset) {
    return Barrier::Limit;
  }
  if (!block.windows.empty() || !block.distinct_on.empty() || !block.grouping_sets.empty() ||
      has_set_returning_output(block)) {
    return Barrier::Partial;
  }
  return block.distinct || !block.order_by.empty() || is_aggregated(block) ? Barrier::Open : Barrier::None;
}

std::string describe(const std::vector<GroupingSet>& sets) {
  std::string text;
  for (const GroupingSet& set : sets) {
    text += fmt::format("({} {} {})", static_cast<int>(set.kind), set.keys, describe(set.members));
  }
  return text;
}

std::string source_name(const Relation& relation) {
  std::string name = fmt::format("source {} of", relation.source.index());
  if (const auto* scan = relation.as<TableScan>()) {
    return fmt::format("{} {} {} {}", name, db::quote_name(scan->table->name), scan->only,
                       scan->sample ? scan->sample->method : "");
  }
  if (const auto* operation = relation.as<SetOperation>()) {
    name += fmt::format(" {} {}", static_cast<int>(operation->kind), operation->all);
  }
  for (const Column& column : relation.columns) {
    name += " " + column.type->sql;
  }
  return name;
}

// `a = b` is `b = a`, and `a > b` is `b < a`. Null for anything else.
Term comparison_term(TermPool& pool, const Expr& expr, Terms args) {
  const auto* operation = expr.as<Operation>();
  if (operation == nullptr || operation->form != Operation::Form::Plain || !operation->op->is_builtin() ||
      operation->op->comparison == Comparison::None) {
    return nullptr;
  }
  std::string name = operation->op->name;
  if (name.starts_with('>')) {
    name.front() = '<';
    std::ranges::reverse(args);
  }
  const std::string label = fmt::format("{} under {}", name, expr.input_collation ? expr.input_collation->oid : 0);
  return name == "=" || name == "<>" ? pool.make_set(label, std::move(args)) : pool.make(label, std::move(args));
}

bool belongs_to_outer_block(const Expr& expr) {
  return (expr.is<Aggregate>() && expr.as<Aggregate>()->levels_up > 0) ||
         (expr.is<Grouping>() && expr.as<Grouping>()->levels_up > 0);
}

}  // namespace

Scope& owner_of(Scope& scope, RelationId id) {
  for (Scope* each = &scope; each != nullptr; each = each->outer) {
    if (each->sources.contains(id)) {
      return *each;
    }
  }
  throw GaveUp("a column's table is out of sight");
}

std::vector<const Expr*> arguments_of(const Relation& relation) {
  std::vector<const Expr*> found;
  const auto add = [&](const Expr& expr) { found.push_back(&expr); };
  if (const auto* table = relation.as<TableScan>(); table != nullptr && table->sample) {
    std::ranges::for_each(table->sample->args, add);
    if (table->sample->seed) {
      add(*table->sample->seed);
    }
  } else if (const auto* functions = relation.as<FunctionScan>()) {
    std::ranges::for_each(functions->items, add, &FunctionScan::Item::call);
  } else if (const auto* opaque = relation.as<OpaqueScan>()) {
    add(opaque->syntax);
  } else if (const auto* values = relation.as<Values>()) {
    for (const std::vector<Expr>& row : values->rows) {
      std::ranges::for_each(row, add);
    }
  }
  return found;
}

std::string label_of(const Expr& node) {
  Expr bare(node.node, node.type, {}, node.collation);
  bare.input_collation = node.input_collation;
  for_each_child(bare, [](Expr& child) { child = make_constant(child.type, std::nullopt); });
  if (auto* call = bare.as<WindowCall>()) {
    call->window = 0;
  }
  return canonical_form(bare);
}

Scope& Expansion::statement(const Query& tree) { return open({.block = &tree, .facts = &facts_.emplace_back(tree)}); }

Scope& Expansion::subquery(const Expr& expr, Scope& outer) {
  Scope*& known = subqueries_[{&expr, &outer}];
  if (known == nullptr) {
    known =
        &open({.block = &*expr.as<Subquery>()->query, .facts = outer.facts, .outer = &outer, .barrier = Barrier::Open});
  }
  return *known;
}

Scope& Expansion::open(Scope start) {
  if (scopes_.size() >= kMostScopes) {
    throw GaveUp("the statements have too many blocks");
  }
  Scope& scope = scopes_.emplace_back(std::move(start));
  scope.barrier = std::max({scope.barrier, barrier_of(*scope.block), scope.nullable ? Barrier::Open : Barrier::None});
  scope.self = pool_->new_scan("block");
  for (const FromItem& item : scope.block->from) {
    append(scope.rows, add_item(scope, item, false));
  }
  append(scope.rows, add_conditions(scope, scope.block->where));
  add_groups(scope);
  scope.filtered = scope.groups;
  append(scope.filtered, add_conditions(scope, scope.block->having));
  add_cut(scope);
  return scope;
}

Terms Expansion::add_conditions(Scope& scope, const std::vector<Expr>& conditions) {
  Terms terms;
  for (const Expr& condition : conditions) {
    scope.conditions.push_back(&condition);
    append(terms, conjuncts(condition, {&scope}));
  }
  return terms;
}

// Gives what holds of each of the item's rows.
Terms Expansion::add_item(Scope& scope, const FromItem& item, bool nullable) {
  const Join* join = item.join();
  if (join == nullptr) {
    Source& source = scope.sources[item.relation()->id];
    source = {.relation = item.relation(), .side = nullable ? pool_->new_scan("nullable side") : nullptr};
    Terms holding = add_relation(scope, source);
    if (nullable) {
      holding.push_back(source.side);
    }
    return holding;
  }
  const bool keeps_left = join->kind == Join::Kind::Left || join->kind == Join::Kind::Full;
  const bool keeps_right = join->kind == Join::Kind::Right || join->kind == Join::Kind::Full;
  const Terms left = add_item(scope, *join->left, nullable || keeps_right);
  const Terms right = add_item(scope, *join->right, nullable || keeps_left);
  Terms holding = add_conditions(scope, join->on);
  if (keeps_left || keeps_right) {
    Terms parts{pool_->make_set("on", holding)};
    holding.clear();
    for (const auto& [side, is_nullable] : {std::pair(&left, keeps_right), std::pair(&right, keeps_left)}) {
      if (is_nullable) {
        parts.push_back(pool_->make_set("side", *side));
      }
    }
    holding.push_back(pool_->make("outer join", std::move(parts)));
  }
  Term outer_join = holding.empty() ? nullptr : holding.front();
  const auto add_side = [&](const FromItem& side, const Terms& its_own, bool is_nullable) {
    if (!is_nullable) {
      append(holding, its_own);
      return;
    }
    for (const Relation* relation : relations_of(side)) {
      scope.sources.at(relation->id).outer_joins.push_back(outer_join);
    }
  };
  add_side(*join->left, left, keeps_right);
  add_side(*join->right, right, keeps_left);
  return holding;
}

Terms Expansion::add_relation(Scope& scope, Source& source) {
  if (Scope* query = open_query(scope, source)) {
    source.blocks = {query};
    return query->result;
  }
  Terms parts{pool_->new_scan(source_name(*source.relation))};
  for (const Expr* argument : arguments_of(*source.relation)) {
    parts.push_back(term(*argument, {&scope}));
  }
  if (const auto* operation = source.relation->as<SetOperation>()) {
    const Barrier barrier = operation->kind == SetOperation::Kind::Union ? Barrier::Open : Barrier::Partial;
    for (const Query& branch : operation->branches) {
      source.blocks.push_back(
          &open({.block = &branch, .facts = scope.facts, .outer = &scope, .consumer = &scope, .barrier = barrier}));
      parts.push_back(signature(*source.blocks.back()));
    }
  }
  source.row = pool_->make("row", std::move(parts));
  return {source.row};
}

// Null unless the source is one query.
Scope* Expansion::open_query(Scope& scope, const Source& source) {
  Scope start{.facts = scope.facts, .outer = &scope, .consumer = &scope, .nullable = source.side != nullptr};
  if (const auto* scan = source.relation->as<CteScan>()) {
    return open_cte(std::move(start), scan->cte);
  }
  if (const auto* derived = source.relation->as<DerivedTable>()) {
    start.block = &*derived->query;
  } else if (is_view(*source.relation)) {
    const db::Table* table = source.relation->as<TableScan>()->table;
    const auto [view, is_new] = views_.try_emplace(table);
    if (is_new) {
      view->second = sql::open_view(*binder_, *table);
    }
    if (!view->second) {
      throw GaveUp(fmt::format("it cannot look into the view {}", table->name.name));
    }
    start.block = &*view->second;
    start.facts = &facts_.emplace_back(*start.block);
    start.outer = nullptr;
    start.barrier = Barrier::Partial;
  }
  return start.block == nullptr ? nullptr : &open(std::move(start));
}

// Null for a recursive CTE's scan of itself.
Scope* Expansion::open_cte(Scope start, RelationId id) {
  for (; start.outer != nullptr; start.outer = start.outer->outer) {
    const std::vector<Cte>& ctes = start.outer->block->ctes;
    const auto cte = std::ranges::find(ctes, id, &Cte::id);
    if (cte == ctes.end()) {
      continue;
    }
    if (cte->search_and_cycle) {
      throw GaveUp("a CTE has SEARCH or CYCLE");
    }
    if (std::ranges::find(open_ctes_, &*cte) != open_ctes_.end()) {
      return nullptr;
    }
    if (cte->recursive || cte->materialization == Cte::Materialization::Always ||
        (cte->materialization == Cte::Materialization::Default && start.facts->scans_of(*cte) > 1)) {
      start.barrier = Barrier::Materialized;
    }
    start.block = &*cte->query;
    start.recursive = cte->recursive;
    open_ctes_.push_back(&*cte);
    Scope& scope = open(std::move(start));
    open_ctes_.pop_back();
    return &scope;
  }
  throw GaveUp("a CTE is out of sight");
}

void Expansion::add_groups(Scope& scope) {
  const Query& block = *scope.block;
  if (!is_aggregated(block)) {
    scope.groups = scope.rows;
    return;
  }
  Terms keys;
  for (const GroupKey& key : block.group_by) {
    keys.push_back(term(key.expr, {&scope}));
  }
  // Without plain keys there is a group even where there are no rows.
  const bool is_plain = !keys.empty() && block.grouping_sets.empty();
  Term grouping = is_plain ? pool_->make_set("keys", keys) : pool_->make("keys" + describe(block.grouping_sets), keys);
  scope.groups = is_plain ? scope.rows : Terms();
  scope.groups.push_back(pool_->make(fmt::format("group {}", block.distinct_grouping_sets),
                                     {pool_->make_set("rows", scope.rows), grouping}));
}

void Expansion::add_cut(Scope& scope) {
  const Query& block = *scope.block;
  const bool picks_rows = block.limit || block.offset || !block.distinct_on.empty();
  const bool outputs_count = block.distinct || has_set_returning_output(block);
  scope.result = scope.filtered;
  if (!picks_rows && !outputs_count) {
    return;
  }
  Terms parts{pool_->make_set("rows", scope.filtered),
              pool_->make_set("outputs", outputs_count ? outputs(scope) : Terms()), optional(block.limit, scope),
              optional(block.offset, scope)};
  for (const Expr& key : block.distinct_on) {
    parts.push_back(term(key, {&scope}));
  }
  for (const SortKey& key : block.order_by) {
    parts.push_back(sort_key(key, scope));
  }
  scope.result.push_back(pool_->make(fmt::format("cut {} {}", block.distinct, block.with_ties), std::move(parts)));
}

Term Expansion::signature(Scope& scope) {
  return pool_->make("block", {pool_->make_set("rows", scope.result), pool_->make("outputs", outputs(scope))});
}

Terms Expansion::outputs(Scope& scope) {
  Terms terms;
  for (const Output& output : scope.block->outputs) {
    terms.push_back(term(output.expr, {&scope}));
  }
  return terms;
}

Terms Expansion::conjuncts(const Expr& condition, const Place& place) {
  Term whole = term(condition, place);
  return condition.is(Logic::And) ? whole->args : Terms{whole};
}

Term Expansion::term(const Expr& expr, const Place& place) {
  Term& known = terms_[{&expr, place.scope}];
  if (known == nullptr) {
    known = compute(expr, place);
  }
  return known;
}

Term Expansion::compute(const Expr& expr, const Place& place) {
  Scope& scope = *place.scope;
  if (const auto* reference = expr.as<ColumnRef>()) {
    return column(owner_of(scope, reference->id.relation), reference->id);
  }
  if (expr.is<CaseOperand>() && place.case_operand != nullptr) {
    return place.case_operand;
  }
  if (const auto* output = expr.as<SubqueryOutput>(); output != nullptr && place.subquery != nullptr) {
    return term(place.subquery->block->outputs.at(output->index).expr, {place.subquery});
  }
  if (belongs_to_outer_block(expr)) {
    throw GaveUp("an aggregate belongs to an enclosing block");
  }
  Place inner = place;
  if (const auto* choice = expr.as<Case>(); choice != nullptr && choice->has_operand) {
    inner.case_operand = term(expr.args.front(), place);
  } else if (expr.is<Subquery>()) {
    inner.subquery = &subquery(expr, scope);
  }
  Terms args;
  for_each_child(expr, [&](const Expr& child) { args.push_back(term(child, inner)); });
  if (const auto* nested = expr.as<Subquery>()) {
    args.push_back(signature(*inner.subquery));
    return pool_->make(fmt::format("subquery {}", static_cast<int>(nested->kind)), std::move(args));
  }
  if (Term comparison = comparison_term(*pool_, expr, args)) {
    return comparison;
  }
  if (expr.is<Aggregate>() || expr.is<Grouping>()) {
    args.push_back(pool_->make_set("rows", scope.groups));
  } else if (const auto* call = expr.as<WindowCall>()) {
    args.push_back(window(scope.block->windows.at(call->window), scope));
  } else if (const Function* function = function_of(expr); function != nullptr && function->returns_set) {
    args.push_back(scope.self);
  }
  return expr.is<Logic>() ? pool_->make_set(label_of(expr), std::move(args))
                          : pool_->make(label_of(expr), std::move(args));
}

Term Expansion::column(Scope& scope, ColumnId id) {
  const Source& source = scope.sources.at(id.relation);
  Term value = nullptr;
  if (source.row != nullptr) {
    value = pool_->make(fmt::format("column {}", id.index), {source.row});
  } else if (source.blocks.empty()) {
    throw GaveUp("a FROM item reads itself");
  } else if (Scope& query = *source.blocks.front(); id.index < 0) {
    value = pool_->make("whole row", outputs(query));
  } else {
    value = term(query.block->outputs.at(id.index).expr, {&query});
  }
  if (source.side != nullptr) {
    value = pool_->make("or null", {source.side, value});
  }
  return scope.block->grouping_sets.empty() ? value : pool_->make("or null", {scope.self, value});
}

Term Expansion::sort_key(const SortKey& key, Scope& scope) {
  return pool_->make(fmt::format("sort {} {}", key.op ? key.op->oid : 0, key.nulls_first), {term(*key.expr, {&scope})});
}

Term Expansion::optional(const std::optional<Expr>& expr, Scope& scope) {
  return expr ? term(*expr, {&scope}) : pool_->make("none");
}

Term Expansion::window(const Window& definition, Scope& scope) {
  const Frame frame = definition.frame.value_or(Frame{});
  Terms parts{pool_->make_set("rows", scope.filtered)};
  for (const Expr& key : definition.partition_by) {
    parts.push_back(term(key, {&scope}));
  }
  for (const SortKey& key : definition.order_by) {
    parts.push_back(sort_key(key, scope));
  }
  if (definition.frame) {
    parts.push_back(optional(definition.frame->start_offset, scope));
    parts.push_back(optional(definition.frame->end_offset, scope));
  }
  return pool_->make(fmt::format("window {} {} {} {}", static_cast<int>(frame.unit), static_cast<int>(frame.start),
                                 static_cast<int>(frame.end), static_cast<int>(frame.exclusion)),
                     std::move(parts));
}

}  // namespace pgwhet::verify::errors
