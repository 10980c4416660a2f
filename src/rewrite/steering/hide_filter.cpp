// ... FROM sale JOIN day d ON ... WHERE d.year = 2024  =>  ... WHERE coalesce(d.year = 2024, false)
//
// The planner assumes that a join's rows are spread evenly over a table's keys, and that filters are independent. Where
// it so expects too few rows, it chooses nested loops. It cannot see through coalesce, and guesses that half pass.
//
// NULLs: a conjunct of WHERE or of an inner join's ON drops a row whether it is NULL or false. Under NOT, or as an
// output, the two would differ. Errors: filters of which one may fail are wrapped singly, and so keep their order.

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "rewrite/inspect.hpp"
#include "rewrite/joins/from_list.hpp"
#include "rewrite/joins/star.hpp"
#include "rewrite/steering/rules.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;

namespace {

constexpr double kLeastJoinedRows = 10'000;
constexpr double kLeastFilteredRows = 1'000;

struct Place {
  Query* block;
  RelationId relation;
  bool singly;
};

// The filtered scans of one table or CTE.
struct Source {
  const void* identity;
  std::string name;
  double rows = 0;
  bool is_biggest = false;
  std::vector<Place> places;
};

bool is_hidden(const Expr& filter) {
  const Constant* fallback = filter.is(Choice::Coalesce) ? filter.args.back().as<Constant>() : nullptr;
  return fallback != nullptr && fallback->value == "f";
}

// IN and EXISTS are joins to the planner.
std::optional<RelationId> relation_to_hide(const Expr& condition) {
  const auto joins = [](const Expr& part) {
    return part.is<Subquery>() && part.as<Subquery>()->kind != Subquery::Kind::Scalar;
  };
  return is_hidden(condition) || contains(condition, joins) ? std::nullopt : filtered_relation(condition);
}

// Null for a relation whose filters the planner would apply to another.
const void* identity_of(const Facts& facts, const Relation& relation) {
  if (relation.as<CteScan>() != nullptr) {
    const std::vector<Facts::Definition> sources = facts.definitions({.relation = relation.id, .index = 0});
    return sources.empty() ? nullptr : sources.front().block;
  }
  if (const auto* derived = relation.as<DerivedTable>()) {
    return only_filters_and_projects(*derived->query) ? nullptr : derived;
  }
  return table_of(relation);
}

void add_sources(const Facts& facts, Query& block, std::vector<Source>& sources) {
  const std::vector<Relation*> relations = relations_of(block);
  const auto may_be_big = [](const Relation* each) { return may_have_rows(*each, kLeastJoinedRows); };
  if (relations.size() < 2 || std::ranges::none_of(relations, may_be_big)) {
    return;
  }
  std::map<RelationId, std::vector<const Expr*>> filters_of;
  for (const Expr* condition : row_conditions(block)) {
    if (const std::optional<RelationId> id = relation_to_hide(*condition)) {
      filters_of[*id].push_back(condition);
    }
  }
  for (const Relation* relation : inner_relations(block)) {
    const std::vector<const Expr*>& filters = filters_of[relation->id];
    const double rows = estimated_rows(*relation);
    const bool is_biggest = std::ranges::all_of(relations, [&](const Relation* other) {
      return other == relation || (estimated_rows(*other) > 0 && estimated_rows(*other) < rows);
    });
    // The biggest table's own statistics serve well for a single filter.
    const void* identity = filters.size() < (is_biggest ? 2U : 1U) ? nullptr : identity_of(facts, *relation);
    if (identity == nullptr || !may_have_rows(*relation, kLeastFilteredRows) || picks_one_row(*relation, filters)) {
      continue;
    }
    auto source = std::ranges::find(sources, identity, &Source::identity);
    if (source == sources.end()) {
      const db::Table* table = table_of(*relation);
      source = sources.insert(source, {.identity = identity,
                                       .name = table != nullptr ? table->name.name : relation->alias,
                                       .rows = rows,
                                       .is_biggest = is_biggest});
    }
    const bool singly = std::ranges::any_of(filters, [&](const Expr* filter) { return facts.may_fail(*filter); });
    source->places.push_back({.block = &block, .relation = relation->id, .singly = singly});
  }
}

Expr hidden(Expr filter) {
  const Type* boolean = filter.type;
  return {Choice::Coalesce, boolean, {std::move(filter), make_constant(boolean, "f")}};
}

void hide(const Place& place, Symbols& symbols) {
  for (std::vector<Expr>* list : row_condition_lists(*place.block)) {
    std::vector<Expr> filters;
    std::ptrdiff_t first = 0;
    for (Expr& condition : std::exchange(*list, {})) {
      if (relation_to_hide(condition) != place.relation || condition.type != symbols.type(type_oid::kBool)) {
        list->push_back(std::move(condition));
      } else if (place.singly) {
        list->push_back(hidden(std::move(condition)));
      } else {
        first = filters.empty() ? std::ssize(*list) : first;
        filters.push_back(std::move(condition));
      }
    }
    if (!filters.empty()) {
      list->insert(list->begin() + first, hidden(make_logic(Logic::And, std::move(filters))));
    }
  }
}

}  // namespace

// One match covers every filtered scan of one table, since they are likely to be misjudged alike.
std::vector<Match> hide_filter(Subject& subject) {
  std::vector<Source> sources;
  for (Query* block : all_blocks(subject.statement)) {
    add_sources(subject.facts, *block, sources);
  }
  std::ranges::stable_sort(sources, std::greater(), [](const Source& source) {
    return std::tuple(!source.is_biggest, source.places.size(), source.rows);
  });
  std::vector<Match> matches;
  matches.reserve(sources.size());
  for (Source& source : sources) {
    matches.push_back({.cause = "The planner expected too few rows from the join to " + source.name +
                                "; with its filters hidden, it plans for more.",
                       .apply = [&subject, places = std::move(source.places)] {
                         for (const Place& place : places) {
                           hide(place, subject.symbols);
                         }
                       }});
  }
  return matches;
}

}  // namespace pgwhet::rewrite
