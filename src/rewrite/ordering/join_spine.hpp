#pragma once

#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "rewrite/rule.hpp"

namespace pgwhet::rewrite::ordering {

// A copy of a block's FROM and WHERE, as an inner join of core relations followed by joins that lose none of its rows.
struct JoinSpine {
  struct Attachment {
    sql::Join::Kind kind = sql::Join::Kind::Left;
    sql::FromItem item;
    std::vector<sql::Expr> on;
  };

  std::vector<sql::Relation> core;
  std::vector<sql::Expr> conditions;  // They read no attachment.
  std::vector<Attachment> attached;

  [[nodiscard]] std::set<sql::RelationId> core_ids() const;
  [[nodiscard]] std::set<sql::RelationId> attached_ids() const;

  // The attachment that is just this relation, or null.
  [[nodiscard]] Attachment* attachment_of(sql::RelationId relation);

  // What decides which of a relation's rows are joined. Nothing if it is only a part of an attachment.
  [[nodiscard]] std::optional<std::vector<sql::Expr>> conditions_on(sql::RelationId relation);

  // Lets a core relation see all the others.
  void move_last(sql::RelationId relation);
};

// An outer join whose row of NULLs a filter rejects counts as inner. Nothing for a FULL JOIN, a lateral core relation,
// or any other filter on the nullable side of an outer join.
std::optional<JoinSpine> read_spine(const sql::Query& block);
void write_spine(Subject& subject, JoinSpine spine, sql::Query& block);

// Turns into attachments the core tables that are only joined along a foreign key, except for those in `needed`.
void attach_parents(Subject& subject, JoinSpine& spine, const std::set<sql::RelationId>& needed,
                    sql::Constraints& relies_on);

// Gives `rows` an output for each column of its relations that `block` uses, and makes the block read them from the
// derived table whose id is returned.
sql::RelationId hand_over_columns(Subject& subject, sql::Query& block, sql::Query& rows);

// Takes the core and its conditions out of the spine, as a query with no outputs.
sql::Query take_core(Subject& subject, JoinSpine& spine);

// Writes the spine to the block, with a derived table in place of the core, and returns its id. `cut` makes that
// table's query from one for all of the core's rows.
sql::RelationId replace_core(Subject& subject, sql::Query& block, JoinSpine spine,
                             const std::function<sql::Query(sql::Query)>& cut);

sql::Relation& relation_in(sql::Query& block, sql::RelationId id);

// The one place that reads a derived table or a CTE.
struct Use {
  sql::Query* reader = nullptr;
  sql::Relation* relation = nullptr;
  sql::Query* cte_owner = nullptr;  // Null for a derived table.
};
std::optional<Use> sole_use(Subject& subject, const sql::Query& source);

}  // namespace pgwhet::rewrite::ordering
