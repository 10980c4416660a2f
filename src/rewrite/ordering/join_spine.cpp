#include "rewrite/ordering/join_spine.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/ordering/sorting.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite::ordering {

using namespace sql;

namespace {

bool always_has_one_row(const Relation& relation) {
  const auto* derived = relation.as<DerivedTable>();
  if (derived == nullptr) {
    return false;
  }
  const Query& query = *derived->query;
  return !query.limit && !query.offset && query.having.empty() && !query.from.empty() && has_at_most_one_row(query);
}

void add_conditions(const std::vector<Expr>& conditions, JoinSpine& spine) {
  std::ranges::copy_if(conditions, std::back_inserter(spine.conditions), [](const Expr& condition) {
    return !condition.is<Constant>() || condition.as<Constant>()->value != "t";
  });
}

bool rejects_nulls_of(const FromItem& side, const std::vector<const Expr*>& conditions) {
  const std::vector<const Relation*> relations = relations_of(side);
  const ExprTest is_blank = [&](const Expr& part) {
    return part.is<ColumnRef>() && std::ranges::count(relations, id_of(part).relation, &Relation::id) > 0;
  };
  return std::ranges::any_of(conditions, [&](const Expr* condition) { return rejects_null(*condition, is_blank); });
}

// `above` are the conditions that the item's rows have yet to meet.
bool add_item(const FromItem& item, std::vector<const Expr*> above, JoinSpine& spine) {
  if (const Relation* relation = item.relation()) {
    if (relation->lateral && always_has_one_row(*relation)) {
      spine.attached.push_back({.kind = Join::Kind::Inner, .item = item});
      return true;
    }
    spine.core.push_back(*relation);
    return !relation->lateral && (relation->as<TableScan>() != nullptr || relation->as<DerivedTable>() != nullptr ||
                                  relation->as<CteScan>() != nullptr);
  }
  const Join& join = *item.join();
  if (join.kind == Join::Kind::Full) {
    return false;
  }
  const bool left = join.kind == Join::Kind::Left;
  if (join.kind == Join::Kind::Inner || rejects_nulls_of(left ? *join.right : *join.left, above)) {
    std::ranges::copy(pointers_to(join.on), std::back_inserter(above));
    const bool understood = add_item(*join.left, above, spine) && add_item(*join.right, above, spine);
    add_conditions(join.on, spine);
    return understood;
  }
  if (!add_item(left ? *join.left : *join.right, std::move(above), spine)) {
    return false;
  }
  spine.attached.push_back({.item = left ? *join.right : *join.left, .on = join.on});
  return true;
}

std::vector<Expr> take_if(std::vector<Expr>& conditions, const ExprTest& is_wanted) {
  std::vector<Expr> taken;
  for (Expr& condition : std::exchange(conditions, {})) {
    (is_wanted(condition) ? taken : conditions).push_back(std::move(condition));
  }
  return taken;
}

bool spells_out(const Reference& reference, const std::vector<Expr>& conditions) {
  std::set<std::pair<ColumnId, ColumnId>> wanted;
  std::set<std::pair<ColumnId, ColumnId>> written;
  for (std::size_t i = 0; i < reference.columns.size(); ++i) {
    wanted.insert(std::minmax(reference.columns[i], reference.parent_columns[i]));
  }
  for (const Expr& condition : conditions) {
    const auto columns = equated_columns(condition);
    if (!columns) {
      return false;
    }
    written.insert(std::minmax(columns->first, columns->second));
  }
  return written == wanted;
}

bool attach_parent(Subject& subject, JoinSpine& spine, std::size_t place, Constraints& relies_on) {
  const Relation& parent = spine.core[place];
  for (const Relation& child : spine.core) {
    for (const Reference& reference : Facts::foreign_keys(child, parent)) {
      if (child.id == parent.id || !spells_out(reference, spine.conditions_on(parent.id).value())) {
        continue;
      }
      std::vector<Expr> on =
          take_if(spine.conditions, [&](const Expr& condition) { return !reads_none(condition, {parent.id}); });
      relies_on.insert(reference.constraint);
      for (const ColumnId id : reference.columns) {
        if (Expr column = column_of(child, id.index); !rely_on(subject.facts.not_null(column), relies_on)) {
          spine.conditions.push_back(
              subject
                  .compose(is_null_tested_by_field(*column.type) ? "num_nulls({0}) = 0" : "{0} IS NOT NULL", {column})
                  .value());
        }
      }
      spine.attached.insert(spine.attached.begin(), {.kind = Join::Kind::Inner, .item = {parent}, .on = std::move(on)});
      spine.core.erase(spine.core.begin() + static_cast<std::ptrdiff_t>(place));
      return true;
    }
  }
  return false;
}

FromItem joined(Join::Kind kind, FromItem left, FromItem right, std::vector<Expr> on) {
  return {Join{.kind = kind, .left = Box(std::move(left)), .right = Box(std::move(right)), .on = std::move(on)}};
}

}  // namespace

std::set<RelationId> JoinSpine::core_ids() const {
  std::set<RelationId> ids;
  for (const Relation& relation : core) {
    ids.insert(relation.id);
  }
  return ids;
}

std::set<RelationId> JoinSpine::attached_ids() const {
  std::set<RelationId> ids;
  for (const Attachment& attachment : attached) {
    for (const Relation* relation : relations_of(attachment.item)) {
      ids.insert(relation->id);
    }
  }
  return ids;
}

JoinSpine::Attachment* JoinSpine::attachment_of(RelationId relation) {
  const auto found = std::ranges::find_if(attached, [&](const Attachment& each) {
    return each.item.relation() != nullptr && each.item.relation()->id == relation;
  });
  return found == attached.end() ? nullptr : &*found;
}

std::optional<std::vector<Expr>> JoinSpine::conditions_on(RelationId relation) {
  if (const Attachment* attachment = attachment_of(relation)) {
    return attachment->on;
  }
  if (!core_ids().contains(relation)) {
    return std::nullopt;
  }
  std::vector<Expr> found;
  std::ranges::copy_if(conditions, std::back_inserter(found),
                       [&](const Expr& condition) { return !reads_none(condition, {relation}); });
  return found;
}

void JoinSpine::move_last(RelationId relation) {
  if (const auto found = std::ranges::find(core, relation, &Relation::id); found != core.end()) {
    std::rotate(found, found + 1, core.end());
  }
}

std::optional<JoinSpine> read_spine(const Query& block) {
  JoinSpine spine;
  const std::vector<const Expr*> filters = pointers_to(block.where);
  if (!std::ranges::all_of(block.from, [&](const FromItem& item) { return add_item(item, filters, spine); }) ||
      spine.core.empty()) {
    return std::nullopt;
  }
  add_conditions(block.where, spine);
  const std::set<RelationId> attached = spine.attached_ids();
  if (!attached.empty() &&
      !std::ranges::all_of(spine.conditions, [&](const Expr& condition) { return reads_none(condition, attached); })) {
    return std::nullopt;
  }
  return spine;
}

void write_spine(Subject& subject, JoinSpine spine, Query& block) {
  std::set<RelationId> later = spine.core_ids();
  std::set<RelationId> earlier{spine.core.front().id};
  later.erase(spine.core.front().id);
  FromItem from{std::move(spine.core.front())};
  for (std::size_t i = 1; i < spine.core.size(); ++i) {
    const RelationId id = spine.core[i].id;
    later.erase(id);
    std::vector<Expr> on = take_if(spine.conditions, [&](const Expr& condition) {
      const std::set<RelationId> used = free_relations(condition);
      return used.contains(id) && intersects(used, earlier) && !intersects(used, later);
    });
    from = joined(Join::Kind::Inner, std::move(from), {std::move(spine.core[i])}, std::move(on));
    earlier.insert(id);
  }
  for (JoinSpine::Attachment& attachment : spine.attached) {
    if (attachment.kind == Join::Kind::Left && attachment.on.empty()) {
      attachment.on.push_back(subject.compose("true").value());
    }
    from = joined(attachment.kind, std::move(from), std::move(attachment.item), std::move(attachment.on));
  }
  block.from.clear();
  block.from.push_back(std::move(from));
  block.where = std::move(spine.conditions);
}

void attach_parents(Subject& subject, JoinSpine& spine, const std::set<RelationId>& needed, Constraints& relies_on) {
  // Attaching one table may leave its child with nothing but a foreign key of its own.
  for (std::size_t place = 0; place < spine.core.size();) {
    place = !needed.contains(spine.core[place].id) && attach_parent(subject, spine, place, relies_on) ? 0 : place + 1;
  }
}

RelationId hand_over_columns(Subject& subject, Query& block, Query& rows) {
  const RelationId id = subject.ids.next();
  std::map<ColumnId, int> positions;
  for (const Relation* relation : relations_of(rows)) {
    for (const int index : used_columns(block, relation->id)) {
      positions[{.relation = relation->id, .index = index}] =
          expose(rows, column_of(*relation, index), relation->columns.at(index).name);
    }
  }
  for_each_expr(block, [&](Expr& part) {
    if (auto* column = part.as<ColumnRef>(); column != nullptr && positions.contains(column->id)) {
      column->id = {.relation = id, .index = positions.at(column->id)};
    }
  });
  return id;
}

Query take_core(Subject& subject, JoinSpine& spine) {
  Query rows;
  write_spine(subject, {.core = std::exchange(spine.core, {}), .conditions = std::exchange(spine.conditions, {})},
              rows);
  return rows;
}

RelationId replace_core(Subject& subject, Query& block, JoinSpine spine, const std::function<Query(Query)>& cut) {
  const std::string alias = spine.core.size() == 1 ? spine.core.front().alias : "page";
  const RelationId place = subject.ids.next();
  Query rows = take_core(subject, spine);
  spine.core.push_back({.id = place});
  write_spine(subject, std::move(spine), block);
  const RelationId id = hand_over_columns(subject, block, rows);
  relation_in(block, place) = make_derived_table(cut(std::move(rows)), alias, id);
  return id;
}

Relation& relation_in(Query& block, RelationId id) {
  const std::vector<Relation*> relations = relations_of(block);
  return **std::ranges::find(relations, id, &Relation::id);
}

std::optional<Use> sole_use(Subject& subject, const Query& source) {
  Use use;
  std::optional<RelationId> cte_id;
  // Parents come first, so a CTE is met before its scans.
  for (Query* block : all_blocks(subject.statement)) {
    for (const Cte& cte : block->ctes) {
      if (&*cte.query == &source && !cte.recursive && subject.facts.scans_of(cte) == 1) {
        cte_id = cte.id;
        use.cte_owner = block;
      }
    }
    for (Relation* relation : relations_of(*block)) {
      const auto* derived = relation->as<DerivedTable>();
      const auto* scan = relation->as<CteScan>();
      if ((derived != nullptr && &*derived->query == &source) || (scan != nullptr && scan->cte == cte_id)) {
        use.reader = block;
        use.relation = relation;
        return use;
      }
    }
  }
  return std::nullopt;
}

}  // namespace pgwhet::rewrite::ordering
