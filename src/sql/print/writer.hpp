#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "sql/print/names.hpp"
#include "sql/print/printer.hpp"

// The inside of the printer.
namespace pgwhet::sql::printing {

// How tightly a piece of SQL binds, as in PostgreSQL's grammar.
enum class Precedence : std::uint8_t {
  Or,
  And,
  Not,
  Is,
  Comparison,
  In,  // With BETWEEN and LIKE.
  Operator,
  Sum,
  Product,
  Power,
  AtTimeZone,
  Collate,
  Sign,
  Cast,
  Call,  // Needs no parentheses, except before a subscript.
  Name,
};

struct Printed {
  std::string text;
  Precedence precedence = Precedence::Call;
};

// Its members are spread over the write_*.cpp files.
class Writer {
 public:
  Writer(const Query& statement, const Symbols& symbols, Style style)
      : symbols_(&symbols), style_(style), names_(statement, style == Style::AsWritten) {}

  std::string query(const Query& block);

 private:
  // write_query.cpp
  std::string with_clause(const Query& block);
  std::string set_operation(const SetOperation& operation);
  std::string values(const Values& source);
  void add_select(const Query& block, std::vector<std::string>& clauses);
  void add_order_and_limit(const Query& block, std::vector<std::string>& clauses);
  std::vector<std::string> outputs(const Query& block);
  std::size_t add_star(std::span<const Output> rest, std::vector<std::string>& items);
  [[nodiscard]] std::string default_name(const Expr& expr) const;
  std::string group_by(const Query& block);
  std::string grouping_set(const GroupingSet& set, const std::vector<std::string>& keys);
  std::string key(const Query& block, const Expr& expr, bool by_position, bool outputs_first);
  std::string conditions(std::string_view keyword, const std::vector<Expr>& conjuncts);

  // write_from.cpp
  std::string from_clause(const Query& block);
  std::string from_item(const FromItem& item);
  std::string relation(const Relation& relation);
  std::string table_scan(const TableScan& scan);
  std::string function_scan(const FunctionScan& scan);
  std::string column_definitions(const std::vector<Column>& columns);
  std::string alias(const Relation& relation, const std::string& own_name, const std::vector<std::string>& own_columns);
  [[nodiscard]] std::string name_list(const std::vector<std::string>& names) const;

  // write_expr.cpp
  Printed print(const Expr& expr);
  std::string text(const Expr& expr) { return print(expr).text; }
  std::string at_least(Precedence precedence, const Expr& expr);
  std::string above(Precedence precedence, const Expr& expr);
  std::string list(std::span<const Expr> items);
  Printed write(const Expr& expr, const Constant& constant);
  Printed write(const Expr& expr, const ColumnRef& column);
  Printed write(const Expr& expr, const Parameter& parameter);
  Printed write(const Expr& expr, const Cast& cast);
  Printed write(const Expr& expr, const Case& choice);
  Printed write(const Expr& expr, Choice choice);
  Printed write(const Expr& expr, const ArrayOf& array);
  Printed write(const Expr& expr, const RowOf& row);
  Printed write(const Expr& expr, const Collate& collate);
  Printed write(const Expr& expr, const Opaque& opaque);
  static Printed write(const Expr& expr, const CaseOperand& operand);
  static Printed write(const Expr& expr, const SubqueryOutput& output);

  // write_operators.cpp
  Printed write(const Expr& expr, const Operation& operation);
  Printed write(const Expr& expr, Logic logic);
  Printed write(const Expr& expr, Test test);
  Printed write(const Expr& expr, const RowComparison& comparison);
  Printed write(const Expr& expr, const Subquery& subquery);
  Printed quantified(const Expr& expr, const Operation& operation);
  Printed negation(const Expr& operand);
  Printed subquery_test(const Expr& expr, bool negated);
  std::vector<std::string> operands(const std::vector<Expr>& items, Logic connective);
  [[nodiscard]] Printed operator_name(const Operator& op) const;

  // write_calls.cpp
  Printed write(const Expr& expr, const Call& call);
  Printed write(const Expr& expr, const Aggregate& aggregate);
  Printed write(const Expr& expr, const Grouping& grouping);
  Printed write(const Expr& expr, const WindowCall& call);
  std::optional<Printed> sql_syntax(const std::string& name, const std::vector<Expr>& args);
  std::string invocation(const Call& call, const std::vector<Expr>& args, std::string_view before,
                         std::string_view after);
  std::string filter(const Box<Expr>& condition);
  std::string window(const Window& definition);
  std::string frame_bound(Frame::Bound bound, const std::optional<Expr>& offset);
  std::string sort_keys(const std::vector<SortKey>& keys);
  [[nodiscard]] std::string direction(const SortKey& key) const;

  const Symbols* symbols_;
  Style style_;
  Names names_;
  const Query* block_ = nullptr;
};

}  // namespace pgwhet::sql::printing
