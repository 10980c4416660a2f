#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "rewrite/rule.hpp"

// Drops a table of which each row of another, its heir, finds exactly one row. The table may be inner-joined, or be in
// an EXISTS or IN that is a condition of the heir's block.
namespace pgwhet::rewrite {

struct Redundancy {
  std::map<int, int> key;  // The table's columns that must equal the heir's.
  bool same_row = false;   // Then the heir has all of the table's columns, and else only the key.
  sql::Constraints relies_on;
};

// The ways in which a table may be redundant, if the query equates the key.
using Redundancies = std::vector<Redundancy> (*)(const sql::Relation& table, const sql::Relation& heir);

// `reason` ends the sentence "The join to TABLE ...".
std::vector<Match> drop_redundant_tables(Subject& subject, Redundancies redundancies, std::string_view reason);

}  // namespace pgwhet::rewrite
