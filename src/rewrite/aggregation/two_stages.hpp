#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rewrite/aggregation/join_graph.hpp"
#include "rewrite/rule.hpp"

// Aggregation in two stages. The lower one groups some of a block's relations by all that the rest of the block reads
// of them, so the rows of one group would all have met the same partners and ended in the same final groups. The upper
// one combines the partial results, and weighs what comes from other relations by the size of the group.
//
// A lower key stands for all values that equal it. So it is of a type whose equal values are identical, or else is only
// joined on, grouped by or made DISTINCT: `x::text` tells 1.0 from 1.00.
//
// NULLs: NULL keys make one group, which fares above as each of its rows did. A partial sum, min or max of no values is
// NULL, which the upper stage skips. A count of nothing is 0 but a sum of no counts is NULL, and so is coalesced. Where
// a LEFT JOIN finds no group, its row of NULLs counts once.
//
// Errors: the lower stage also sees rows that find no partner, so its keys and aggregates must be unable to fail.
// An aggregate may where every row finds one.
// Conditions only move to where the planner could have put them. An average divides by a count that is 0 only where
// the sum is NULL.
namespace pgwhet::rewrite::aggregation {

struct Staging {
  std::set<sql::RelationId> lower;
  bool optional = false;         // The lower stage is the nullable side of a LEFT JOIN.
  bool wide_partials = false;    // Counts are numeric, since they may become products.
  bool one_row_each = false;     // Each final group is one row, so nothing is left to combine.
  bool every_row_joins = false;  // The original aggregates every row of the lower stage.
  bool groups_distinct = false;  // The argument of count(DISTINCT) becomes a lower key.
};

struct Stages {
  sql::Query block;  // Without WITH.
  sql::RelationId lower{};
  std::vector<sql::Expr> keys;  // In terms of the original block.
  bool has_partials = false;
};

// The lower stage is `members`: one optional member, or any that are not. Its alias ends in `name`.
std::optional<Stages> stage_members(Subject& subject, const sql::Query& block, const JoinGraph& graph, Members members,
                                    const std::string& name, Staging staging = {});

// The lower stage is the whole of FROM and WHERE.
std::optional<Stages> stage_input(Subject& subject, const sql::Query& block, Staging staging = {});

// Whether the keys seem to leave the member's rows each in a group of its own.
bool groups_nothing(const Stages& stages, const JoinGraph& graph, Members member);

// Whether it looks like a lower stage, which there is no point in splitting again.
bool is_lower_stage(const sql::Relation& relation);

// The blocks that neither are a lower stage nor read one.
std::vector<sql::Query*> without_stages(std::vector<sql::Query*> blocks, const sql::Query& statement);

}  // namespace pgwhet::rewrite::aggregation
