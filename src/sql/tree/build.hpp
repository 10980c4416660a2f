#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sql/bind/symbols.hpp"
#include "sql/tree/query.hpp"

// Small steps for making and editing trees.
namespace pgwhet::sql {

const Expr& without_implicit_casts(const Expr& expr);

// What a function, aggregate or window function calls; null for anything else.
const Call* call_of(const Expr& expr);

// The function behind a call, an operator or a cast; null for anything else.
const Function* function_of(const Expr& node);

// The position of the output that is the same as `expr`.
std::optional<int> find_output(const Query& block, const Expr& expr);

// Whether the block folds its rows into groups, with or without GROUP BY.
bool is_aggregated(const Query& block);

// The block's set operation, if it is one.
const SetOperation* set_operation_of(const Query& block);

Expr column_of(const Relation& relation, int index);
Expr make_constant(const Type* type, std::optional<std::string> value);
Expr make_integer(Symbols& symbols, std::int64_t value);  // Typed as its literal would be.
Expr make_bigint(Symbols& symbols, std::int64_t value);   // As LIMIT and OFFSET hold it.
Expr make_test(Symbols& symbols, Test test, Expr operand);
Expr make_not(Expr operand);
Expr make_logic(Logic connective, std::vector<Expr> operands);  // Flat; one operand is returned as it is.

// Adds a condition to a list of conjuncts, keeping the list flat.
void add_conjunct(std::vector<Expr>& conjuncts, Expr condition);

// `wish`, numbered if need be so that it is not yet in `taken`, and added to it.
std::string claim_name(const std::string& wish, std::set<std::string>& taken);

// Hands out ids that a statement does not use yet.
class IdSource {
 public:
  explicit IdSource(const Query& statement);
  RelationId next() { return RelationId{next_++}; }

 private:
  std::uint32_t next_ = 0;
};

// Gives new ids to all that is declared inside, so that a copy can stand beside its original.
void renumber(Query& query, IdSource& ids);

// A subquery in FROM, with a column for each output.
Relation make_derived_table(Query query, std::string alias, RelationId id);

}  // namespace pgwhet::sql
