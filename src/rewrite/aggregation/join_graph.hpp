#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sql/facts/expressions.hpp"
#include "sql/facts/facts.hpp"

namespace pgwhet::rewrite::aggregation {

// A set of a graph's members, one bit each, in the order of FROM.
using Members = std::uint64_t;

inline bool is_subset(Members part, Members whole) { return (part & ~whole) == 0; }
std::vector<Members> each_of(Members members);

// Whether the values fix one row of each of these relations of the block.
sql::Proof fixes_rows(const sql::Facts& facts, const sql::Query& block, std::vector<const sql::Expr*> given,
                      const std::set<sql::RelationId>& relations);

// A FROM clause under construction: the product of the items that are not optional, a LEFT JOIN to each of the others,
// and then WHERE.
struct JoinList {
  struct Item {
    sql::FromItem from;
    bool optional = false;
    std::vector<sql::Expr> on;
  };
  std::vector<Item> items;  // At least one is not optional.
  std::vector<sql::Expr> where;
};

// A block's FROM and WHERE in the form of a JoinList. Both a filter and a product commute with a LEFT JOIN on its
// preserved side, so any tree of inner and one-sided joins has that form. A nullable side or a FULL JOIN is one member.
class JoinGraph {
 public:
  struct Condition {
    const sql::Expr* expr = nullptr;
    Members reads = 0;
    Members owner = 0;  // The optional member in whose ON it stands, if any.
  };

  // Nothing for fewer than two members, or with LATERAL or TABLESAMPLE.
  static std::optional<JoinGraph> of(const sql::Query& block, const sql::Facts& facts);

  [[nodiscard]] Members all() const { return (Members{1} << items_.size()) - 1; }
  [[nodiscard]] Members optional() const { return optional_; }
  [[nodiscard]] const std::vector<Condition>& conditions() const { return conditions_; }
  [[nodiscard]] const sql::FromItem& item(Members member) const;
  [[nodiscard]] std::set<sql::RelationId> ids(Members members) const;
  [[nodiscard]] Members read_by(const sql::Expr& expr) const;
  [[nodiscard]] sql::ExprTest is_column_of(Members members) const;

  // With all that the ON clauses of the optional ones read.
  [[nodiscard]] Members with_prerequisites(Members members) const;
  [[nodiscard]] Members neighbours(Members members) const;
  [[nodiscard]] Members reach(Members from, Members within) const;
  [[nodiscard]] std::vector<Members> components(Members within) const;

  // Whether the values fix one row of each of the members.
  [[nodiscard]] sql::Proof fixes_rows(const std::vector<const sql::Expr*>& given, Members members) const;

  // Whether each row of the required `members` that passes their own conditions is in a row of the whole join.
  [[nodiscard]] sql::Proof keeps_all_rows(Members members) const;

  // Estimates, which may choose a rewrite but not justify it.
  [[nodiscard]] Members with_lookups(Members known) const;  // Adds those that are joined on a key of theirs.
  [[nodiscard]] Members filtered() const;
  [[nodiscard]] Members picked_by_value() const;  // Filtered by an equality that is likely to keep few rows.
  [[nodiscard]] bool covers_key(Members member, const std::set<sql::ColumnId>& columns) const;
  [[nodiscard]] double rows(Members member) const;  // Not above 0 if unknown.
  [[nodiscard]] std::string name(Members member) const;

  // Copies of the members and of the WHERE conditions that read no others.
  [[nodiscard]] JoinList copy(Members members) const;

  // Makes the list the block's FROM and WHERE, with commas or with JOIN as the user wrote them.
  void install(JoinList list, sql::Query& block) const;

 private:
  JoinGraph(const sql::Query& block, const sql::Facts& facts) : block_(&block), facts_(&facts) {}

  void add(const sql::FromItem& item);
  Members add_member(const sql::FromItem& item);
  void add_conditions(const std::vector<sql::Expr>& conjuncts, Members owner);
  [[nodiscard]] sql::Proof follows_foreign_key(const sql::Relation& child, const sql::Relation& parent,
                                               std::set<const sql::Expr*>& unmet) const;
  [[nodiscard]] std::set<sql::ColumnId> columns_equated(Members member, Members known) const;

  const sql::Query* block_;
  const sql::Facts* facts_;
  std::vector<const sql::FromItem*> items_;
  std::map<sql::RelationId, Members> member_of_;
  std::vector<Condition> conditions_;
  Members optional_ = 0;
};

}  // namespace pgwhet::rewrite::aggregation
