#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "verify/search/constants.hpp"
#include "verify/search/draft.hpp"
#include "verify/search/style.hpp"

namespace pgwhet::verify::search {

// What one search's drafts have found out about the statements.
struct Lore {
  std::map<const sql::Query*, std::set<std::size_t>> counts;  // That conditions ask of a block's groups.
  std::map<const sql::Query*, std::string> forms;             // Of scalar subqueries; empty for a correlated one.
};

// Adds rows to a draft that a statement's blocks would read, with the goals that take them through its joins and
// filters. Where there are several ways through, as with OR, it takes one by chance.
class Instantiator {
 public:
  Instantiator(Draft& draft, const Schema& schema, Constants& constants, const Style& style, Random& random, Lore& lore,
               const Deadline& deadline)
      : draft_(draft),
        schema_(schema),
        constants_(constants),
        style_(style),
        random_(random),
        lore_(lore),
        deadline_(deadline) {}

  void add_statement(const sql::Query& statement);

  // For one of a table's rules or policies.
  void apply_to(std::size_t row, const sql::Query& rule, Goal::Rank rank);

 private:
  using Terms = std::vector<TermId>;
  using Demands = std::map<int, std::string>;  // Constants that outputs are compared with.

  // A relation's present row. One that an outer join has left out has neither.
  struct Binding {
    const sql::TableScan* scan = nullptr;
    std::size_t row = 0;
    Terms outputs;
  };

  // Blocks and relations, in instantiate_blocks.cpp.
  Terms block(const sql::Query& query, const Demands& demands = {}, std::size_t copies = 1);
  Terms group(const sql::Query& query, const Demands& demands);
  void member(const sql::Query& query, const Demands& demands);
  std::size_t rows_to_pass_limit(const sql::Query& query);
  std::size_t members_of(const sql::Query& query);
  void from_item(const sql::FromItem& item, const sql::Query& query, const Demands& demands);
  void leave_out(const sql::FromItem& item);
  Binding relation(const sql::Relation& relation, const Demands& demands);
  Binding table_row(const sql::TableScan& scan);
  Terms cte_row(sql::RelationId id, const Demands& demands);
  Terms set_operation(const sql::SetOperation& operation, const Demands& demands);
  Demands demands_on(const sql::Relation& relation, const sql::Query& query, const Demands& demands);
  [[nodiscard]] bool can_meet(const sql::Query& branch, const Demands& demands) const;
  std::size_t make_room_for(std::size_t count);
  [[nodiscard]] bool is_full() const;

  // Conditions, in instantiate_conditions.cpp.
  void require(const sql::Expr& condition, bool want);
  void require_logic(const sql::Expr& condition, bool want);
  void require_subquery(const sql::Expr& condition, bool want);
  void require_comparison(const sql::Operator& op, TermId left, TermId right, bool want);
  TermId comparison(const sql::Operator& op, TermId left, TermId right);
  void note_count(TermId count, TermId bound, sql::Comparison how);
  TermId operation(const sql::Expr& expr);
  TermId test(sql::Test kind, const sql::Expr& operand);
  TermId row_comparison(const sql::Expr& expr);
  std::optional<Terms> list(const sql::Expr& array);

  // Values, in instantiate_values.cpp.
  TermId term(const sql::Expr& expr);
  Terms terms(const std::vector<sql::Expr>& exprs);
  TermId column(const sql::ColumnId& id);
  TermId arithmetic(const sql::Expr& expr, const Terms& args);
  TermId cast(const sql::Expr& expr);
  TermId call(const sql::Expr& expr);
  TermId choice(const sql::Expr& expr);
  TermId aggregate(const sql::Expr& expr);
  TermId window(const sql::Expr& expr);
  TermId subquery(const sql::Expr& expr);
  TermId rounded(Op op, TermId value, Number unit);
  Kind kind_of(const sql::Expr& expr) { return constants_.shape(*expr.type).kind; }

  Draft& draft_;
  const Schema& schema_;
  Constants& constants_;
  const Style& style_;
  Random& random_;
  Lore& lore_;
  const Deadline& deadline_;

  std::map<sql::RelationId, Binding> bindings_;
  std::map<sql::RelationId, const sql::Cte*> ctes_;
  std::map<const sql::Expr*, Terms> aggregated_;  // An aggregate's argument, for each member of its group.
  std::map<std::string, TermId> scalars_;         // A second row for one of these would be an error.
  std::set<const sql::Query*> limits_passed_;
  const sql::Query* block_ = nullptr;
  Terms subquery_outputs_;
  TermId case_operand_ = 0;
  std::optional<std::size_t> subject_;  // The row that a rule is applied to.
  std::size_t blocks_made_ = 0;
  std::size_t largest_count_ = 0;
  int recursion_ = 0;
};

}  // namespace pgwhet::verify::search
