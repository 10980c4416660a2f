// WHERE left(code, 3) = 'abc'  =>  WHERE code LIKE 'abc%'
//
// The planner has statistics for a LIKE with a fixed start, and turns it into a range if an index sorts by bytes.
//
// The test stays unless it takes exactly as many characters as the prefix has. The prefix follows from it only under a
// deterministic collation: under one that ignores case, 'ABCD' passes too. Both are NULL for NULL. The pattern is
// escaped, so it cannot fail.

#include <algorithm>
#include <utility>

#include "rewrite/predicates/filters.hpp"
#include "rewrite/predicates/operands.hpp"
#include "rewrite/predicates/rules.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace predicates;

namespace {

// What the comparison says that its call's first argument starts with, or null.
const Expr* prefix_of(const Compared& compared) {
  const Expr& call = compared.operand;
  if (calls(call, {"strpos", "position"})) {
    return integer_of(compared.value) == 1 && compares_by_bytes(call) ? &call.args.back() : nullptr;
  }
  const bool takes_start =
      calls(call, {"left"}) || (calls(call, {"substr", "substring"}) && integer_of(call.args.at(1)) == 1);
  return takes_start && compares_by_bytes(compared.test) ? &compared.value : nullptr;
}

// Only in ASCII are the characters counted alike under every encoding.
bool takes_just_the_prefix(const Expr& call, std::string_view prefix) {
  const bool has_length = calls(call, {"left"}) || call.args.size() > 2;
  return has_length && std::cmp_equal(integer_of(call.args.back()).value_or(-1), prefix.size()) &&
         std::ranges::all_of(prefix, [](unsigned char c) { return c <= '~'; });
}

Improved improve(const Filter& filter, const Compared& compared) {
  Subject& subject = filter.subject;
  const Expr* prefix = compared.how == Comparison::Equal ? prefix_of(compared) : nullptr;
  if (prefix == nullptr || !is_string(*prefix) || !is_fixed(*prefix)) {
    return std::nullopt;
  }
  const Expr& column = unlabelled(compared.operand.args.front());
  const std::optional<std::string_view> text = text_of(*prefix);
  const bool exact = text && takes_just_the_prefix(compared.operand, *text);
  const bool may_gain = is_indexed(column, subject.facts, "") ||
                        (exact && !is_membership(compared.test) && is_worth_filtering(column, subject.facts));
  if (!may_gain || !is_string(column) || column.collation == nullptr || !column.collation->deterministic) {
    return std::nullopt;
  }
  if (!text) {
    return besides(subject.compose("starts_with({0}, {1})", {column, typed(*prefix)}));
  }
  std::string pattern;
  for (const char c : *text) {
    pattern.append(c == '%' || c == '_' || c == '\\' ? 1 : 0, '\\').push_back(c);
  }
  Expr constant(Constant{.value = pattern + "%", .cast = CastSpelling::None}, subject.symbols.type(type_oid::kText), {},
                prefix->collation);
  std::optional<Expr> like = subject.compose("{0} LIKE {1}", {column, constant});
  return exact ? instead(std::move(like)) : besides(std::move(like));
}

}  // namespace

std::vector<Match> prefix_to_range(Subject& subject) {
  return improve_filters(subject, "A function hid that a column's start was tested; an index can now find that prefix.",
                         [](const Filter& filter) { return improve_comparison(filter, improve); });
}

}  // namespace pgwhet::rewrite
