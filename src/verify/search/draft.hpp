#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "verify/search/schema.hpp"

// A database in the making: rows of cells that have no values yet, and goals for those values to meet.
namespace pgwhet::verify::search {

using TermId = std::size_t;
using CellId = std::size_t;

// A value as goals see it. Truth is the number 1 or 0.
struct Datum {
  enum class State : std::uint8_t { Unknown, Null, Known };

  State state = State::Unknown;
  std::optional<Number> number;
  std::string text;              // As it is written, if it came from a constant or a cell.
  const Shape* shape = nullptr;  // Of `text`.

  static Datum of(const Shape& shape, const Value& value);
  static Datum of(Number position) { return {.state = State::Known, .number = position}; }
  static Datum null() { return {.state = State::Null}; }

  [[nodiscard]] bool is_known() const { return state == State::Known; }
  [[nodiscard]] bool is_null() const { return state == State::Null; }
};

enum class Op : std::uint8_t {
  Constant,  // Also what is not modelled, as an unknown datum.
  Cell,
  Add,  // Of any number of terms.
  Subtract,
  Multiply,
  Divide,
  Modulo,
  Abs,
  Floor,  // These three go to a multiple of the term's unit.
  Round,
  Truncate,
  Field,
  Length,
  Deviation,
  Least,
  Greatest,
  Coalesce,
  If,
  Less,
  LessOrEqual,
  Equal,
  Like,
  IsNull,
  Not,
  And,
  Or,
};

struct Term {
  Op op = Op::Constant;
  std::vector<TermId> args;
  Datum datum;
  CellId cell = 0;
  Number unit = 1;
  Field field = Field::Year;
  const sql::Query* counted = nullptr;  // The block whose rows it counts, or is computed from a count of.
  std::size_t size = 1;                 // As a tree.
};

// Cells that have been made equal are one.
struct Cell {
  const Shape* shape = nullptr;
  CellId same_as = 0;
  Datum datum;
  bool nullable = true;
  bool is_key = false;
  bool is_joined = false;
  bool is_aimed = false;    // Some goal speaks of it.
  std::size_t ordinal = 0;  // Of its row in its table.
  std::string pin;          // The constant that it has to equal, if any.
};

struct Goal {
  enum class Rank : std::uint8_t {
    Wish = 1,
    Condition = 4,
    Rule = 16,  // As with CHECK, NULL meets it.
  };

  TermId condition = 0;
  Rank rank = Rank::Condition;
};

class Draft {
 public:
  struct Sketch {
    std::size_t table = 0;
    std::size_t ordinal = 0;
    std::map<std::size_t, CellId> cells;  // By column; only those that something has asked for.
    std::optional<std::size_t> merged_into;
  };

  Draft(const Schema& schema, const std::vector<Shape>& parameters);

  std::size_t add_row(std::size_t table);
  [[nodiscard]] const std::vector<std::size_t>& rows_of(std::size_t table) const { return by_table_[table]; }

  CellId cell_at(std::size_t row, std::size_t column);
  CellId root(CellId id);
  Cell& cell(CellId id) { return cells[root(id)]; }

  // False, and nothing is done, unless they hold the same kind of value.
  bool unify(CellId a, CellId b);

  // Makes one row of those that have the same key.
  void merge_rows();

  // Equal for cells that are bound to hold the same values.
  std::string signature(std::size_t row, const Columns& columns);

  TermId add(Term term);
  TermId apply(Op op, std::vector<TermId> args) { return add({.op = op, .args = std::move(args)}); }
  TermId constant(Datum datum) { return add({.datum = std::move(datum)}); }
  TermId number(Number value) { return constant(Datum::of(value)); }
  TermId read(CellId id) { return add({.op = Op::Cell, .cell = id}); }
  static TermId unknown() { return 0; }

  void want(TermId condition, Goal::Rank rank = Goal::Rank::Condition);
  void equate(TermId a, TermId b);

  std::vector<CellId> cells_in(TermId term);

  std::vector<Term> terms;
  std::vector<Cell> cells;  // The parameters come first.
  std::vector<Sketch> rows;
  std::vector<Goal> goals;

 private:
  bool merge_rows_on(std::size_t table, const Columns& key);

  const Schema* schema_;
  std::vector<std::vector<std::size_t>> by_table_;
};

}  // namespace pgwhet::verify::search
