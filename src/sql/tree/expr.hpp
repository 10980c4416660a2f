#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sql/tree/box.hpp"
#include "sql/tree/symbol.hpp"

// Bound expressions. Members marked "spelling" record how the user wrote something: the printer follows them while
// they still fit, and they never change the meaning.
namespace pgwhet::sql {

struct Expr;
struct Query;

// Names one FROM item or CTE. It is unique within a statement, and survives moves and renames.
enum class RelationId : std::uint32_t {};

struct ColumnId {
  static constexpr int kWholeRow = -100;  // Other negative indexes are system columns, numbered as on the server.

  RelationId relation{};
  int index = 0;  // Into the relation's columns.
  auto operator<=>(const ColumnId&) const = default;
};

struct ColumnRef {
  ColumnId id;
  bool qualified = true;  // Spelling.
};

enum class CastSpelling : std::uint8_t { None, DoubleColon, Cast, Prefix };

struct Constant {
  std::optional<std::string> value;  // As the type's output function prints it; nullopt is NULL.
  std::string literal;               // Spelling: the user's token, or empty.
  CastSpelling cast = CastSpelling::DoubleColon;
};

struct Parameter {
  int number = 1;
  CastSpelling cast = CastSpelling::None;
};

struct Call {
  const Function* function = nullptr;
  bool variadic = false;                    // The last argument is an array of the variadic values.
  std::vector<std::string> argument_names;  // Empty, or one for each argument: `name => value`.
  bool sql_syntax = false;                  // Spelling: EXTRACT(year FROM d), d AT TIME ZONE z.
  bool qualified = false;                   // Spelling.
  std::vector<std::string> pieces;          // For JSON_ARRAYAGG and JSON_OBJECTAGG: the text around the arguments.
};

// One argument, or two.
struct Operation {
  enum class Form : std::uint8_t {
    Plain,
    Any,  // x op ANY (array), which IN (list) also is.
    All,
    IsDistinct,
    NullIf,
  };

  const Operator* op = nullptr;
  Form form = Form::Plain;
  bool from_between = false;  // Spelling.
};

// Of its one argument, to the expression's type.
struct Cast {
  enum class Method : std::uint8_t { Function, Relabel, ViaText, Array, Domain, Row };

  Method method = Method::Relabel;
  const Function* function = nullptr;
  CastSpelling spelling = CastSpelling::None;  // None is an implicit cast.
};

// AND and OR are flat: neither has an argument of its own kind.
enum class Logic : std::uint8_t { And, Or, Not };

// IS NULL on a composite value looks at its fields.
enum class Test : std::uint8_t { IsNull, IsNotNull, IsTrue, IsNotTrue, IsFalse, IsNotFalse, IsUnknown, IsNotUnknown };

// Arguments: the operand if there is one, then each condition and its result, then the ELSE value.
struct Case {
  bool has_operand = false;
};

// In a condition, the operand of the nearest CASE that has one.
struct CaseOperand {};

enum class Choice : std::uint8_t { Coalesce, Greatest, Least };

struct ArrayOf {
  bool from_list = false;  // Spelling: IN (...), or variadic arguments.
  CastSpelling cast = CastSpelling::None;
};

struct RowOf {
  bool keyword = true;  // Spelling.
};

// Arguments: the left row's fields, then the right row's. Only for < <= >= >; the parser expands = and <>.
struct RowComparison {
  std::vector<const Operator*> operators;
};

// Gives its argument the expression's collation.
struct Collate {};

struct SortKey {
  Box<Expr> expr;
  const Operator* op = nullptr;  // The ordering operator: `>` for DESC.
  bool descending = false;
  bool nulls_first = false;
  bool by_position = false;  // Spelling.
};

struct Aggregate {
  Call call;
  bool star = false;
  bool distinct = false;
  bool within_group = false;  // Then the arguments are the direct ones, and `order_by` has those aggregated.
  std::vector<SortKey> order_by;
  Box<Expr> filter;
  int levels_up = 0;  // Above 0, it belongs to an enclosing block.
};

// GROUPING(arguments)
struct Grouping {
  int levels_up = 0;
};

struct WindowCall {
  Call call;
  bool star = false;
  Box<Expr> filter;
  int window = 0;  // Into its block's windows.
};

// For Any, All and RowCompare, the one argument is the test, with SubqueryOutput on the right of each comparison.
struct Subquery {
  enum class Kind : std::uint8_t { Exists, Any, All, RowCompare, Scalar, Array };

  Kind kind = Kind::Scalar;
  Box<Query> query;
};

struct SubqueryOutput {
  int index = 0;
};

// What no rule understands, such as XML, SQL/JSON, subscripts and CURRENT_DATE: text around the arguments, with one
// more piece than there are arguments. Assume of it only that it is not volatile.
struct Opaque {
  std::vector<std::string> pieces;
  std::vector<int> enclosed;  // The arguments that need parentheses unless they are simple.
};

struct Expr {
  using Node = std::variant<Constant, ColumnRef, Parameter, Call, Operation, Cast, Logic, Test, Case, CaseOperand,
                            Choice, ArrayOf, RowOf, RowComparison, Collate, Aggregate, Grouping, WindowCall, Subquery,
                            SubqueryOutput, Opaque>;

  // Defined out of line, since the variant makes them slow to compile.
  Expr(Node what, const Type* result_type, std::vector<Expr> arguments = {}, const Collation* collate = nullptr);
  Expr(const Expr& other);
  Expr(Expr&& other) noexcept;
  Expr& operator=(Expr other) noexcept;  // By value, so that an expression can be replaced by a part of itself.
  ~Expr();

  template <typename Kind>
  [[nodiscard]] Kind* as() {
    return std::get_if<Kind>(&node);
  }
  template <typename Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&node);
  }
  template <typename Kind>
  [[nodiscard]] bool is() const {
    return std::holds_alternative<Kind>(node);
  }
  template <typename Enum>
  [[nodiscard]] bool is(Enum value) const {
    return is<Enum>() && *as<Enum>() == value;
  }

  Node node;
  const Type* type;
  std::vector<Expr> args;
  const Collation* collation;                  // Of the result; null if its type has none.
  const Collation* input_collation = nullptr;  // What a function or operator compares with.
};

}  // namespace pgwhet::sql
