#include "rewrite/aggregation/products.hpp"

#include <algorithm>
#include <set>

#include "rewrite/aggregation/grouping.hpp"

namespace pgwhet::rewrite::aggregation {

using namespace sql;

namespace {

bool is_integer(const Expr& value) {
  const db::Oid type = value.type->oid;
  return type == type_oid::kInt2 || type == type_oid::kInt4 || type == type_oid::kInt8;
}

bool is_numeric_product(const Expr& value) {
  const auto* operation = value.as<Operation>();
  return operation != nullptr && value.type->oid == type_oid::kNumeric && operation->op->is_builtin() &&
         operation->op->name == "*";
}

bool widens_an_integer(const Expr& value) {
  return value.is<Cast>() && value.type->oid == type_oid::kNumeric && value.type->typmod < 0 &&
         is_integer(value.args.front());
}

// A column that was seen before is finite, or the search would have ended.
bool is_finite(const Expr& value, const Facts& facts, std::set<ColumnId>& seen) {
  // A declared precision rules infinity out.
  if (is_integer(value) || widens_an_integer(value) ||
      (value.type->oid == type_oid::kNumeric && value.type->typmod >= 0)) {
    return true;
  }
  if (const auto* column = value.as<ColumnRef>()) {
    const std::vector<Facts::Definition> sources = facts.definitions(column->id);
    return !seen.insert(column->id).second || (sources.size() == 1 && is_finite(sources.front().expr(), facts, seen));
  }
  const bool keeps_finite = is_numeric_product(value) || value.is<Choice>() ||
                            (value.is<Aggregate>() && is_builtin_aggregate(value, {"sum"}));
  return keeps_finite &&
         std::ranges::all_of(value.args, [&](const Expr& each) { return is_finite(each, facts, seen); });
}

}  // namespace

std::vector<const Expr*> factors_of(const Expr& value) {
  if (!is_numeric_product(value)) {
    return {widens_an_integer(value) ? &value.args.front() : &value};
  }
  std::vector<const Expr*> factors = factors_of(value.args.front());
  std::ranges::copy(factors_of(value.args.back()), std::back_inserter(factors));
  return factors;
}

bool is_finite(const Expr& value, const Facts& facts) {
  std::set<ColumnId> seen;
  return is_finite(value, facts, seen);
}

}  // namespace pgwhet::rewrite::aggregation
