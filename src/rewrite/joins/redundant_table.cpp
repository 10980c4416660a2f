#include "rewrite/joins/redundant_table.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/joins/from_list.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;

namespace {

using ColumnPair = std::pair<ColumnId, ColumnId>;

struct Removal {
  RelationId table{};
  RelationId heir{};
  std::string name;
  std::set<ColumnPair> joined_on;  // Either way round.
  std::map<int, Expr> values;      // For the table's columns.
  std::vector<Expr> guards;        // What is left of the equalities: IS NOT NULL.
  Constraints relies_on;
};

bool joins_on(const Removal& removal, const Expr& condition) {
  const auto columns = equated_columns(condition);
  return columns && removal.joined_on.contains(*columns);
}

bool are_equal(const std::set<ColumnPair>& links, ColumnId from, ColumnId to) {
  std::vector<ColumnId> reached{from};
  for (std::size_t i = 0; i < reached.size(); ++i) {
    for (const auto& [a, b] : links) {
      if (a == reached[i] && std::ranges::count(reached, b) == 0) {
        reached.push_back(b);
      }
    }
  }
  return std::ranges::count(reached, to) > 0;
}

// Decides whether a table can leave `block`, which is the heir's own or an EXISTS in it.
class Planner {
 public:
  Planner(Subject& subject, Query& block) : subject_(&subject), block_(&block), conditions_(row_conditions(block)) {
    for (const Expr* condition : conditions_) {
      if (const auto columns = equated_columns(*condition)) {
        links_.insert(*columns);
        links_.emplace(columns->second, columns->first);
      }
    }
  }

  std::optional<Removal> plan(const Relation& table, const Relation& heir, const Redundancy& redundancy) {
    Removal removal{
        .table = table.id, .heir = heir.id, .name = table_of(table)->name.name, .relies_on = redundancy.relies_on};
    for (const auto& [own, heirs] : redundancy.key) {
      const ColumnPair pair({.relation = table.id, .index = own}, {.relation = heir.id, .index = heirs});
      if (links_.contains(pair)) {
        removal.joined_on.insert(pair);
        removal.joined_on.emplace(pair.second, pair.first);
        if (Expr value = column_of(heir, heirs); !rely_on(subject_->facts.not_null(value), removal.relies_on)) {
          removal.guards.push_back(make_test(subject_->symbols, Test::IsNotNull, std::move(value)));
        }
      } else if (!redundancy.same_row || !are_equal(links_, pair.first, pair.second)) {
        return std::nullopt;
      }
    }
    const bool possible = can_stand_in(*block_, table.id, heir.id) && add_values(table, heir, redundancy, removal) &&
                          !exposes_a_condition(removal, redundancy.same_row);
    return possible ? std::optional(std::move(removal)) : std::nullopt;
  }

 private:
  bool add_values(const Relation& table, const Relation& heir, const Redundancy& redundancy, Removal& removal) {
    const auto joining = std::ranges::count_if(conditions_, [&](const Expr* each) { return joins_on(removal, *each); });
    if (count_uses(*block_, {table.id}) == joining) {
      return true;
    }
    for (const int column : used_columns(*block_, table.id)) {
      std::optional<Expr> value;
      if (redundancy.same_row && column >= 0) {
        value = column_of(heir, column);
      } else if (redundancy.key.contains(column)) {
        value = identical_value(column_of(heir, redundancy.key.at(column)), column_of(table, column));
      }
      if (!value) {
        return false;
      }
      removal.values.emplace(column, std::move(*value));
    }
    return block_->grouping_sets.empty();  // Which can blank one of two equal columns.
  }

  std::optional<Expr> identical_value(const Expr& value, const Expr& equal) {
    const bool widens = value.type->oid == type_oid::kInt4 && equal.type->oid == type_oid::kInt8;
    const bool fits = (value.type == equal.type || widens) && value.collation == equal.collation;
    return fits && equal_means_identical(value) ? subject_->compose.cast(value, *equal.type) : std::nullopt;
  }

  // A condition that waited for the join would then be tested in the heir's scan.
  [[nodiscard]] bool exposes_a_condition(const Removal& removal, bool same_row) const {
    const std::set<RelationId> own = relation_ids(*block_);
    return std::ranges::any_of(conditions_, [&](const Expr* condition) {
      const std::set<RelationId> used = free_relations(*condition);
      const bool waited = used.contains(removal.table)
                              ? used.size() > 1 || !same_row
                              : !own.contains(removal.heir) && !std::ranges::includes(own, used);
      return waited && subject_->facts.may_fail(*condition);
    });
  }

  Subject* subject_;
  Query* block_;
  std::vector<const Expr*> conditions_;
  std::set<ColumnPair> links_;
};

void remove_table(Query& block, const Removal& removal) {
  take_conditions(block, [&](const Expr& condition) { return joins_on(removal, condition); });
  take_relation(block, removal.table, removal.heir);
  replace_columns(block, removal.table, [&](int column) { return removal.values.at(column); });
  tidy_block(block);
}

void add_guards(Query& block, const Removal& removal) {
  block.where.insert(block.where.end(), removal.guards.begin(), removal.guards.end());
}

// Whether a condition is an EXISTS or IN that only asks for a row of its FROM and WHERE.
bool is_semi_join(const Expr& condition) {
  const auto* subquery = condition.as<Subquery>();
  if (subquery == nullptr || (subquery->kind != Subquery::Kind::Exists && subquery->kind != Subquery::Kind::Any)) {
    return false;
  }
  const Query& query = *subquery->query;
  const Constant* limit = query.limit ? without_implicit_casts(*query.limit).as<Constant>() : nullptr;
  const bool keeps_a_row = subquery->kind == Subquery::Kind::Exists && limit != nullptr && limit->value == "1";
  return (!query.limit || keeps_a_row) && !query.offset && !query.distinct && query.distinct_on.empty() &&
         query.ctes.empty() && query.windows.empty() && !is_aggregated(query) && !has_set_returning_output(query) &&
         std::ranges::none_of(condition.args, has_subquery) &&
         (subquery->kind == Subquery::Kind::Exists || std::ranges::none_of(query.outputs, has_subquery, &Output::expr));
}

// The query of the EXISTS that is true when the semi-join is.
Query as_exists(const Expr& semi_join, Symbols& symbols) {
  Query query = *semi_join.as<Subquery>()->query;
  for (Expr test : semi_join.args) {
    qualify_columns(test);
    for_each_expr(test, [&](Expr& part) {
      if (const auto* output = part.as<SubqueryOutput>()) {
        part = query.outputs.at(output->index).expr;
      }
    });
    add_conjunct(query.where, std::move(test));
  }
  query.outputs = {{.expr = make_integer(symbols, 1), .name = "?column?"}};
  query.order_by.clear();
  query.limit.reset();
  query.with_ties = false;
  return query;
}

class Finder {
 public:
  Finder(Subject& subject, Redundancies redundancies, std::string_view reason)
      : subject_(&subject), redundancies_(redundancies), reason_(reason) {}

  std::vector<Match> find() {
    for (Query* block : all_blocks(subject_->statement)) {
      add_joins(*block);
      for (std::vector<Expr>* list : row_condition_lists(*block)) {
        for (Expr& condition : *list) {
          add_semi_join(*block, condition);
        }
      }
    }
    return std::move(matches_);
  }

 private:
  std::optional<Removal> plan(Query& block, const Relation& table, const std::vector<Relation*>& heirs) {
    for (const Relation* heir : heirs) {
      for (const Redundancy& each : heir == &table ? std::vector<Redundancy>() : redundancies_(table, *heir)) {
        if (std::optional<Removal> removal = Planner(*subject_, block).plan(table, *heir, each)) {
          return removal;
        }
      }
    }
    return std::nullopt;
  }

  void add(const Removal& removal, std::function<void()> apply) {
    matches_.push_back({.cause = "The join to " + removal.name + " " + std::string(reason_) + ", so it is dropped.",
                        .relies_on = removal.relies_on,
                        .apply = std::move(apply)});
  }

  void add_joins(Query& block) {
    std::vector<Relation*> heirs = relations_of(block);
    const std::vector<Relation*> tables = inner_relations(block);
    for (Relation* table : std::views::reverse(tables)) {
      if (const std::optional<Removal> removal = plan(block, *table, heirs)) {
        std::erase(heirs, table);
        add(*removal, [&block, edit = *removal] {
          add_guards(block, edit);
          remove_table(block, edit);
        });
      }
    }
  }

  bool may_be_redundant(Query& query, const std::vector<Relation*>& heirs) const {
    return std::ranges::any_of(inner_relations(query), [&](const Relation* table) {
      return std::ranges::any_of(heirs, [&](const Relation* heir) { return !redundancies_(*table, *heir).empty(); });
    });
  }

  void add_semi_join(Query& block, Expr& condition) {
    if (!condition.is<Subquery>()) {
      return;
    }
    const std::vector<Relation*> heirs = relations_of(block);
    if (!may_be_redundant(*condition.as<Subquery>()->query, heirs) || !is_semi_join(condition)) {
      return;
    }
    Query query = as_exists(condition, subject_->symbols);
    for (const Relation* table : inner_relations(query)) {
      if (const std::optional<Removal> removal = plan(query, *table, heirs)) {
        add(*removal, [&block, &condition, &symbols = subject_->symbols, edit = *removal] {
          Query rest = as_exists(condition, symbols);
          remove_table(rest, edit);
          replace_semi_join(block, condition, std::move(rest), symbols);
          add_guards(block, edit);
          tidy_block(block);
        });
        return;
      }
    }
  }

  static void replace_semi_join(Query& block, Expr& condition, Query rest, Symbols& symbols) {
    if (!rest.from.empty()) {
      condition = make_exists(std::move(rest), symbols);
      return;
    }
    for (std::vector<Expr>* list : row_condition_lists(block)) {
      const auto place = std::ranges::find_if(*list, [&](const Expr& each) { return &each == &condition; });
      if (place != list->end()) {
        list->insert(list->erase(place), rest.where.begin(), rest.where.end());
        return;
      }
    }
  }

  Subject* subject_;
  Redundancies redundancies_;
  std::string_view reason_;
  std::vector<Match> matches_;
};

}  // namespace

std::vector<Match> drop_redundant_tables(Subject& subject, Redundancies redundancies, std::string_view reason) {
  return Finder(subject, redundancies, reason).find();
}

}  // namespace pgwhet::rewrite
