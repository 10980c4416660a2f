#include "rewrite/sharing/partners.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "rewrite/cte_fences.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/sharing/new_cte.hpp"
#include "rewrite/sharing/restriction.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite::sharing {

using namespace sql;

namespace {

constexpr int kMostJoins = 2;

// The left side of `column IN (SELECT ...)`, or null.
const Expr* tested_column(const Expr& condition) {
  const auto* subquery = condition.as<Subquery>();
  if (subquery == nullptr || subquery->kind != Subquery::Kind::Any || !is_equality(condition.args.front())) {
    return nullptr;
  }
  const Expr* left = groupable_operand(condition.args.front(), 0);
  const Expr* right = groupable_operand(condition.args.front(), 1);
  return left != nullptr && left->is<ColumnRef>() && right != nullptr && right->is<SubqueryOutput>() ? left : nullptr;
}

// Nearly every query that folds rows has a WHERE, which says little about how many keys it has.
bool keeps_few_rows(const Query& query) {
  const auto is_filter = [](const Expr* condition) { return !is_join_equality(*condition); };
  return query.limit || !query.having.empty() ||
         (!folds_rows(query) && std::ranges::any_of(row_conditions(query), is_filter));
}

// Walks from the scan along equalities. These are strict, so each relation on the way has a real row, not one of NULLs.
class PartnerSearch {
 public:
  PartnerSearch(const Consumer& consumer, const PartnerLimits& limits, Subject& subject)
      : consumer_(consumer), limits_(&limits), subject_(&subject), conditions_(conditions_on(consumer)) {
    add_enclosing_conditions();
    for (const Expr* condition : conditions_) {
      if (const auto columns = equated_columns(*condition);
          columns && columns->first.index >= 0 && columns->second.index >= 0) {
        links_.push_back({.from = columns->first, .to = columns->second, .condition = condition});
        links_.push_back({.from = columns->second, .to = columns->first, .condition = condition});
      }
    }
  }

  std::vector<Partner> partners() {
    std::vector<Partner> found;
    for (const Expr* condition : conditions_) {
      add_tested(*condition, found);
    }
    const EqualColumns equal(conditions_);
    std::set<ColumnId> linked;
    for (const Link& link : links_) {
      linked.insert(link.from);
    }
    for (const ColumnId key : linked) {
      if (key.relation == consumer_.scan->id) {
        like_key_ = linked;
        std::erase_if(like_key_, [&](ColumnId column) { return !equal.are_equal(column, key); });
        add_joined(key.index, found);
      }
    }
    return found;
  }

 private:
  struct Link {
    ColumnId from;
    ColumnId to;
    const Expr* condition = nullptr;
  };
  using Path = std::vector<Link>;  // The first link has only its `to`.

  // A plain IN or EXISTS subquery in WHERE matters only for the outer rows that pass the rest of that WHERE.
  void add_enclosing_conditions() {
    const Query& block = *consumer_.block;
    if (&block == &subject_->statement || relations_of(block).size() > 1 || !only_filters_and_projects(block)) {
      return;
    }
    for (const Query* outer : all_blocks(subject_->statement)) {
      const auto test = std::ranges::find_if(outer->where, [&](const Expr& condition) {
        const auto* subquery = condition.as<Subquery>();
        return subquery != nullptr && &*subquery->query == &block &&
               (subquery->kind == Subquery::Kind::Exists || subquery->kind == Subquery::Kind::Any);
      });
      if (test == outer->where.end()) {
        continue;
      }
      std::ranges::copy(row_conditions(*outer), std::back_inserter(conditions_));
      if (tested_column(*test) != nullptr) {
        Expr& equality = membership_.emplace(test->args.front());
        const Expr output = *groupable_operand(equality, 1);
        replace_same(equality, output, block.outputs.front().expr);
        conditions_.push_back(&equality);
      }
      return;
    }
  }

  // Whether a copy of it gives the same rows anywhere, with no new error.
  [[nodiscard]] Proof can_copy(const Query& query) const {
    Query copy = query;
    const bool is_safe = can_move_to_top(copy, Query()) && !may_fail_in_full(copy, *subject_);
    return is_safe ? subject_->facts.is_repeatable(query) : std::nullopt;
  }

  void add_tested(const Expr& condition, std::vector<Partner>& found) const {
    const Expr* column = tested_column(condition);
    if (column == nullptr) {
      return;
    }
    const ColumnId id = column->as<ColumnRef>()->id;
    const Query& keys = *condition.as<Subquery>()->query;
    if (id.relation != consumer_.scan->id || id.index < 0 || !keeps_few_rows(keys)) {
      return;
    }
    if (const Proof proof = can_copy(keys)) {
      found.push_back({.key = id.index, .keys = keys, .name = "a subquery", .relies_on = *proof});
    }
  }

  [[nodiscard]] Proof can_scan_again(const Relation& relation) const {
    const Query& owner = subject_->facts.block_of(relation.id);
    // A subquery above grouping sets sees NULLs that the relation does not have.
    if (relation.id == consumer_.scan->id || (&owner != consumer_.block && !owner.grouping_sets.empty())) {
      return std::nullopt;
    }
    if (const auto* scan = relation.as<TableScan>()) {
      return scan->sample ? std::nullopt : Proof(Constraints{});
    }
    if (const auto* derived = relation.as<DerivedTable>()) {
      const bool is_cheap = !relation.lateral && (derived->query->limit || !folds_rows(*derived->query));
      return is_cheap ? can_copy(*derived->query) : std::nullopt;
    }
    const auto* scan = relation.as<CteScan>();
    const UsedCte* used = scan == nullptr ? nullptr : limits_->readable_cte(scan->cte);
    if (used == nullptr || (!used->is_materialized() && may_fail_in_full(*used->cte->query, *subject_))) {
      return std::nullopt;
    }
    // Unless it is marked otherwise, a second scan has it materialised.
    return used->cte->materialization == Cte::Materialization::Never ? subject_->facts.is_repeatable(*used->cte->query)
                                                                     : Proof(Constraints{});
  }

  const Proof& copy_proof(RelationId id) {
    const auto known = proofs_.find(id);
    return known != proofs_.end() ? known->second : proofs_[id] = can_scan_again(subject_->facts.relation(id));
  }

  [[nodiscard]] bool may_fail(ColumnId column) const {
    return subject_->facts.may_fail(column_of(subject_->facts.relation(column.relation), column.index));
  }

  // A filter that may fail is taken only where the planner would test it on all of a table's rows.
  [[nodiscard]] bool can_copy_filter(const Expr& filter, const Relation& relation) const {
    const auto is_unfit = [this](const Expr& part) {
      const auto* column = part.as<ColumnRef>();
      return part.is<Subquery>() || (column != nullptr && (column->id.index < 0 || may_fail(column->id)));
    };
    return !contains(filter, is_unfit) &&
           (is_harmless(filter) || (limits_->runs_with_consumer && table_of(relation) != nullptr &&
                                    &subject_->facts.block_of(relation.id) == consumer_.block &&
                                    std::ranges::count(row_conditions(*consumer_.block), &filter) > 0));
  }

  const std::vector<const Expr*>& filters_of(RelationId id) {
    const auto [place, is_new] = filters_.try_emplace(id);
    for (std::size_t i = 0; is_new && i < conditions_.size(); ++i) {
      const Expr& condition = *conditions_[i];
      if (free_relations(condition) == std::set{id} && can_copy_filter(condition, subject_->facts.relation(id))) {
        place->second.push_back(&condition);
      }
    }
    return place->second;
  }

  // Filters on the key alone do not count: the planner or PushFiltersIntoCte passes them on as they are.
  bool is_selective(RelationId id) {
    const auto is_telling = [this](const Expr* filter) {
      return contains(*filter, [this](const Expr& part) {
        return part.is<ColumnRef>() && !like_key_.contains(part.as<ColumnRef>()->id);
      });
    };
    const std::vector<Facts::Definition> sources = subject_->facts.definitions({.relation = id});
    return std::ranges::any_of(filters_of(id), is_telling) ||
           (sources.size() == 1 && keeps_few_rows(*sources.front().block));
  }

  // Extends the path by `link` and by exactly `joins` more, to a selective relation.
  bool extend(Path& path, const Link& link, int joins) {
    const RelationId id = link.to.relation;
    if (std::ranges::any_of(path, [&](const Link& each) { return each.to.relation == id; }) ||
        (joins == 0 && !is_selective(id)) || may_fail(link.to) || !copy_proof(id)) {
      return false;
    }
    path.push_back(link);
    const auto leads_on = [&](const Link& next) {
      return next.from.relation == id && !like_key_.contains(next.from) && !may_fail(next.from) &&
             extend(path, next, joins - 1);
    };
    if (joins == 0 || std::ranges::any_of(links_, leads_on)) {
      return true;
    }
    path.pop_back();
    return false;
  }

  Partner partner_along(const Path& path, int key) {
    const Relation& first = subject_->facts.relation(path.front().to.relation);
    Partner partner{.key = key, .name = table_of(first) != nullptr ? table_of(first)->name.name : first.alias};
    for (const Link& link : path) {
      partner.keys.from.push_back({subject_->facts.relation(link.to.relation)});
      rely_on(copy_proof(link.to.relation), partner.relies_on);
      if (link.condition != nullptr) {
        partner.keys.where.push_back(*link.condition);
      }
      for (const Expr* filter : filters_of(link.to.relation)) {
        partner.keys.where.push_back(*filter);
      }
    }
    const int column = path.front().to.index;
    expose(partner.keys, column_of(first, column), first.columns[column].name);
    return partner;
  }

  void add_joined(int key, std::vector<Partner>& found) {
    const std::size_t before = found.size();
    for (int joins = 0; joins <= kMostJoins && found.size() == before; ++joins) {
      for (const ColumnId column : like_key_) {
        if (Path path; extend(path, {.to = column}, joins)) {
          found.push_back(partner_along(path, key));
        }
      }
    }
  }

  Consumer consumer_;
  const PartnerLimits* limits_;
  Subject* subject_;
  std::vector<const Expr*> conditions_;
  std::optional<Expr> membership_;  // What IN asks of the consumer's output.
  std::vector<Link> links_;
  std::set<ColumnId> like_key_;  // The columns that equal the key at hand.
  std::map<RelationId, Proof> proofs_;
  std::map<RelationId, std::vector<const Expr*>> filters_;
};

}  // namespace

std::vector<Partner> partners_of(const Consumer& consumer, const PartnerLimits& limits, Subject& subject) {
  return PartnerSearch(consumer, limits, subject).partners();
}

bool folds_rows(const Query& query) {
  return std::ranges::any_of(union_leaves(query), [](const Query* leaf) {
    return !leaf->group_by.empty() || leaf->distinct || !leaf->distinct_on.empty() || !leaf->windows.empty();
  });
}

}  // namespace pgwhet::rewrite::sharing
