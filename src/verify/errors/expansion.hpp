#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "sql/binder.hpp"
#include "sql/facts/facts.hpp"
#include "verify/errors/terms.hpp"

namespace pgwhet::verify::errors {

// What the planner can do across the edge of a block, from the most to the least.
enum class Barrier : std::uint8_t {
  None,          // It merges the block into the one that reads it.
  Open,          // It computes the block by itself, but moves conditions in.
  Partial,       // It moves only some in: windows, DISTINCT ON, and views, which may be security barriers.
  Limit,         // It moves none in, and computes the columns that are read.
  Materialized,  // It moves none in, and computes all columns.
};

struct Scope;

// One FROM item.
struct Source {
  const sql::Relation* relation = nullptr;
  std::vector<Scope*> blocks;  // Its query, or the branches of its set operation.
  Term row = nullptr;          // Null if its columns stand for its query's outputs.
  Term side = nullptr;         // Null unless an outer join can fill it with NULLs.
  Terms outer_joins;           // Those that can.
};

// One reading of a block: a CTE or view has one for each scan of it. A group is described by any one of its rows.
struct Scope {
  const sql::Query* block = nullptr;
  const sql::Facts* facts = nullptr;
  Scope* outer = nullptr;     // Where its other names are declared.
  Scope* consumer = nullptr;  // Whose FROM list it is in.
  Barrier barrier = Barrier::None;
  bool nullable = false;
  bool recursive = false;

  Term self = nullptr;
  std::map<sql::RelationId, Source> sources;
  std::vector<const sql::Expr*> conditions;  // Of ON, WHERE and HAVING.
  Terms rows;                                // What holds after FROM and WHERE,
  Terms groups;                              // after grouping,
  Terms filtered;                            // after HAVING,
  Terms result;                              // and after DISTINCT and LIMIT.

  [[nodiscard]] bool is_fence() const { return barrier >= Barrier::Limit; }
};

// Where an expression stands.
struct Place {
  Scope* scope = nullptr;
  Term case_operand = nullptr;
  Scope* subquery = nullptr;  // Whose outputs it is compared with.
};

// Follows columns through derived tables, CTEs and views, down to table columns and aggregates. Throws GaveUp.
class Expansion {
 public:
  Expansion(TermPool& pool, sql::Binder& binder) : pool_(&pool), binder_(&binder) {}

  Scope& statement(const sql::Query& tree);
  Scope& subquery(const sql::Expr& expr, Scope& outer);

  Term term(const sql::Expr& expr, const Place& place);
  Terms conjuncts(const sql::Expr& condition, const Place& place);

  // Equal only for blocks that give the same rows.
  Term signature(Scope& scope);

 private:
  Scope& open(Scope start);
  Terms add_item(Scope& scope, const sql::FromItem& item, bool nullable);
  Terms add_conditions(Scope& scope, const std::vector<sql::Expr>& conditions);
  Terms add_relation(Scope& scope, Source& source);
  Scope* open_query(Scope& scope, const Source& source);
  Scope* open_cte(Scope start, sql::RelationId id);
  void add_groups(Scope& scope);
  void add_cut(Scope& scope);

  Term compute(const sql::Expr& expr, const Place& place);
  Term column(Scope& scope, sql::ColumnId id);
  Term sort_key(const sql::SortKey& key, Scope& scope);
  Term window(const sql::Window& definition, Scope& scope);
  Term optional(const std::optional<sql::Expr>& expr, Scope& scope);
  Terms outputs(Scope& scope);

  TermPool* pool_;
  sql::Binder* binder_;
  std::deque<Scope> scopes_;
  std::deque<sql::Facts> facts_;
  std::map<const db::Table*, std::optional<sql::Query>> views_;
  std::vector<const sql::Cte*> open_ctes_;
  std::map<std::pair<const sql::Expr*, const Scope*>, Scope*> subqueries_;
  std::map<std::pair<const sql::Expr*, const Scope*>, Term> terms_;
};

// The block, this one or one around it, that has the relation in its FROM list.
Scope& owner_of(Scope& scope, sql::RelationId id);

// The expressions in a FROM item itself, such as a function's call.
std::vector<const sql::Expr*> arguments_of(const sql::Relation& relation);

// All about one node but its operands. Not for columns and subqueries.
std::string label_of(const sql::Expr& node);

}  // namespace pgwhet::verify::errors
