#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sql/tree/query.hpp"

// The ways in which a conjunct of WHERE searches a table, the rival, for the rows that come before the current one.
namespace pgwhet::rewrite::ordering {

struct Probe {
  enum class Kind : std::uint8_t {
    FewRivals,  // NOT EXISTS (...), or (SELECT count(*) ...) < places
    LeftJoin,   // compared IS NULL
    Extreme,    // compared = (SELECT max(...) ...)
    FirstRows,  // compared IN (SELECT ... ORDER BY ... LIMIT places), or = for one place
  };

  Kind kind = Kind::FewRivals;
  const sql::Relation* rival = nullptr;
  const std::vector<sql::Expr>* conditions = nullptr;
  const sql::Query* query = nullptr;    // Null for a LEFT JOIN.
  const sql::Expr* compared = nullptr;  // A column.
  std::int64_t places = 1;
};

std::optional<Probe> probe_of(sql::Query& block, const sql::Expr& condition);

// The LEFT JOIN whose nullable side is just this relation, or null.
sql::FromItem* left_join_to(sql::Query& block, sql::RelationId id);

}  // namespace pgwhet::rewrite::ordering
