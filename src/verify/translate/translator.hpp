#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "verify/translate/shared_parts.hpp"
#include "verify/translate/world.hpp"

namespace pgwhet::verify {

// Where SQL leaves a choice to the server, as among ties, the choice is an uninterpreted function. A statement's n-th
// choice of a kind shares it with the other statement's n-th, and with nothing else.
class Choices {
 public:
  std::string next(const std::string& kind) { return kind + " #" + std::to_string(++counts_[kind]); }

 private:
  std::map<std::string, int> counts_;
};

bool is_immutable(const sql::Expr& expr);

// Whether a constant's literal has another value on another day, or in another time zone.
bool depends_on_the_session(const sql::Expr& expr);

// The types and collations at a call, which decide what a polymorphic function does.
std::string signature_of(const sql::Expr& call);

// Turns one statement into a bag. What it cannot model exactly it leaves uninterpreted, or it throws GiveUp.
// Its members are spread over the other files of this folder.
class Translator {
 public:
  Translator(World& world, const sql::Query& statement, Choices& choices, const SharedParts* shared = nullptr);

  // Columns to add to a statement's result, to compare its order.
  enum class Order : std::uint8_t {
    Ignore,
    KeysWithoutLimit,  // The sort keys, and every row.
    Keys,
    Rank,  // How many rows come before.
  };
  Bag statement(Order order) { return block(*statement_, nullptr, order); }

  // expressions.cpp
  Value value(const sql::Expr& expr, const Row& row);
  Truth truth(const sql::Expr& expr, const Row& row);

 private:
  // A row as ORDER BY sees it.
  struct Position {
    std::vector<Value> keys;
    Term tie_break = nullptr;  // Null where ties stay ties.
  };

  // blocks.cpp
  Bag block(const sql::Query& query, const Row* outer, Order order = Order::Ignore);
  Rows filtered_rows(const sql::Query& query, const Row* outer);
  void filter(Rows& rows, const std::vector<sql::Expr>& conditions);
  Bag finish(const sql::Query& query, Bag bag, const Row& context, Order order);
  Bag distinct(const Bag& bag, const std::vector<const sql::Expr*>& columns);
  Bag set_operation(const sql::Relation& relation, const Row* outer);
  Bag combine(const sql::SetOperation& operation, const Bag& left, const Bag& right,
              const std::vector<sql::Column>& columns);
  Bag matching(const Bag& bag, const std::vector<Value>& values, Term result);
  Value representative(const Bag& forms, Term number);

  // sources.cpp
  Rows join(const sql::FromItem& item, Rows rows);
  Rows outer_join(const sql::Join& join, Row row);
  void add_left_join(const Row& row, const sql::FromItem& nullable, const std::vector<sql::Expr>& on, bool with_matches,
                     Rows& result);
  Rows scan(const sql::Relation& relation, Row row);
  Bag source(const sql::Relation& relation, const Row& row);
  Bag subquery(const sql::Query& query, const Row& row);
  Bag cte(const sql::Relation& relation, const Row& row);
  Bag function_scan(const sql::Relation& relation, const Row& row);
  Bag unknown_rows(const std::string& name, const Terms& args, const std::vector<sql::Column>& columns);

  // grouping.cpp
  Rows group(const sql::Query& query, const Rows& input, const Row* outer);
  Row one_grouping(const sql::Query& query, const Rows& input, const std::vector<const sql::Expr*>& keys,
                   const std::set<int>& used, const std::map<const sql::Expr*, std::string>& aggregates);
  Value aggregate(const sql::Expr& call, const std::string& choice, const Rows& members, const Row& context);
  Value fold(const sql::Expr& call, const std::string& choice, const Bag& arguments, const Terms& direct);
  Value sum(const Bag& present);
  Bag column_of(const Bag& bag, std::size_t column);

  // ordering.cpp
  Term comes_before(const Position& a, const Position& b, std::span<const sql::SortKey> keys);
  Term tie_break(const std::string& choice, std::size_t summand, const Terms& variables);
  Position position(const Open& row, std::size_t summand, const sql::Query& query, const std::string& choice);
  Bag rows_before(const Bag& bag, const sql::Query& query, const Position& own, const std::string& choice,
                  const std::vector<Value>& partition = {});
  Bag first_of_each(const sql::Query& query, const Bag& bag);
  Bag limit(const sql::Query& query, const Bag& bag, const Row& context);
  Bag with_rank(const sql::Query& query, const Bag& bag);
  void add_windows(const sql::Query& query, Rows& rows);
  Value window(const sql::Expr& call, const sql::Window& definition, const Rows& rows, std::size_t own,
               const std::string& choice);
  Position position(const sql::Window& definition, const Row& row, std::size_t summand, const std::string& choice);

  // expressions.cpp
  std::vector<Value> values(const std::vector<sql::Expr>& exprs, const Row& row);
  [[nodiscard]] static const Value* computed(const sql::Expr& expr, const Row& row);
  Value computation(const sql::Expr& expr, const Row& row);
  Value case_of(const sql::Expr& expr, const Row& row);
  Value choice(const sql::Expr& expr, const Row& row);
  Value scalar_subquery(const sql::Expr& expr, const Row& row);
  std::optional<Truth> predicate(const sql::Expr& expr, const Row& row);
  Truth test(const sql::Expr& expr, const Row& row);
  Truth connect(sql::Logic logic, const std::vector<Truth>& parts);
  std::optional<Truth> list_comparison(const sql::Expr& expr, const Row& row);
  Truth row_comparison(const sql::Expr& expr, const Row& row);
  Truth quantified(bool is_any, const Bag& bag, const std::function<Truth(const std::vector<Value>&)>& comparison_with);
  Truth quantified(const sql::Expr& expr, const Row& row);
  Term has_rows(const sql::Query& query, const Row& row);

  // operators.cpp
  Value call(const sql::Function& function, const sql::Expr& expr, const std::vector<Value>& args);
  Value operation(const sql::Expr& expr, const std::vector<Value>& args);
  std::optional<Value> integer_arithmetic(const std::string& name, const std::vector<Value>& args);
  Value numeric_arithmetic(const std::string& name, Value a, Value b);
  Truth compare(const sql::Operator& op, const sql::Collation* collation, Value a, Value b);
  Term ordered(Term number, const sql::Collation* collation);
  Value cast(Value from, const sql::Type& from_type, const sql::Type& to_type, const std::string& way);

  World* world_;
  Algebra* algebra_;
  const sql::Query* statement_;
  Choices* choices_;
  const SharedParts* shared_;
  std::set<sql::ColumnId> used_columns_;
  std::map<sql::RelationId, const sql::Cte*> ctes_;
  bool has_correlated_cte_ = false;
  std::map<const sql::Query*, Bag> closed_queries_;
  std::vector<Value> case_operands_;
  std::vector<std::vector<Value>> subquery_outputs_;
};

// Throws GiveUp unless GROUP BY, DISTINCT and ORDER BY compare such values by their numbers.
void require_plain_equality(const sql::Collation* collation);

}  // namespace pgwhet::verify
