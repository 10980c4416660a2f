// SELECT p.id, count(DISTINCT a.id), max(b.x) FROM p LEFT JOIN a ON a.k = p.id LEFT JOIN b ON b.k = p.id GROUP BY p.id
//   =>  SELECT p.id, coalesce(ga.n, 0), gb.x
//       FROM p LEFT JOIN (SELECT k, count(*) AS n FROM a GROUP BY k) ga ON ga.k = p.id LEFT JOIN (...) gb ON ...
//
// The joins pair each row of a with each row of b. FanOutAggregatesToSubqueries is the same rewrite with a correlated
// subquery for each aggregate, which suits few parents.
//
// GROUP BY fixes one row of each parent. The other tables fall into branches with no condition between them, and each
// aggregate reads one branch and ignores duplicates. A plain `count(a.id)` does not: it counts each a once for each b.
//
// With any other GROUP BY, or none, the grouping stays and combines the results for each parent. Counts add up only if
// a counted value belongs to one parent: two parents of a group could both have the same `a.colour`.
//
// NULLs: a parent with no row in a LEFT JOINed branch had one row of NULLs, and now has none. So each aggregate must
// skip that row, but for array_agg, whose {NULL} is put back. An inner join still has to find a row.
//
// Errors: aggregates are computed for parents that other conditions reject, so they must be unable to fail, as must
// the conditions on their results where the grouping goes.

#include <algorithm>
#include <utility>

#include "rewrite/aggregation/branch.hpp"
#include "rewrite/aggregation/grouping.hpp"
#include "rewrite/aggregation/rules.hpp"
#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace aggregation;

namespace {

struct Child {
  Branch branch;
  bool optional = false;
  std::vector<const Expr*> calls;
};

class FanOut {
 public:
  // With `regroups`, the block keeps its grouping.
  FanOut(Subject& subject, Query& block, const JoinGraph& graph, bool regroups)
      : subject_(&subject), block_(&block), graph_(&graph), regroups_(regroups) {
    for_each_plain_part(block, [this](const Expr& part) { shown_ |= graph_->read_by(part); });
  }

  std::optional<Match> match(bool correlated) {
    if (!(regroups_ ? choose_parents() : find_parents()) || !find_children()) {
      return std::nullopt;
    }
    joins_ = graph_->copy(parents_);
    for (const Child& child : children_) {
      if (child.calls.empty()) {
        add_exists(child);
      } else if (!(correlated ? add_subqueries(child) : add_groups(child))) {
        return std::nullopt;
      }
    }
    Query result = upper_clauses(*block_);
    for_each_clause(result, [this](Expr& clause) { replace_calls(clause); });
    graph_->install(std::move(joins_), result);
    if (!regroups_) {
      ungroup(result);
    }
    return replacing(*block_, std::move(result),
                     "Joins multiplied the rows of each parent before they were aggregated; each child is now "
                     "aggregated by itself.",
                     std::move(constraints_));
  }

 private:
  bool find_parents() {
    const std::vector<const Expr*> keys = group_keys(*block_);
    for (const Members member : each_of(graph_->all())) {
      parents_ |= rely_on(graph_->fixes_rows(keys, member), constraints_) ? member : 0;
    }
    return !is_subset(parents_, graph_->optional()) && graph_->with_prerequisites(shown_ | parents_) == parents_ &&
           may_ungroup(*block_, *subject_);
  }

  // Any that hold what is shown would be right. The best leave the most children, and there must be two.
  bool choose_parents() {
    std::size_t most = 1;
    for (const Members root : each_of(graph_->all() & ~graph_->optional())) {
      const Members parents =
          graph_->with_prerequisites(graph_->with_lookups(graph_->with_prerequisites(shown_ | root)));
      if (const std::size_t children = graph_->components(graph_->all() & ~parents).size(); children > most) {
        most = children;
        parents_ = parents;
      }
    }
    return parents_ != 0 && !has_set_returning_output(*block_);
  }

  bool find_children() {
    for (const Members members : graph_->components(graph_->all() & ~parents_)) {
      Child child{.branch = Branch(*graph_, members)};
      child.optional = !child.branch.is_required();
      if ((child.optional && !require_head(child.branch)) ||
          !rely_on(child.branch.is_repeatable(subject_->facts), constraints_)) {
        return false;
      }
      children_.push_back(std::move(child));
    }
    const std::vector<const Expr*> calls = aggregates_of(*block_);
    const auto is_distinct = [](const Expr* call) { return call->as<Aggregate>()->distinct; };
    return (children_.size() > 1 || std::ranges::any_of(calls, is_distinct)) &&
           std::ranges::all_of(calls, [this](const Expr* call) { return assign(*call); }) &&
           std::ranges::any_of(children_, [](const Child& child) { return !child.calls.empty(); });
  }

  // The first LEFT JOIN becomes the subquery's FROM. Where it finds nothing, the later ones must find nothing too.
  bool require_head(Branch& branch) const {
    const Members head = each_of(branch.members()).front();
    const auto follows = [&](Members member) {
      const ExprTest is_null = graph_->is_column_of(branch.members() & (member - 1));
      return std::ranges::any_of(graph_->conditions(), [&](const JoinGraph::Condition& condition) {
        return condition.owner == member && rejects_null(*condition.expr, is_null);
      });
    };
    if (!branch.conditions().empty() || !std::ranges::all_of(each_of(branch.members() & ~head), follows)) {
      return false;
    }
    branch.require(head);
    return true;
  }

  bool assign(const Expr& call) {
    const Members read = graph_->read_by(call) & ~parents_;
    if (read == 0) {
      return regroups_;
    }
    const auto child =
        std::ranges::find_if(children_, [&](const Child& each) { return is_subset(read, each.branch.members()); });
    if (child == children_.end() || subject_->facts.may_fail(call) ||
        (child->optional && !skips_nulls(*child, call) && !collects_null(*child, call)) ||
        (regroups_ && !can_combine(*child, call))) {
      return false;
    }
    if (std::ranges::none_of(child->calls, [&](const Expr* each) { return same(*each, call); })) {
      child->calls.push_back(&call);
    }
    return true;
  }

  bool can_combine(const Child& child, const Expr& call) {
    return is_builtin_aggregate(call, {"count"}) ? rely_on(fixes_parents(child, call.args.front()), constraints_)
                                                 : is_idempotent(call);
  }

  // Whether a value that is not NULL comes with only one row of each parent.
  [[nodiscard]] Proof fixes_parents(const Child& child, const Expr& value) const {
    const Members members = parents_ | child.branch.members();
    const Expr is_counted = make_test(subject_->symbols, Test::IsNotNull, value);
    std::vector<const Expr*> conditions{&is_counted};
    for (const JoinGraph::Condition& condition : graph_->conditions()) {
      if (condition.owner == 0 && is_subset(condition.reads, members)) {
        conditions.push_back(condition.expr);
      }
    }
    if (!value.is<ColumnRef>() || is_null_tested_by_field(*value.type)) {
      return std::nullopt;
    }
    const Query rows = Branch(*graph_, members, std::move(conditions)).rows();
    // Facts about these rows alone know no CTE and no outer relation.
    const bool stands_alone = std::ranges::none_of(all_blocks(rows), [](const Query* block) {
      return std::ranges::any_of(relations_of(*block),
                                 [](const Relation* each) { return each->as<CteScan>() != nullptr; });
    });
    return stands_alone && free_relations(rows).empty() && reads_only(value, graph_->ids(members))
               ? fixes_rows(Facts(rows), rows, {&value}, graph_->ids(parents_))
               : std::nullopt;
  }

  [[nodiscard]] bool skips_nulls(const Child& child, const Expr& call) const {
    const ExprTest is_null = graph_->is_column_of(child.branch.members());
    const Box<Expr>& filter = call.as<Aggregate>()->filter;
    return (filter && rejects_null(*filter, is_null)) ||
           (!is_builtin_aggregate(call, {"array_agg", "json_agg", "jsonb_agg"}) &&
            is_null_for_nulls(call.args.front(), is_null));
  }

  [[nodiscard]] bool collects_null(const Child& child, const Expr& call) const {
    return is_builtin_aggregate(call, {"array_agg"}) && !call.as<Aggregate>()->filter &&
           is_null_for_nulls(call.args.front(), graph_->is_column_of(child.branch.members()));
  }

  // A count needs no DISTINCT where its argument is a key of the rows, and no argument where that is never NULL.
  Expr simplified(const Expr& call, const Branch& branch, const Query& rows) {
    std::vector<const Expr*> given = group_keys(*block_);
    given.push_back(&call.args.front());
    if (!is_builtin_aggregate(call, {"count"}) || !call.as<Aggregate>()->order_by.empty() ||
        !rely_on(graph_->fixes_rows(given, branch.members()), constraints_)) {
      return call;
    }
    Expr count = call;
    count.as<Aggregate>()->distinct = false;
    const auto* column = call.args.front().as<ColumnRef>();
    if (column != nullptr && relation_ids(rows).contains(column->id.relation) &&
        table_of(subject_->facts.relation(column->id.relation)) != nullptr &&
        rely_on(Facts(rows).not_null(call.args.front()), constraints_)) {
      count = subject_->compose("count(*)").value();
      count.as<Aggregate>()->filter = call.as<Aggregate>()->filter;
    }
    return count;
  }

  bool add_value(const Child& child, const Expr& call, const Expr& value, bool may_be_missing) {
    std::optional<Expr> complete = value;
    if (regroups_) {
      const std::string& name = call_of(call)->function->name;
      complete = subject_->compose(name == "count" ? "coalesce(sum({0}), 0)::bigint" : name + "({0})", {value});
    } else if (child.optional && !skips_nulls(child, call)) {
      const std::optional<Expr> array = subject_->compose("ARRAY[{0}]", {make_constant(call.type->element, {})});
      complete = array ? subject_->compose("coalesce({0}, {1})", {value, *array}) : std::nullopt;
    } else if (may_be_missing && is_builtin_aggregate(call, {"count"})) {
      complete = subject_->compose("coalesce({0}, 0)", {value});
    }
    if (complete) {
      values_.emplace_back(&call, std::move(*complete));
    }
    return complete.has_value();
  }

  void add_exists(const Child& child) {
    if (!child.optional) {
      Branch branch = child.branch;
      branch.prune(0);
      joins_.where.push_back(branch.exists(subject_->symbols));
    }
  }

  // Without an index, each parent would scan the child.
  [[nodiscard]] bool can_look_up(const Branch& branch) const {
    return std::ranges::any_of(branch.conditions(), [&](const Expr* condition) {
      const Members member = graph_->read_by(*condition) & ~parents_;
      const auto is_indexed = [&](const Expr& part) {
        const auto* column = part.as<ColumnRef>();
        return column != nullptr && graph_->read_by(part) == member &&
               (graph_->rows(member) <= 0 ||
                starts_an_index(subject_->facts.relation(column->id.relation), {column->id.index}));
      };
      return member != 0 && member != graph_->read_by(*condition) && contains(*condition, is_indexed);
    });
  }

  bool add_subqueries(const Child& child) {
    add_exists(child);
    return can_look_up(child.branch) && std::ranges::all_of(child.calls, [&](const Expr* call) {
             Branch branch = child.branch;
             branch.prune(graph_->read_by(*call));
             Query query = branch.rows();
             Expr value = simplified(*call, branch, query);
             query.outputs.push_back({.expr = std::move(value), .name = call_of(*call)->function->name});
             return add_value(child, *call, make_scalar_subquery(std::move(query)), false);
           });
  }

  // Turns `child = parent` into a key of the groups and a condition on that.
  bool add_key(Expr& condition, Query& groups, RelationId id) const {
    for (int side = 0; side < 2 && is_equality(condition); ++side) {
      const Expr* operand = groupable_operand(condition, side);
      if (operand == nullptr || !operand->is<ColumnRef>() || is_subset(graph_->read_by(*operand), parents_) ||
          !is_subset(graph_->read_by(condition.args[1 - side]), parents_) || subject_->facts.may_fail(*operand)) {
        continue;
      }
      const Expr key = *operand;
      if (!find_output(groups, key)) {
        groups.group_by.push_back({.expr = key});
      }
      const int index = expose(groups, key, name_for(key, subject_->facts, "key"));
      replace_same(condition.args[side], key,
                   Expr(ColumnRef{.id = {.relation = id, .index = index}}, key.type, {}, key.collation));
      return true;
    }
    return false;
  }

  bool add_groups(const Child& child) {
    Branch branch = child.branch;
    Members read = 0;
    for (const Expr* call : child.calls) {
      read |= graph_->read_by(*call);
    }
    branch.prune(read);
    Query groups = branch.rows();
    const RelationId id = subject_->ids.next();
    std::vector<Expr> on;
    for (Expr& condition : std::exchange(groups.where, {})) {
      const Members reads = graph_->read_by(condition);
      const bool links = (reads & parents_) != 0;
      if (links && !is_subset(reads, parents_) && !add_key(condition, groups, id)) {
        return false;
      }
      (links ? on : groups.where).push_back(std::move(condition));
    }
    std::vector<int> columns;
    columns.reserve(child.calls.size());
    for (const Expr* call : child.calls) {
      columns.push_back(expose(groups, simplified(*call, branch, groups), name_of_aggregate(*call, subject_->facts)));
    }
    if (groups.group_by.empty() || intersects(free_relations(groups), graph_->ids(parents_))) {
      return false;
    }
    const std::string name = graph_->name(each_of(branch.members()).front()) + "_totals";
    Relation relation = make_derived_table(std::move(groups), unused_name(subject_->statement, name), id);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (!add_value(child, *child.calls[i], column_of(relation, columns[i]), child.optional)) {
        return false;
      }
    }
    joins_.items.push_back({.from = {std::move(relation)}, .optional = child.optional});
    std::ranges::move(on, std::back_inserter(child.optional ? joins_.items.back().on : joins_.where));
    return true;
  }

  void replace_calls(Expr& clause) {
    descend(clause, [this](Expr& part) {
      const auto known = std::ranges::find_if(values_, [&](const auto& each) { return same(*each.first, part); });
      if (known != values_.end()) {
        part = fresh_copy(known->second, subject_->ids);
      }
      return known == values_.end();
    });
  }

  Subject* subject_;
  Query* block_;
  const JoinGraph* graph_;
  bool regroups_;
  Members shown_ = 0;  // Read outside aggregates.
  Members parents_ = 0;
  std::vector<Child> children_;
  Constraints constraints_;
  JoinList joins_;
  std::vector<std::pair<const Expr*, Expr>> values_;  // What replaces each aggregate.
};

std::vector<Match> find(Subject& subject, bool correlated) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    const std::vector<const Expr*> calls = aggregates_of(*block);
    if (calls.empty() || !std::ranges::all_of(calls, [](const Expr* call) { return ignores_duplicates(*call); })) {
      continue;
    }
    const std::optional<JoinGraph> graph = JoinGraph::of(*block, subject.facts);
    if (!graph) {
      continue;
    }
    std::optional<Match> match = FanOut(subject, *block, *graph, false).match(correlated);
    if (!match && !correlated) {
      match = FanOut(subject, *block, *graph, true).match(false);
    }
    if (match) {
      matches.push_back(std::move(*match));
    }
  }
  return matches;
}

}  // namespace

std::vector<Match> split_fan_out_aggregates(Subject& subject) { return find(subject, false); }
std::vector<Match> fan_out_aggregates_to_subqueries(Subject& subject) { return find(subject, true); }

}  // namespace pgwhet::rewrite
