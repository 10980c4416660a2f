// Follows the executor: a value is computed where it is asked for, unless a barrier makes its own block compute it.

#include "verify/errors/hazards.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "sql/facts/expressions.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/walk.hpp"
#include "verify/errors/divisors.hpp"

namespace pgwhet::verify::errors {

using namespace sql;

namespace {

// A LIMIT or OFFSET fails if it is negative.
bool may_be_negative(const std::optional<Expr>& count) {
  const auto* constant = count ? without_implicit_casts(*count).as<Constant>() : nullptr;
  return count && (constant == nullptr || constant->value.value_or("").starts_with('-'));
}

bool may_be_zero(const Expr& count) {
  const auto* constant = without_implicit_casts(count).as<Constant>();
  return constant == nullptr || constant->value == "0";
}

struct Context {
  Reach reach;
  bool is_condition = false;  // Then the planner may move it into the blocks that it reads.
  Divisors divisors;
};

class Lister {
 public:
  Lister(TermPool& pool, Expansion& expansion) : pool_(&pool), expansion_(&expansion) {}

  std::vector<Hazard> list(const Query& statement) && {
    Scope& top = expansion_->statement(statement);
    visit_block(top, {});
    visit_outputs(top);
    return std::move(hazards_);
  }

 private:
  // All that a block computes whether or not its columns are read. `base` is what it takes for it to run at all.
  void visit_block(Scope& scope, Reach base) {
    const Query& block = *scope.block;
    for (const std::optional<Expr>* count : {&block.limit, &block.offset}) {
      if (may_be_negative(*count)) {
        hazards_.push_back({&**count, pool_->make("row count", {expansion_->term(**count, {&scope})}), base});
        visit(**count, {&scope}, {base});
      }
    }
    if (block.limit && may_be_zero(*block.limit)) {
      base.possible.push_back(limit_of(scope));
    }
    if (scope.recursive) {
      base.possible.push_back(expansion_->signature(scope));
    }
    bases_[&scope] = std::move(base);
    for (const Relation* relation : relations_of(block)) {
      visit_source(scope, scope.sources.at(relation->id));
    }
    for (const Expr* condition : scope.conditions) {
      visit_condition(*condition, scope, false);
    }
    const Context on_rows = value_context(scope, scope.rows);
    const Context on_groups = value_context(scope, scope.filtered);
    for (const GroupKey& key : block.group_by) {
      visit(key.expr, {&scope}, on_rows);
    }
    visit_keys(block.distinct_on, block.order_by, scope, on_groups);
    if (block.distinct || scope.barrier == Barrier::Materialized || has_set_returning_output(block)) {
      visit_outputs(scope);
    }
  }

  void visit_source(Scope& scope, const Source& source) {
    Reach base = bases_.at(&scope);
    if (source.relation->lateral) {
      append(base.possible, scope.rows);
    }
    if (source.side != nullptr) {
      base.possible.push_back(pool_->make("the join is not removed"));
    }
    const auto* operation = source.relation->as<SetOperation>();
    for (Scope* block : source.blocks) {
      visit_block(*block, base);
      if (operation != nullptr && (!operation->all || operation->kind != SetOperation::Kind::Union)) {
        visit_outputs(*block);
      }
    }
    for (const Expr* argument : arguments_of(*source.relation)) {
      visit_condition(*argument, scope, true);
    }
  }

  void visit_outputs(Scope& scope, const Terms& possible = {}) {
    Context context = value_context(scope, scope.filtered);
    append(context.reach.possible, possible);
    for (const Output& output : scope.block->outputs) {
      visit(output.expr, {&scope}, context);
    }
  }

  void visit_keys(const std::vector<Expr>& keys, const std::vector<SortKey>& order, Scope& scope,
                  const Context& context) {
    for (const Expr& key : keys) {
      visit(key, {&scope}, context);
    }
    for (const SortKey& key : order) {
      visit(*key.expr, {&scope}, context);
    }
  }

  // The planner tests a table's own conditions in any order, but as a rule before those that join it.
  void visit_condition(const Expr& condition, Scope& scope, bool is_join) {
    const std::vector<std::size_t>& scans = expansion_->term(condition, {&scope})->scans;
    Context context{.reach = bases_.at(&scope), .is_condition = true};
    for (const Scope* each = &scope; each != nullptr; each = each->is_fence() ? nullptr : each->consumer) {
      for (Term other : each->rows) {
        const bool is_row = other->args.size() == 1 && other->args.front()->args.empty();
        if (other->scans.size() == 1 && std::ranges::includes(scans, other->scans) &&
            (is_row || is_join || scans.size() > 1)) {
          context.reach.possible.push_back(other);
        }
      }
    }
    const std::size_t first = hazards_.size();
    const Reach implied = visit(condition, {&scope}, context);
    // What holds one operand back holds the whole condition back.
    for (std::size_t i = first; i < hazards_.size(); ++i) {
      append(hazards_[i].reach.possible, implied.certain);
      append(hazards_[i].reach.possible, implied.possible);
    }
  }

  // For a value that the block computes once `certain` holds. Later conditions may have been moved in before it.
  Context value_context(Scope& scope, const Terms& certain) {
    Context context{.reach = bases_.at(&scope)};
    Reach& reach = context.reach;
    append(reach.certain, certain);
    const auto add_new = [&](const Terms& later, const Terms& earlier) {
      std::ranges::copy_if(later, std::back_inserter(reach.possible), [&](Term term) { return !has(earlier, term); });
    };
    if (scope.block->limit) {
      reach.possible.push_back(limit_of(scope));
    }
    for (const Scope* each = &scope;; each = each->consumer) {
      add_new(each->filtered, each->groups);
      if (each->is_fence() || each->consumer == nullptr) {
        return context;
      }
      add_new(each->consumer->rows, each->result);
      reach.route += each->barrier == Barrier::Partial ? "partial " : "";
    }
  }

  Term limit_of(Scope& scope) { return pool_->make("limit", {expansion_->term(*scope.block->limit, {&scope})}); }

  // Lists an expression's hazards, and gives what must have happened for its operands to exist.
  Reach visit(const Expr& expr, const Place& place, const Context& context) {
    pool_->spend();
    Term term = expansion_->term(expr, place);
    Reach implied = visit_operands(expr, place, context);
    if (can_fail(expr, place, context)) {
      // A guard around an aggregate does not keep it from being computed.
      const bool is_eager = expr.is<Aggregate>() || expr.is<WindowCall>();
      hazards_.push_back({&expr, term, is_eager ? value_context(*place.scope, {}).reach : context.reach});
      hazards_.back().reach.add(implied);
    }
    return implied;
  }

  bool can_fail(const Expr& expr, const Place& place, const Context& context) {
    if (const auto* column = expr.as<ColumnRef>()) {
      const Scope& owner = owner_of(*place.scope, column->id.relation);
      const Source& source = owner.sources.at(column->id.relation);
      return source.blocks.empty() && source.relation->as<TableScan>() != nullptr && owner.facts->may_fail(expr);
    }
    if (!is_fallible(expr)) {
      return false;
    }
    if (const auto* subquery = expr.as<Subquery>()) {
      // An array of arrays fails if their dimensions differ.
      return subquery->kind == Subquery::Kind::Array
                 ? subquery->query->outputs.front().expr.type->base->element != nullptr
                 : !place.scope->facts->is_key(*subquery->query, {});
    }
    return !context.divisors.make_safe(*expansion_, expr, place);
  }

  Reach visit_operands(const Expr& expr, const Place& place, const Context& context) {
    if (const auto* column = expr.as<ColumnRef>()) {
      return visit_column(owner_of(*place.scope, column->id.relation).sources.at(column->id.relation), column->id.index,
                          context);
    }
    if (const auto* output = expr.as<SubqueryOutput>(); output != nullptr && place.subquery != nullptr) {
      Reach implied = visit_output(*place.subquery, output->index, {.reach = context.reach, .is_condition = true});
      append(implied.possible, place.subquery->result);
      return implied;
    }
    if (expr.is<Aggregate>() || expr.is<WindowCall>()) {
      return visit_aggregate(expr, *place.scope);
    }
    if (expr.is<Subquery>()) {
      return visit_subquery(expr, place, context);
    }
    if (expr.is<Case>()) {
      return visit_case(expr, place, context);
    }
    Reach implied;
    if (!expr.is(Choice::Coalesce) && !expr.is<Logic>()) {
      for (const Expr& arg : expr.args) {
        implied.add(visit(arg, place, context));
      }
      return implied;
    }
    // Both stop at the first operand that settles them, though only COALESCE promises to.
    Context later = context;
    for (const Expr& arg : expr.args) {
      implied.add(visit(arg, place, later));
      (expr.is<Logic>() ? later.reach.possible : later.reach.certain)
          .push_back(pool_->make("goes on: " + label_of(expr), {expansion_->term(arg, place)}));
    }
    return implied;
  }

  Reach visit_case(const Expr& expr, Place place, Context context) {
    Reach implied;
    std::size_t next = 0;
    if (expr.as<Case>()->has_operand) {
      implied = visit(expr.args.front(), place, context);
      place.case_operand = expansion_->term(expr.args.at(next++), place);
    }
    for (; next + 1 < expr.args.size(); next += 2) {
      const Expr& condition = expr.args[next];
      implied.add(visit(condition, place, context));
      implied.add(visit(expr.args[next + 1], place, guarded(context, condition, place)));
      context.reach.certain.push_back(pool_->make("not true", {expansion_->term(condition, place)}));
      context.divisors.learn(*expansion_, condition, false, place);
    }
    if (next < expr.args.size()) {
      implied.add(visit(expr.args[next], place, context));
    }
    return implied;
  }

  Context guarded(Context context, const Expr& condition, const Place& place) {
    append(context.reach.certain, expansion_->conjuncts(condition, place));
    context.divisors.learn(*expansion_, condition, true, place);
    return context;
  }

  Reach visit_aggregate(const Expr& expr, Scope& scope) {
    const auto* call = expr.as<WindowCall>();
    const Context input = value_context(scope, call == nullptr ? scope.rows : scope.filtered);
    const Box<Expr>& filter = call == nullptr ? expr.as<Aggregate>()->filter : call->filter;
    const Context passed = filter ? guarded(input, *filter, {&scope}) : input;
    for_each_child(expr,
                   [&](const Expr& child) { visit(child, {&scope}, filter && &child == &*filter ? input : passed); });
    if (call == nullptr) {
      return {.certain = scope.groups};
    }
    const Window& window = scope.block->windows.at(call->window);
    visit_keys(window.partition_by, window.order_by, scope, input);
    if (window.frame && (may_be_negative(window.frame->start_offset) || may_be_negative(window.frame->end_offset))) {
      hazards_.push_back({&expr, expansion_->term(expr, {&scope}), input.reach});
    }
    return {.certain = scope.filtered};
  }

  Reach visit_subquery(const Expr& expr, Place place, const Context& context) {
    Scope& inner = expansion_->subquery(expr, *place.scope);
    visit_block(inner, context.reach);
    if (expr.as<Subquery>()->kind == Subquery::Kind::Exists) {
      visit_outputs(inner, {pool_->make("EXISTS keeps its outputs")});
    } else if (expr.args.empty()) {
      visit_outputs(inner);
    }
    place.subquery = &inner;
    return expr.args.empty() ? Reach() : visit(expr.args.front(), place, context);
  }

  Reach visit_column(const Source& source, int index, const Context& use) {
    Reach implied;
    bool after_every_branch = true;
    for (Scope* block : source.blocks) {
      Reach own;
      for (int output = 0; std::cmp_less(output, block->block->outputs.size()); ++output) {
        if (output == index || index < 0) {
          own.add(visit_output(*block, output, use));
        }
      }
      after_every_branch =
          after_every_branch && std::ranges::all_of(block->result, [&](Term term) { return has(own.certain, term); });
      implied = std::move(own);
    }
    if (const auto* operation = source.relation->as<SetOperation>()) {
      const bool is_certain = after_every_branch && operation->kind == SetOperation::Kind::Union;
      implied = is_certain ? Reach{.certain = {source.row}} : Reach{.possible = {source.row}};
    }
    append(implied.possible, source.outer_joins);
    return implied;
  }

  Reach visit_output(Scope& scope, int index, const Context& use) {
    const Expr& expr = scope.block->outputs.at(index).expr;
    if (scope.barrier == Barrier::None) {
      return visit(expr, {&scope}, use);
    }
    if (scope.barrier == Barrier::Limit) {
      visit(expr, {&scope}, value_context(scope, scope.filtered));
    }
    if (scope.is_fence()) {
      return {.certain = scope.result};
    }
    Context early = value_context(scope, use.is_condition ? Terms() : scope.filtered);
    early.is_condition = use.is_condition;
    append(early.reach.possible, scope.filtered);
    append(early.reach.possible, use.reach.certain);
    append(early.reach.possible, use.reach.possible);
    Reach implied = visit(expr, {&scope}, early);
    if (scope.barrier == Barrier::Partial) {
      append(implied.possible, scope.result);
      implied.possible.push_back(pool_->make("a barrier holds it back"));
    }
    return implied;
  }

  TermPool* pool_;
  Expansion* expansion_;
  std::map<const Scope*, Reach> bases_;
  std::vector<Hazard> hazards_;
};

}  // namespace

void Reach::add(const Reach& more) {
  append(certain, more.certain);
  append(possible, more.possible);
  certain = as_set(std::move(certain));
  possible = as_set(std::move(possible));
}

std::vector<Hazard> list_hazards(TermPool& pool, Expansion& expansion, const Query& statement) {
  return Lister(pool, expansion).list(statement);
}

bool may_have_hazards(const Query& statement) {
  const Facts facts(statement);
  bool found = false;
  for (const Query* block : all_blocks(statement)) {
    const auto has_offset = [](const Window& window) {
      return window.frame && (window.frame->start_offset || window.frame->end_offset);
    };
    found = found || may_be_negative(block->limit) || may_be_negative(block->offset) ||
            std::ranges::any_of(block->windows, has_offset) ||
            std::ranges::any_of(relations_of(*block), [](const Relation* relation) { return is_view(*relation); });
    for_each_clause(*block, [&](const Expr& clause) { found = found || facts.may_fail(clause); });
  }
  return found;
}

bool covers(TermPool& pool, const Hazard& known, const Hazard& hazard) {
  Pairing pairing(pool);
  if (!pairing.match(known.term, hazard.term)) {
    return false;
  }
  // The planner that may apply a condition early in one statement may do so in the other, across the same barriers.
  Terms as_likely = hazard.reach.certain;
  if (known.reach.route == hazard.reach.route) {
    append(as_likely, hazard.reach.possible);
  }
  as_likely = as_set(std::move(as_likely));
  Terms needed = known.reach.certain;
  append(needed, known.reach.possible);
  return std::ranges::all_of(as_set(std::move(needed)), [&](Term term) {
    return pairing.match_any(term, has(known.reach.certain, term) ? hazard.reach.certain : as_likely);
  });
}

}  // namespace pgwhet::verify::errors
