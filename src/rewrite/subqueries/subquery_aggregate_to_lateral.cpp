// FROM p LEFT JOIN (SELECT k, sum(x) FROM c GROUP BY k) g ON g.k = p.id
//   =>  FROM p LEFT JOIN LATERAL (SELECT k, sum(x) FROM c WHERE c.k = p.id GROUP BY k) g ON true
//
// The planner cannot push a join's key into a grouped subquery, so it groups the whole table for a few parents.
//
// The subquery is a derived table, or a CTE with one reader and no MATERIALIZED. The key is one of its GROUP BY
// columns, can be looked up in an index, and is compared by the equality of GROUP BY, so that the condition keeps or
// drops whole groups. Among inner joins that condition may stand anywhere, and otherwise in the subquery's own ON. No
// LIMIT, window or DISTINCT ON looks across groups: `ORDER BY sum(x) LIMIT 3` would become the top three of each key. A
// group is computed once for each parent row, so that must give the same result or happen only once.
//
// NULLs: GROUP BY stays, so a parent with a NULL key or with no children still meets no row.
//
// Errors: only fewer groups are computed. The parent's operand moves, so it cannot fail.

#include <algorithm>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/subqueries/placement.hpp"
#include "rewrite/subqueries/rules.hpp"
#include "rewrite/subqueries/same_rows.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace subqueries;

namespace {

// With more parents than this share of the children, reading all children is cheaper than looking them up.
constexpr double kMaxParentShare = 0.01;

bool is_separable(const Query& query) {
  return !query.group_by.empty() && query.grouping_sets.empty() && query.windows.empty() && query.distinct_on.empty() &&
         !query.limit && !query.offset && !has_set_returning_output(query);
}

const Query* grouped_source(const Relation& relation, const Subject& subject) {
  const bool has_columns = !relation.lateral && !relation.columns.empty() && relation.as<SetOperation>() == nullptr;
  const auto definitions =
      has_columns ? subject.facts.definitions({.relation = relation.id, .index = 0}) : std::vector<Facts::Definition>();
  return !definitions.empty() && is_separable(*definitions.front().block) ? definitions.front().block : nullptr;
}

bool can_be_inlined(const Relation& relation, const Subject& subject) {
  const auto* scan = relation.as<CteScan>();
  return scan == nullptr || std::ranges::any_of(all_blocks(std::as_const(subject.statement)), [&](const Query* block) {
           return std::ranges::any_of(block->ctes, [&](const Cte& cte) {
             return cte.id == scan->cte && cte.materialization != Cte::Materialization::Always &&
                    subject.facts.scans_of(cte) == 1;
           });
         });
}

// LATERAL sees only what is on its left, so it must be there already or be free to move.
bool can_follow_its_partners(const Placement& place) {
  const Join* join = place.join();
  if (place.is_right_input()) {
    return join->kind == Join::Kind::Inner || join->kind == Join::Kind::Left;
  }
  return (join == nullptr || join->kind == Join::Kind::Inner || join->kind == Join::Kind::Right) &&
         !has_lateral_item(*place.block);
}

// The key starts an index, or follows a column there that the subquery equates to one value.
bool can_look_up(ColumnId key, const Query& source, const Facts& facts) {
  const Relation& child = facts.relation(key.relation);
  return starts_an_index(child, {key.index}) || std::ranges::any_of(row_conditions(source), [&](const Expr* condition) {
           const std::optional<Link> link = as_link(*condition, {child.id}, {});
           const Expr* fixed = link && link->comparison() == Comparison::Equal ? link->key() : nullptr;
           return fixed != nullptr && fixed->is<ColumnRef>() &&
                  starts_an_index(child, {fixed->as<ColumnRef>()->id.index, key.index});
         });
}

class Pushdown {
 public:
  // With `regroups`, the block's inner joins become a FROM list, so that the subquery can follow them all.
  Pushdown(Subject& subject, const Placement& place, const Query& source, bool regroups)
      : subject_(&subject), place_(place), source_(&source), regroups_(regroups) {
    if (regroups) {
      place_.parent = nullptr;
    }
    const RelationIds partners = place_.partners();
    for (const Expr* condition : regroups ? row_conditions(*place.block) : pointers_to(conditions())) {
      const std::optional<Link> link = as_link(*condition, {place.relation().id}, partners);
      if (link && link->comparison() == Comparison::Equal && group_column(*link) != nullptr &&
          !reads_none(link->outer(), partners) && !subject.facts.may_fail(link->outer())) {
        links_.push_back(*link);
      }
    }
    // Keys from two items of a FROM list could leave the planner only their product to start from.
    const auto first = std::ranges::find_if(links_, [this](const Link& link) { return may_gain_from(link); });
    if (place_.parent == nullptr && first != links_.end()) {
      const RelationIds parents = free_relations(first->outer());
      std::erase_if(links_, [&](const Link& link) { return !reads_only(link.outer(), parents); });
    }
  }

  [[nodiscard]] bool may_gain() const {
    return std::ranges::any_of(links_, [this](const Link& link) { return may_gain_from(link); });
  }

  [[nodiscard]] Proof gives_the_same_groups() const {
    if (Proof repeatable = subject_->facts.is_repeatable(*source_)) {
      return repeatable;
    }
    // Then only the order inside a group may be open, and each group must be computed once.
    const bool reads_tables =
        all_blocks(*source_).size() == 1 && std::ranges::all_of(relations_of(*source_), [](const Relation* each) {
          return table_of(*each) != nullptr && !is_view(*each);
        });
    std::vector<const Expr*> keys;
    for (const Link& link : links_) {
      if (const Expr* key = groupable_operand(link.condition, 1 - link.inner_side)) {
        keys.push_back(key);
      }
    }
    return reads_tables ? subject_->facts.identifies_row(*place_.block, keys) : std::nullopt;
  }

  void apply() {
    Query lateral = *source_;
    for (const Link& link : links_) {
      lateral.where.push_back(link.with_key(*group_column(link)));
    }
    if (regroups_) {
      const RelationId id = place_.relation().id;
      flatten_inner_joins(*place_.block);
      place_.item =
          &*std::ranges::find(place_.block->from, id, [](const FromItem& item) { return item.relation()->id; });
    }
    for (const Link& link : links_) {
      std::erase_if(conditions(), [&](const Expr& each) { return same(each, link.condition); });
    }
    Relation& relation = place_.relation();
    const std::optional<RelationId> cte =
        relation.as<CteScan>() != nullptr ? std::optional(relation.as<CteScan>()->cte) : std::nullopt;
    relation.source = DerivedTable{Box(std::move(lateral))};
    relation.lateral = true;
    move_behind_partners();
    if (cte) {
      drop_cte(*cte);
    }
  }

 private:
  [[nodiscard]] std::vector<Expr>& conditions() const {
    return place_.parent != nullptr ? place_.join()->on : place_.block->where;
  }

  // The column of the subquery's own that the link compares, if it is grouped by that.
  [[nodiscard]] const Expr* group_column(const Link& link) const {
    const ColumnRef* column = link.key() != nullptr ? link.key()->as<ColumnRef>() : nullptr;
    if (column == nullptr || column->id.index < 0) {
      return nullptr;
    }
    const Expr& output = source_->outputs.at(column->id.index).expr;
    const bool is_key =
        output.is<ColumnRef>() && !subject_->facts.may_fail(output) &&
        std::ranges::any_of(source_->group_by, [&](const GroupKey& key) { return same(key.expr, output); });
    return is_key ? &output : nullptr;
  }

  [[nodiscard]] bool may_gain_from(const Link& link) const {
    const ColumnId key = group_column(link)->as<ColumnRef>()->id;
    return can_look_up(key, *source_, subject_->facts) &&
           may_have_few_parents(link, table_of(subject_->facts.relation(key.relation))->estimated_rows);
  }

  [[nodiscard]] bool may_have_few_parents(const Link& link, double children) const {
    const Query& block = *place_.block;
    const db::Table* parent = table_of(subject_->facts.relation(*free_relations(link.outer()).begin()));
    const bool is_narrowed = &block != &subject_->statement || block.limit || relations_of(block).size() > 2 ||
                             std::ranges::any_of(row_conditions(block), [this](const Expr* condition) {
                               return reads_none(*condition, {place_.relation().id});
                             });
    return is_narrowed || parent == nullptr || children <= 0 || parent->estimated_rows < children * kMaxParentShare;
  }

  void move_behind_partners() const {
    Join* join = place_.join();
    if (join == nullptr) {
      std::vector<FromItem>& from = place_.block->from;
      const auto position = from.begin() + (place_.item - from.data());
      std::rotate(position, position + 1, from.end());
      return;
    }
    if (!place_.is_right_input()) {
      std::swap(join->left, join->right);
      join->kind = join->kind == Join::Kind::Right ? Join::Kind::Left : join->kind;
    }
    join->using_columns.clear();
    if (join->on.empty() && join->kind != Join::Kind::Inner) {
      join->on.push_back(subject_->compose("true").value());
    }
  }

  void drop_cte(RelationId id) const {
    for (Query* block : all_blocks(subject_->statement)) {
      if (std::erase_if(block->ctes, [&](const Cte& cte) { return cte.id == id; }) > 0) {
        return;
      }
    }
  }

  Subject* subject_;
  Placement place_;
  const Query* source_;
  bool regroups_;
  std::vector<Link> links_;
};

}  // namespace

std::vector<Match> subquery_aggregate_to_lateral(Subject& subject) {
  std::vector<Match> matches;
  for_each_placement(subject.statement, [&](const Placement& place) {
    const Query* source = grouped_source(place.relation(), subject);
    if (source == nullptr || !can_follow_its_partners(place)) {
      return;
    }
    Pushdown edit(subject, place, *source, false);
    if (!edit.may_gain() && !has_outer_join(*place.block) && !has_lateral_item(*place.block)) {
      edit = Pushdown(subject, place, *source, true);
    }
    if (!edit.may_gain() || !can_be_inlined(place.relation(), subject)) {
      return;
    }
    if (Proof proof = edit.gives_the_same_groups()) {
      matches.push_back({.cause = "A whole table was grouped though only some of its groups are joined; each is now "
                                  "looked up by its key.",
                         .relies_on = std::move(*proof),
                         .apply = [edit = std::move(edit)]() mutable { edit.apply(); }});
    }
  });
  return matches;
}

}  // namespace pgwhet::rewrite
