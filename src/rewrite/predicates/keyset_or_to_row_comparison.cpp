// WHERE a > $1 OR (a = $1 AND b > $2)  =>  WHERE (a, b) > ($1, $2)
//
// An index can start at a row comparison, but reads from its beginning for the OR. Where the keys run in different
// directions, or the arms have different values, the OR stays and gains the bound that it implies on its first key.
//
// Both forms are true exactly when the first pair that is not equal is in order and no NULL comes before it. The
// equality must compare what the inequality does: a > $1 OR (a = $2 AND b > $3) is no row comparison. The values do
// not fail on any row; a subquery that looks up the row where the page starts does so by a key. least() needs values
// that sort as they compare with the column: in a time zone, 02:30 on the night of a change comes after 03:00.

#include <algorithm>
#include <utility>

#include "rewrite/predicates/failures.hpp"
#include "rewrite/predicates/filters.hpp"
#include "rewrite/predicates/operands.hpp"
#include "rewrite/predicates/rules.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace predicates;

namespace {

constexpr std::size_t kMostArms = 8;

using Arm = std::vector<const Expr*>;  // Its conjuncts.
using Keys = std::vector<Compared>;

bool is_strict(Comparison how) { return how == Comparison::Less || how == Comparison::Greater; }
bool is_order(Comparison how) { return bounds_below(how) != bounds_above(how); }
Comparison or_equal(Comparison how) { return bounds_below(how) ? Comparison::GreaterOrEqual : Comparison::LessOrEqual; }

Arm addresses(std::span<const Expr> conjuncts) {
  Arm arm;
  arm.reserve(conjuncts.size());
  for (const Expr& test : conjuncts) {
    arm.push_back(&test);
  }
  return arm;
}

std::vector<Arm> arms_of(const Expr& disjunction) {
  std::vector<Arm> arms;
  arms.reserve(disjunction.args.size());
  for (const Expr& arm : disjunction.args) {
    arms.push_back(addresses(operands_of(arm, Logic::And)));
  }
  return arms;
}

// Whether the test says, of rows that fail the key's comparison, that they tie on it.
bool ties(const Expr& test, const Compared& key, bool by_equality) {
  return std::ranges::any_of(readings(test), [&](const Compared& other) {
    return (other.how == or_equal(key.how) || (by_equality && other.how == Comparison::Equal)) &&
           same(other.operand, key.operand) && same(other.value, key.value);
  });
}

bool can_start_at(const Compared& key, const Filter& filter) {
  const Facts& facts = filter.subject.facts;
  const auto* lookup = without_implicit_casts(key.value).as<Subquery>();
  return can_search(key.operand, key.value, facts) ||
         (lookup != nullptr && is_worth_filtering(key.operand, facts) && free_relations(key.value).empty() &&
          rely_on(cannot_fail(key.value, facts), filter.relies_on) &&
          rely_on(facts.is_repeatable(*lookup->query), filter.relies_on));
}

class KeyReader {
 public:
  explicit KeyReader(const Filter& filter) : filter_(&filter) {}

  // `column order value`. Of two columns, the indexed one is the key.
  [[nodiscard]] std::optional<Compared> key_of(const Expr& test) const {
    std::optional<Compared> found;
    for (const Compared& key : readings(test)) {
      if (is_order(key.how) && !is_null_tested_by_field(*key.operand.type) && !found && can_start_at(key, *filter_)) {
        found.emplace(key);
      }
    }
    return found;
  }

  // `holding` are conjuncts beside the OR. Gives no keys if it is not a comparison in dictionary order.
  [[nodiscard]] Keys read(std::vector<Arm> arms, const Arm& holding) const {
    if (arms.size() == 1) {
      return read(arms.front());
    }
    for (auto first = arms.begin(); first != arms.end(); ++first) {
      const std::optional<Compared> key = first->size() == 1 ? key_of(*first->front()) : std::nullopt;
      if (!key || !is_strict(key->how)) {
        continue;
      }
      const bool bounded = std::ranges::any_of(holding, [&](const Expr* test) { return ties(*test, *key, false); });
      std::vector<Arm> rest = arms;
      rest.erase(rest.begin() + (first - arms.begin()));
      if (std::ranges::all_of(rest, [&](Arm& arm) {
            return std::erase_if(arm, [&](const Expr* test) { return ties(*test, *key, true); }) > 0 || bounded;
          })) {
        return after(*key, read(std::move(rest), {}));
      }
    }
    return {};
  }

 private:
  static Keys after(const Compared& key, const Keys& rest) {
    Keys keys{key};
    for (const Compared& next : rest) {
      keys.push_back(next);
    }
    return rest.empty() ? Keys() : keys;
  }

  [[nodiscard]] Keys read(const Arm& arm) const {
    const auto nested = std::ranges::find_if(arm, [](const Expr* test) { return test->is(Logic::Or); });
    if (nested == arm.end()) {
      const std::optional<Compared> key = arm.size() == 1 ? key_of(*arm.front()) : std::nullopt;
      return key ? Keys{*key} : Keys();
    }
    Keys keys = (*nested)->args.size() <= kMostArms ? read(arms_of(**nested), arm) : Keys();
    const bool all_used = !keys.empty() && std::ranges::all_of(arm, [&](const Expr* test) {
      return test == *nested || ties(*test, keys.front(), false);
    });
    return all_used ? keys : Keys();
  }

  const Filter* filter_;
};

std::optional<Expr> row_comparison(const Keys& keys, Subject& subject) {
  std::vector<Expr> arguments;
  std::string left;
  std::string right;
  for (const Compared& key : keys) {
    if (bounds_below(key.how) != bounds_below(keys.front().how)) {
      return std::nullopt;
    }
    left += (left.empty() ? "({" : ", {") + std::to_string(arguments.size()) + "}";
    right += (right.empty() ? "({" : ", {") + std::to_string(arguments.size() + 1) + "}";
    arguments.push_back(key.operand);
    arguments.push_back(key.value);
  }
  return subject.compose(left + ") " + std::string(symbol_of(keys.back().how)) + " " + right + ")", arguments);
}

// A value at which an arm bounds the key's column on the key's side.
const Expr* bound_in(const Expr& arm, const Compared& key, const Filter& filter) {
  for (const Expr& test : operands_of(arm, Logic::And)) {
    for (const Compared& other : readings(test)) {
      if ((bounds_below(key.how) ? bounds_below(other.how) : bounds_above(other.how)) &&
          same(other.operand, key.operand) && other.value.type->oid == key.value.type->oid &&
          test.input_collation == key.test.input_collation && can_start_at(other, filter)) {
        return &other.value;
      }
    }
  }
  return nullptr;
}

// least and greatest skip a NULL, whose arm is not true.
std::optional<Expr> leading_bound(const Filter& filter, const Compared& key) {
  std::vector<Expr> arguments{key.operand, typed(key.value)};
  std::string values = "{1}";
  for (const Expr& arm : filter.test.args) {
    const Expr* value = bound_in(arm, key, filter);
    if (value == nullptr) {
      return std::nullopt;
    }
    if (std::ranges::none_of(arguments, [&](const Expr& known) { return same(known, *value); })) {
      if (value->collation != key.test.input_collation || key.value.collation != value->collation ||
          key.test.as<Operation>()->op->function->volatility != Volatility::Immutable) {
        return std::nullopt;
      }
      values += ", {" + std::to_string(arguments.size()) + "}";
      arguments.push_back(typed(*value));
    }
  }
  if (arguments.size() > 2) {
    values = (bounds_below(key.how) ? "least(" : "greatest(") + values + ")";
  } else {
    arguments.back() = key.value;
  }
  return filter.subject.compose("{0} " + std::string(symbol_of(or_equal(key.how))) + " " + values, arguments);
}

Improved improve(const Filter& filter) {
  if (!filter.test.is(Logic::Or) || filter.test.args.size() > kMostArms) {
    return std::nullopt;
  }
  const Facts& facts = filter.subject.facts;
  const KeyReader reader(filter);
  const Keys keys = reader.read(arms_of(filter.test), addresses(filter.beside));
  if (!keys.empty() && is_indexed(keys.front().operand, facts)) {
    if (Improved better = instead(row_comparison(keys, filter.subject))) {
      return better;
    }
  }
  for (const Expr& arm : filter.test.args) {
    if (const std::optional<Compared> key = reader.key_of(arm); key && is_indexed(key->operand, facts)) {
      if (Improved better = besides(leading_bound(filter, *key))) {
        return better;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<Match> keyset_or_to_row_comparison(Subject& subject) {
  return improve_filters(
      subject, "The start of a page was spelled with OR, at which no index scan can begin; it is now a bound.",
      improve);
}

}  // namespace pgwhet::rewrite
