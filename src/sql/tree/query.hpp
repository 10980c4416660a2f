#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "db/table.hpp"
#include "sql/tree/expr.hpp"

// Query blocks as SQL has them. Trees are plain values: copy one, edit the copy, and have the binder render it.
namespace pgwhet::sql {

struct FromItem;

struct Column {
  std::string name;
  const Type* type = nullptr;
  const Collation* collation = nullptr;
};

struct TableSample {
  std::string method;  // As SQL.
  std::vector<Expr> args;
  std::optional<Expr> seed;
};

// A table or view.
struct TableScan {
  const db::Table* table = nullptr;
  std::vector<std::string> column_names;  // The table's own, whatever the alias calls them.
  bool only = false;
  std::optional<TableSample> sample;
  bool qualified = false;  // Spelling: without it, the search path must find the table.
};

struct DerivedTable {
  Box<Query> query;
};

struct CteScan {
  RelationId cte{};
};

struct FunctionScan {
  struct Item {
    Expr call;
    std::vector<Column> definitions;  // For a function that returns record.
  };
  std::vector<Item> items;
  bool with_ordinality = false;
};

// XMLTABLE or JSON_TABLE, as an Opaque expression.
struct OpaqueScan {
  Expr syntax;
};

// Values and SetOperation are always the only FROM item of a block that outputs their columns in order, and that adds
// nothing but WITH, ORDER BY and LIMIT.
struct Values {
  std::vector<std::vector<Expr>> rows;
};

struct SetOperation {
  enum class Kind : std::uint8_t { Union, Intersect, Except };

  Kind kind = Kind::Union;
  bool all = false;
  std::vector<Query> branches;  // Two or more, combined from the left.
};

struct Relation {
  RelationId id{};
  std::string alias;  // A wish: the printer changes it where it would clash.
  std::vector<Column> columns;
  bool lateral = false;
  bool names_columns = false;  // Spelling: the alias has a column list.
  std::variant<TableScan, DerivedTable, CteScan, FunctionScan, OpaqueScan, Values, SetOperation> source;

  template <typename Source>
  [[nodiscard]] Source* as() {
    return std::get_if<Source>(&source);
  }
  template <typename Source>
  [[nodiscard]] const Source* as() const {
    return std::get_if<Source>(&source);
  }
};

// A join has no columns of its own: those merged by USING are bound to expressions over its inputs.
struct Join {
  enum class Kind : std::uint8_t { Inner, Left, Right, Full };

  Kind kind = Kind::Inner;
  Box<FromItem> left;
  Box<FromItem> right;
  std::vector<Expr> on;                    // Conjuncts. Only an inner join may have none.
  std::vector<std::string> using_columns;  // Spelling.
};

struct FromItem {
  std::variant<Relation, Join> item;

  [[nodiscard]] Relation* relation() { return std::get_if<Relation>(&item); }
  [[nodiscard]] const Relation* relation() const { return std::get_if<Relation>(&item); }
  [[nodiscard]] Join* join() { return std::get_if<Join>(&item); }
  [[nodiscard]] const Join* join() const { return std::get_if<Join>(&item); }
};

struct Cte {
  enum class Materialization : std::uint8_t { Default, Always, Never };

  RelationId id{};
  std::string name;
  std::vector<std::string> column_names;  // Only if they differ from the query's own.
  Box<Query> query;
  Materialization materialization = Materialization::Default;
  bool recursive = false;
  std::optional<Expr> search_and_cycle;  // Opaque; these clauses add columns after the query's own.
};

struct Output {
  Expr expr;
  std::string name;
  bool from_star = false;  // Spelling.
};

struct GroupKey {
  Expr expr;
  bool by_position = false;  // Spelling.
};

struct GroupingSet {
  enum class Kind : std::uint8_t { Simple, Rollup, Cube, Sets };

  Kind kind = Kind::Simple;
  std::vector<int> keys;  // For Simple: into the block's group_by.
  std::vector<GroupingSet> members;
};

struct Frame {
  enum class Unit : std::uint8_t { Range, Rows, Groups };
  enum class Bound : std::uint8_t { UnboundedPreceding, Preceding, CurrentRow, Following, UnboundedFollowing };
  enum class Exclusion : std::uint8_t { None, CurrentRow, Group, Ties };

  Unit unit = Unit::Range;
  Bound start = Bound::UnboundedPreceding;
  Bound end = Bound::CurrentRow;
  std::optional<Expr> start_offset;
  std::optional<Expr> end_offset;
  Exclusion exclusion = Exclusion::None;
  bool between = true;  // Spelling.
};

struct Window {
  std::string name;  // Spelling; empty if it was written inline.
  std::vector<Expr> partition_by;
  std::vector<SortKey> order_by;
  std::optional<Frame> frame;
};

// Every clause holds its own expressions over the FROM items. None refers to an output by name or position.
struct Query {
  // Defined out of line, to keep the files that copy trees quick to compile.
  Query();
  Query(const Query& other);
  Query(Query&& other) noexcept;
  Query& operator=(const Query& other);
  Query& operator=(Query&& other) noexcept;
  ~Query();

  std::vector<Cte> ctes;
  bool with_recursive = false;
  std::vector<FromItem> from;
  std::vector<Expr> where;  // Conjuncts.
  std::vector<GroupKey> group_by;
  std::vector<GroupingSet> grouping_sets;  // If any, they say how group_by is used; their product is taken.
  bool distinct_grouping_sets = false;
  std::vector<Expr> having;  // Conjuncts.
  std::vector<Window> windows;
  std::vector<Output> outputs;
  bool distinct = false;
  std::vector<Expr> distinct_on;
  std::vector<SortKey> order_by;
  std::optional<Expr> offset;
  std::optional<Expr> limit;
  bool with_ties = false;
};

}  // namespace pgwhet::sql
