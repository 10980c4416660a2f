// (SELECT count(*) FROM s WHERE ...) > 0   =>  EXISTS (SELECT 1 FROM s WHERE ...)
// (SELECT count(*) FROM s WHERE ...) >= 3  =>  (SELECT count(*) FROM (SELECT 1 FROM s WHERE ... LIMIT 3) f) >= 3
//
// Counting reads every row, while the answer is known after the first few, and EXISTS can become a join. The first form
// is CountToExists, which also makes NOT EXISTS of `= 0` and `< 1`. The second is LimitCount.
//
// The subquery's value is one count, and it is compared with an integer constant or, for LimitCount, a parameter.
// CountToExists also takes a block whose only aggregate is such a count: SELECT count(*) > 0 FROM s.
//
// NULLs: count(x) skips them, so `x IS NOT NULL` is added. A subquery with a one-group GROUP BY gives NULL for no rows,
// so that `= 0` is never true of its count(*). It is rewritten only under coalesce(..., 0), or where no rows fail the
// test and NULL acts as false.
//
// Errors: as a join, the subquery's conditions can meet rows that its correlation kept from them, so none may fail.

#include <charconv>
#include <utility>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/subqueries/aggregates.hpp"
#include "rewrite/subqueries/membership.hpp"
#include "rewrite/subqueries/rules.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace subqueries;

namespace {

constexpr int kMaxBound = 10'000;

struct CountTest {
  const Query* query = nullptr;
  int side = 0;
  int decisive_rows = 0;  // More rows than these do not change the answer.
  bool holds_for_none = false;
  const Expr* parameter = nullptr;  // If it is the bound, the two above are unknown.

  [[nodiscard]] const Expr& count() const { return query->outputs.front().expr; }
};

std::optional<int> small_integer(const Expr& expr) {
  const Expr& literal = without_implicit_casts(expr);
  const auto* constant = literal.as<Constant>();
  if (constant == nullptr || !constant->value || literal.type->category != 'N') {
    return std::nullopt;
  }
  const std::string& text = *constant->value;
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool fits = error == std::errc() && end == text.data() + text.size() && value >= 0 && value <= kMaxBound;
  return fits ? std::optional(value) : std::nullopt;
}

bool is_integer_parameter(const Expr& expr) {
  const db::Oid type = expr.type->oid;
  return expr.is<Parameter>() && (type == type_oid::kInt2 || type == type_oid::kInt4 || type == type_oid::kInt8);
}

bool holds_for_zero(Comparison comparison, int bound) {
  using enum Comparison;
  return bound == 0 ? comparison == Equal || comparison == LessOrEqual || comparison == GreaterOrEqual
                    : comparison == NotEqual || comparison == LessOrEqual || comparison == Less;
}

bool can_be_tested_row_by_row(const Query& query, const Facts& facts) {
  const Expr& count = query.outputs.front().expr;
  return is_count(count) && folds_into_one_row(query) && !query.from.empty() &&
         (count.args.empty() || !is_null_tested_by_field(*count.args.front().type)) && !anything_may_fail(query, facts);
}

std::optional<CountTest> as_count_test(const Site& site, const Facts& facts) {
  const auto* operation = site.expr->as<Operation>();
  if (operation == nullptr || operation->form != Operation::Form::Plain || !operation->op->is_builtin() ||
      operation->op->comparison == Comparison::None) {
    return std::nullopt;
  }
  for (int side = 0; side < 2; ++side) {
    const Expr& operand = without_implicit_casts(site.expr->args[side]);
    const bool coalesced =
        operand.is(Choice::Coalesce) && operand.args.size() == 2 && small_integer(operand.args.back()) == 0;
    const Query* query = subquery_of(coalesced ? operand.args.front() : operand, Subquery::Kind::Scalar);
    if (query == nullptr || !can_be_tested_row_by_row(*query, facts)) {
      continue;
    }
    const bool counts_none_as_zero = query->group_by.empty() || coalesced;
    const Expr& other = without_implicit_casts(site.expr->args[1 - side]);
    if (counts_none_as_zero && is_integer_parameter(other)) {
      return CountTest{.query = query, .side = side, .parameter = &other};
    }
    const std::optional<int> bound = small_integer(other);
    if (!bound) {
      continue;
    }
    const Comparison comparison = side == 0 ? operation->op->comparison : mirrored(operation->op->comparison);
    const bool stops_at_bound = comparison == Comparison::Less || comparison == Comparison::GreaterOrEqual;
    const CountTest test{.query = query,
                         .side = side,
                         .decisive_rows = stops_at_bound ? *bound : *bound + 1,
                         .holds_for_none = holds_for_zero(comparison, *bound)};
    if (counts_none_as_zero || (site.null_acts_as_false && !test.holds_for_none)) {
      return test;
    }
  }
  return std::nullopt;
}

Query counted_rows(const CountTest& test, Symbols& symbols) {
  Query rows = rows_of(*test.query);
  if (const Box<Expr>& filter = test.count().as<Aggregate>()->filter) {
    add_conjunct(rows.where, *filter);
  }
  for (const Expr& argument : test.count().args) {
    if (!argument.is<Constant>() || !argument.as<Constant>()->value) {
      rows.where.push_back(make_test(symbols, Test::IsNotNull, argument));
    }
  }
  return rows;
}

Expr as_exists(const CountTest& test, Symbols& symbols) {
  Expr exists = exists_row(counted_rows(test, symbols), symbols);
  return test.holds_for_none ? make_not(std::move(exists)) : exists;
}

// The block's output with EXISTS for the test of its own count, so that it needs no FROM.
std::optional<Expr> without_own_count(const Query& block, Subject& subject) {
  if (block.outputs.size() != 1 || block.outputs.front().expr.is<Aggregate>() ||
      !contains(block.outputs.front().expr, is_count) || !block.group_by.empty() || !block.order_by.empty() ||
      !folds_into_one_row(block)) {
    return std::nullopt;
  }
  Expr value = block.outputs.front().expr;
  int aggregates = 0;
  for_each_aggregate(value, [&](Expr& aggregate) {
    Query counting = rows_of(block);
    counting.outputs.push_back({.expr = aggregate});
    aggregate = make_scalar_subquery(std::move(counting));
    ++aggregates;
  });
  bool replaced = false;
  descend(value, [&](Expr& part) {
    if (const auto test = as_count_test({.expr = &part}, subject.facts); test && test->decisive_rows == 1) {
      part = as_exists(*test, subject.symbols);
      replaced = true;
    }
    return !replaced;
  });
  return replaced && aggregates == 1 ? std::optional(std::move(value)) : std::nullopt;
}

// A large or NULL parameter gives LIMIT NULL, which is no limit.
std::optional<Expr> limit_for(const CountTest& test, Subject& subject) {
  if (test.parameter == nullptr) {
    return test.decisive_rows < 2 ? std::nullopt : std::optional(make_bigint(subject.symbols, test.decisive_rows));
  }
  Expr bound = *test.parameter;
  bound.as<Parameter>()->cast = CastSpelling::DoubleColon;
  return subject.compose("CASE WHEN {0} <= " + std::to_string(kMaxBound) + " THEN greatest({0}, 0)::bigint + 1 END",
                         {bound});
}

bool is_limited_already(const Query& query) {
  const Relation* only = query.from.size() == 1 ? query.from.front().relation() : nullptr;
  return only != nullptr && only->as<DerivedTable>() != nullptr && only->as<DerivedTable>()->query->limit.has_value();
}

Expr limited_count(Subject& subject, const CountTest& test, const Expr& count_all, const Expr& limit) {
  Query rows = counted_rows(test, subject.symbols);
  rows.distinct = test.count().as<Aggregate>()->distinct;
  rows.outputs.push_back(rows.distinct ? Output{.expr = test.count().args.front(), .name = "value"}
                                       : Output{.expr = make_integer(subject.symbols, 1), .name = "?column?"});
  rows.limit = limit;
  Query counting;
  counting.from.push_back({make_derived_table(std::move(rows), "first_rows", subject.ids.next())});
  counting.outputs.push_back({.expr = count_all, .name = "count"});
  return make_scalar_subquery(std::move(counting));
}

}  // namespace

std::vector<Match> count_to_exists(Subject& subject) {
  constexpr const char* kCause =
      "All rows were counted only to learn whether there is one; EXISTS stops at the first, and can run as a join.";
  std::vector<Match> matches;
  for_each_site(subject.statement, [&](const Site& site) {
    if (const std::optional<CountTest> test = as_count_test(site, subject.facts); test && test->decisive_rows == 1) {
      matches.push_back({.cause = kCause, .apply = [&subject, site, test = *test] {
                           site.replace(as_exists(test, subject.symbols), subject.ids);
                         }});
    }
  });
  for (Query* block : all_blocks(subject.statement)) {
    if (std::optional<Expr> value = without_own_count(*block, subject)) {
      matches.push_back({.cause = kCause, .apply = [block, value = std::move(*value)] {
                           Query answer;
                           answer.outputs.push_back({.expr = value, .name = block->outputs.front().name});
                           *block = std::move(answer);
                         }});
    }
  }
  return matches;
}

std::vector<Match> limit_count(Subject& subject) {
  std::vector<Match> matches;
  for_each_site(subject.statement, [&](const Site& site) {
    const std::optional<CountTest> test = as_count_test(site, subject.facts);
    const std::optional<Expr> limit =
        test && !is_limited_already(*test->query) ? limit_for(*test, subject) : std::nullopt;
    if (!limit) {
      return;
    }
    if (const std::optional<Expr> count_all = subject.compose("count(*)")) {
      matches.push_back({.cause = "A subquery counted all of its rows to compare them with a small number; it now "
                                  "stops once the answer is known.",
                         .apply = [&subject, site, test = *test, count_all = *count_all, limit = *limit] {
                           Expr comparison = *site.expr;
                           Expr& operand = comparison.args[test.side];
                           replace_same(operand, Expr(without_implicit_casts(operand)),
                                        limited_count(subject, test, count_all, limit));
                           site.replace(std::move(comparison), subject.ids);
                         }});
    }
  });
  return matches;
}

}  // namespace pgwhet::rewrite
