#include "rewrite/subqueries/same_rows.hpp"

#include <algorithm>

#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite::subqueries {

using namespace sql;

namespace {

// A table that is joined to itself n times can be paired in n! ways.
constexpr int kMaxSteps = 200;

struct PairingSearch {
  std::vector<const Relation*> inner;
  std::vector<const Relation*> outer;
  const std::function<bool(const Pairing&)>* accept = nullptr;
  Pairing pairing;
  int steps = 0;

  bool extend() {
    if (pairing.size() == inner.size()) {
      return (*accept)(pairing);
    }
    const Relation& next = *inner[pairing.size()];
    for (const Relation* partner : outer) {
      const bool taken = std::ranges::any_of(pairing, [&](const auto& pair) { return pair.second == partner->id; });
      if (!taken && same_source(next, *partner) && ++steps <= kMaxSteps) {
        pairing[next.id] = partner->id;
        if (extend()) {
          return true;
        }
        pairing.erase(next.id);
      }
    }
    return false;
  }
};

bool is_mirror_image(const Expr& a, const Expr& b) {
  const auto is_comparison = [](const Operation* each) {
    return each != nullptr && each->form == Operation::Form::Plain && each->op->comparison != Comparison::None &&
           each->op->is_builtin();
  };
  const auto* first = a.as<Operation>();
  const auto* second = b.as<Operation>();
  return is_comparison(first) && is_comparison(second) && first->op->comparison == mirrored(second->op->comparison) &&
         first->op->left_type == second->op->right_type && first->op->right_type == second->op->left_type &&
         a.input_collation == b.input_collation && same(a.args[0], b.args[1]) && same(a.args[1], b.args[0]);
}

bool is_null_extended(const FromItem& item, RelationId relation, bool so_far) {
  const Join* join = item.join();
  if (join == nullptr) {
    return so_far && item.relation()->id == relation;
  }
  const bool full = join->kind == Join::Kind::Full;
  return is_null_extended(*join->left, relation, so_far || full || join->kind == Join::Kind::Right) ||
         is_null_extended(*join->right, relation, so_far || full || join->kind == Join::Kind::Left);
}

}  // namespace

bool same_source(const Relation& a, const Relation& b) {
  if (a.source.index() != b.source.index() || a.lateral || b.lateral) {
    return false;
  }
  if (const auto* scan = a.as<TableScan>()) {
    const TableScan& other = *b.as<TableScan>();
    return scan->table->name == other.table->name && scan->only == other.only && !scan->sample && !other.sample;
  }
  if (const auto* derived = a.as<DerivedTable>()) {
    return same(*derived->query, *b.as<DerivedTable>()->query);
  }
  return a.as<CteScan>() != nullptr && a.as<CteScan>()->cte == b.as<CteScan>()->cte;
}

bool find_pairing(const Query& inner, const Query& outer, const std::function<bool(const Pairing&)>& accept) {
  PairingSearch search{.inner = relations_of(inner), .outer = relations_of(outer), .accept = &accept};
  // A whole row shows the names that an alias gives its columns.
  const auto is_renamed = [](const Relation* relation) { return relation->names_columns; };
  return inner.ctes.empty() && !has_outer_join(inner) && std::ranges::none_of(search.inner, is_renamed) &&
         std::ranges::none_of(search.outer, is_renamed) && search.extend();
}

Expr translated(Expr expr, const Pairing& pairing) {
  for (const auto& [from, to] : pairing) {
    redirect_columns(expr, from, to);
  }
  return expr;
}

const Expr* find_condition(const std::vector<const Expr*>& list, const Expr& condition) {
  const auto found = std::ranges::find_if(
      list, [&](const Expr* each) { return is_mirror_image(*each, condition) || same(*each, condition); });
  return found == list.end() ? nullptr : *found;
}

bool same_conditions(const std::vector<Expr>& a, const std::vector<Expr>& b) {
  const auto covers = [](const std::vector<const Expr*>& list, const std::vector<Expr>& wanted) {
    return std::ranges::all_of(wanted, [&](const Expr& each) { return find_condition(list, each) != nullptr; });
  };
  return covers(pointers_to(a), b) && covers(pointers_to(b), a);
}

bool compares_partners(const Link& link, const Pairing& pairing) {
  return link.key() != nullptr && same(translated(link.inner(), pairing), link.outer());
}

bool is_null_extended(const Query& block, RelationId relation) {
  return std::ranges::any_of(block.from, [&](const FromItem& item) { return is_null_extended(item, relation, false); });
}

}  // namespace pgwhet::rewrite::subqueries
