// SELECT * FROM top_post WHERE day = $1  =>  SELECT * FROM (SELECT ... FROM post WHERE rating > 5) top_post WHERE ...
//
// Puts a view's query in its place, so that other rules see inside. Each scan is still evaluated once, so a view that
// leaves choices to the server leaves the same ones. NULLs play no part.
//
// A view reads with its owner's rights, so no table under it may have row security or be foreign: the user could see
// other rows there. Errors: any view may be a security barrier, which keeps conditions from the rows that it hides, as
// with `WHERE 1 / rating > 0`. So no condition may compute anything fallible from its columns.

#include <algorithm>
#include <utility>

#include "db/error.hpp"
#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/joins/rules.hpp"
#include "sql/binder.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;

namespace {

constexpr int kMostNestedViews = 32;

// By way of the composer, which binds each text once.
std::optional<Query> query_of(Composer& compose, const db::Table& view) {
  try {
    std::string pattern = "EXISTS (";
    for (const char c : compose.binder().mirror().sql_of(view).view_query) {
      pattern.append(c == '{' || c == '}' ? 2 : 1, c);
    }
    std::optional<Expr> exists = compose(pattern + ")");
    if (!exists) {
      return std::nullopt;
    }
    qualify_columns(*exists);  // Servers differ in which columns they print so.
    return std::move(*exists->as<Subquery>()->query);
  } catch (const db::ServerError&) {
    return std::nullopt;
  }
}

// Opens every view under a query. Says whether that worked, and all tables there read alike for all roles.
bool expand(Composer& compose, Query& query, IdSource& ids, int& views_left) {
  for (Query* block : all_blocks(query)) {
    for (Relation* relation : relations_of(*block)) {
      const db::Table* table = table_of(*relation);
      if (table != nullptr && (table->row_security || table->kind == db::Table::Kind::Foreign)) {
        return false;
      }
      if (!is_view(*relation)) {
        continue;
      }
      std::optional<Query> nested = views_left-- > 0 ? query_of(compose, *table) : std::nullopt;
      if (!nested) {
        return false;
      }
      relation->source = DerivedTable{Box(fresh_copy(std::move(*nested), ids))};
      if (!expand(compose, *relation->as<DerivedTable>()->query, ids, views_left)) {
        return false;
      }
    }
  }
  return true;
}

// Whether a condition may fail on the rows that a view hides. `opened` is that view's query, expanded.
class Barrier {
 public:
  Barrier(const Facts& facts, const Relation& view, const Query& opened) : facts_(&facts), view_(view.id) {
    const Facts inside(opened);
    for (const Output& output : opened.outputs) {
      fallible_.push_back(inside.may_fail(output.expr));
    }
  }

  bool guards_a_condition(Query& statement) {
    return std::ranges::any_of(all_blocks(statement), [&](Query* block) {
      return std::ranges::any_of(condition_lists(*block), [&](const std::vector<Expr>* list) {
        return std::ranges::any_of(*list, [&](const Expr& condition) { return follow(condition).exposed; });
      });
    });
  }

 private:
  struct Flow {
    bool from_view = false;
    bool exposed = false;
  };

  Flow follow(const Expr& expr) {
    Flow flow;
    bool fallible = false;
    for_each_expr(expr, [&](const Expr& part) {
      const Flow own = part.is<ColumnRef>() ? follow(part.as<ColumnRef>()->id) : Flow();
      flow = {.from_view = flow.from_view || own.from_view, .exposed = flow.exposed || own.exposed};
      fallible = fallible || is_fallible(part);
    });
    flow.exposed = flow.exposed || (flow.from_view && fallible);
    return flow;
  }

  Flow follow(ColumnId column) {
    if (column.relation == view_) {
      return {.from_view = true, .exposed = fallible_.at(column.index)};
    }
    if (const auto known = flows_.find(column); known != flows_.end()) {
      return known->second;
    }
    // Where a whole row comes from is not followed.
    Flow flow{.from_view = column.index == ColumnId::kWholeRow};
    for (const Facts::Definition& source : facts_->definitions(column)) {
      const Flow own = follow(source.expr());
      flow = {.from_view = flow.from_view || own.from_view, .exposed = flow.exposed || own.exposed};
    }
    return flows_[column] = flow;
  }

  const Facts* facts_;
  RelationId view_;
  std::vector<bool> fallible_;
  std::map<ColumnId, Flow> flows_;
};

bool can_open(Subject& subject, const Query& block, const Relation& view, Query opened) {
  const auto is_alike = [](const Column& column, const Output& output) {
    return column.type == output.expr.type && column.collation == output.expr.collation;
  };
  const std::set<int> used = used_columns(block, view.id);
  IdSource ids(opened);
  int views_left = kMostNestedViews;
  return (used.empty() || *used.begin() >= 0) && std::ranges::equal(view.columns, opened.outputs, is_alike) &&
         expand(subject.compose, opened, ids, views_left) &&
         !Barrier(subject.facts, view, opened).guards_a_condition(subject.statement);
}

}  // namespace

std::vector<Match> open_view(Subject& subject) {
  std::vector<Match> matches;
  for (Query* block : all_blocks(subject.statement)) {
    for (Relation* relation : relations_of(*block)) {
      std::optional<Query> opened = is_view(*relation) ? query_of(subject.compose, *table_of(*relation)) : std::nullopt;
      if (opened && can_open(subject, *block, *relation, *opened)) {
        matches.push_back({.cause = "The view " + table_of(*relation)->name.name +
                                    " is written out, so that its query can be rewritten too.",
                           .apply = [&subject, relation, query = std::move(*opened)] {
                             relation->source = DerivedTable{Box(fresh_copy(query, subject.ids))};
                           }});
      }
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
