// WITH c AS (SELECT k, v, row_number() OVER (PARTITION BY k ORDER BY d) AS n FROM t)
// SELECT a.v, b.v FROM c a, c b WHERE a.k = b.k AND a.n = b.n + 1
//   =>  WITH c AS (SELECT k, v, row_number() OVER w AS n, lag(v) OVER w AS b_v, lag(k IS NOT NULL) OVER w AS has_b ...)
//       SELECT a.v, a.b_v FROM c a WHERE a.has_b
//
// An inner or left join of a CTE to its own neighbouring row becomes lag or lead over the window that numbers the rows.
// The join is on every partition key, and the CTE drops no row after numbering. For rank and dense_rank the order must
// be total: with ties, a row has several neighbours or none.
//
// NULLs: rows with a NULL partition key are numbered together but join nothing, so they get no neighbour. A flag tells
// a missing neighbour from one whose values are NULL.
//
// Errors: a condition could now meet the NULLs of a missing neighbour, so none that reads the neighbour may fail,
// unless it is in the same block and those NULLs skip all that is fallible, as in `b.at - a.at > $1`.

#include <algorithm>
#include <charconv>

#include "rewrite/clauses.hpp"
#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "rewrite/sharing/consumers.hpp"
#include "rewrite/sharing/joined.hpp"
#include "rewrite/sharing/rules.hpp"
#include "sql/facts/expressions.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace sharing;

namespace {

struct Neighbours {
  UsedCte used;
  Query* block = nullptr;
  const Relation* row = nullptr;
  const Relation* neighbour = nullptr;
  FromItem* left_join = nullptr;  // Null for an inner join.
  int number = 0;                 // The output that numbers the rows.
  int back = 0;                   // How far the neighbour is before the row.
  std::set<const Expr*> joining;

  [[nodiscard]] Query& source() const { return *used.cte->query; }
  [[nodiscard]] const WindowCall& call() const { return *source().outputs[number].expr.as<WindowCall>(); }
  [[nodiscard]] const Window& window() const { return source().windows[call().window]; }
};

struct Shifted {
  ColumnId column;
  int by = 0;
};

// A column, plus or minus a small integer.
std::optional<Shifted> as_shifted(const Expr& value) {
  if (const auto* column = value.as<ColumnRef>()) {
    return Shifted{.column = column->id};
  }
  const auto* operation = value.as<Operation>();
  if (operation == nullptr || !operation->op->is_builtin() || value.args.size() != 2 ||
      (operation->op->name != "+" && operation->op->name != "-")) {
    return std::nullopt;
  }
  const bool swapped = operation->op->name == "+" && value.args.front().is<Constant>();
  const auto* column = value.args[swapped ? 1 : 0].as<ColumnRef>();
  const auto* constant = value.args[swapped ? 0 : 1].as<Constant>();
  const std::string text = constant == nullptr ? "" : constant->value.value_or("");
  std::int16_t by = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), by);
  if (column == nullptr || error != std::errc() || end != text.data() + text.size()) {
    return std::nullopt;
  }
  return Shifted{.column = column->id, .by = operation->op->name == "+" ? by : -by};
}

bool numbers_rows(const Expr& output) {
  const Function* function = output.is<WindowCall>() ? function_of(output) : nullptr;
  return function != nullptr && function->is_builtin() &&
         (function->name == "row_number" || function->name == "rank" || function->name == "dense_rank");
}

bool read_distance(const Expr& condition, Neighbours& pair) {
  for (int side = 0; side < 2 && is_equality(condition); ++side) {
    const std::optional<Shifted> own = as_shifted(condition.args[side]);
    const std::optional<Shifted> other = as_shifted(condition.args[1 - side]);
    if (own && other && own->column.relation == pair.row->id && own->column.index >= 0 && own->by != other->by &&
        other->column == ColumnId{pair.neighbour->id, own->column.index} &&
        numbers_rows(pair.source().outputs[own->column.index].expr)) {
      pair.number = own->column.index;
      pair.back = other->by - own->by;
      pair.joining.insert(&condition);
      return true;
    }
  }
  return false;
}

bool read_join(const std::vector<const Expr*>& conditions, Neighbours& pair) {
  if (std::ranges::none_of(conditions, [&](const Expr* each) { return read_distance(*each, pair); })) {
    return false;
  }
  return std::ranges::all_of(pair.window().partition_by, [&](const Expr& key) {
    const std::optional<int> index =
        is_null_tested_by_field(*key.type) ? std::nullopt : find_output(pair.source(), key);
    const auto found = std::ranges::find_if(conditions, [&](const Expr* condition) {
      const auto columns = index ? equated_columns(*condition) : std::nullopt;
      return columns && std::set{columns->first, columns->second} ==
                            std::set{ColumnId{pair.row->id, *index}, ColumnId{pair.neighbour->id, *index}};
    });
    if (found != conditions.end()) {
      pair.joining.insert(*found);
    }
    return found != conditions.end();
  });
}

FromItem* left_join_of(FromItem& item, const Relation* right) {
  Join* join = item.join();
  if (join == nullptr) {
    return nullptr;
  }
  if (join->kind == Join::Kind::Left && join->right->relation() == right) {
    return &item;
  }
  FromItem* found = left_join_of(*join->left, right);
  return found != nullptr ? found : left_join_of(*join->right, right);
}

bool are_joined(Neighbours& pair) {
  for (FromItem& item : pair.block->from) {
    if (FromItem* found = left_join_of(item, pair.neighbour)) {
      pair.left_join = found;
      std::vector<const Expr*> on;
      for (const Expr& condition : found->join()->on) {
        on.push_back(&condition);
      }
      return read_join(on, pair) && pair.joining.size() == on.size();
    }
  }
  const std::vector<const Relation*> inner = inner_joined(*pair.block);
  // A LATERAL item reads the neighbour before any condition on it, and the row may not be in its view.
  return std::ranges::none_of(relations_of(*pair.block), &Relation::lateral) &&
         std::ranges::count(inner, pair.row) > 0 && std::ranges::count(inner, pair.neighbour) > 0 &&
         read_join(row_conditions(*pair.block), pair);
}

Proof has_no_ties(const Neighbours& pair, const Facts& facts) {
  if (pair.call().call.function->name == "row_number") {
    return Constraints{};
  }
  std::vector<const Expr*> keys;
  for (const Expr& key : pair.window().partition_by) {
    keys.push_back(&key);
  }
  for (const SortKey& key : pair.window().order_by) {
    keys.push_back(&*key.expr);
  }
  return facts.is_key(pair.source(), keys);
}

bool depends_on(const Expr& expr, RelationId relation, const Facts& facts, std::set<ColumnId>& seen) {
  bool found = false;
  for_each_expr(expr, [&](const Expr& part) {
    if (const auto* column = part.as<ColumnRef>(); column != nullptr && seen.insert(column->id).second) {
      found = found || column->id.relation == relation || column->id.index == ColumnId::kWholeRow ||
              std::ranges::any_of(facts.definitions(column->id), [&](const Facts::Definition& source) {
                return depends_on(source.expr(), relation, facts, seen);
              });
    }
  });
  return found;
}

// A strict function is not called for the NULLs of a missing neighbour.
bool skips_missing(const Expr& condition, RelationId neighbour) {
  const ExprTest is_null = [&](const Expr& part) {
    return part.is<ColumnRef>() && part.as<ColumnRef>()->id.relation == neighbour;
  };
  return !contains(condition, [&](const Expr& part) {
    return part.is<Subquery>() || (is_fallible(part) && contains(part, is_null) && !yields_null(part, is_null));
  });
}

bool may_fail_on_missing_neighbour(const Neighbours& pair, const Subject& subject) {
  for (Query* block : all_blocks(subject.statement)) {
    for (const Conjunction* list : condition_lists(*block)) {
      for (const Expr& condition : *list) {
        if (block == pair.block && skips_missing(condition, pair.neighbour->id)) {
          continue;
        }
        if (std::set<ColumnId> seen;
            subject.facts.may_fail(condition) && depends_on(condition, pair.neighbour->id, subject.facts, seen)) {
          return true;
        }
      }
    }
  }
  return false;
}

std::optional<Expr> at_neighbour(const Expr& value, const Neighbours& pair, Composer& compose) {
  const std::string distance = std::abs(pair.back) == 1 ? "" : ", " + std::to_string(std::abs(pair.back));
  std::optional<Expr> call = compose((pair.back > 0 ? "lag({0}" : "lead({0}") + distance + ") OVER ()", {value});
  if (!call || !call->is<WindowCall>()) {
    return std::nullopt;
  }
  call->as<WindowCall>()->window = pair.call().window;
  return compose.cast(*call, *value.type);
}

// By the neighbour's column, and under kFlag, whether it exists.
constexpr int kFlag = -1;

std::optional<std::map<int, Expr>> new_outputs(const Neighbours& pair, Subject& subject) {
  Conjunction tests;
  for (const Expr& key : pair.window().partition_by) {
    tests.push_back(make_test(subject.symbols, Test::IsNotNull, key));
  }
  const Expr joins =
      tests.empty() ? make_constant(subject.symbols.type(type_oid::kBool), "t") : make_logic(Logic::And, tests);
  std::map<int, Expr> outputs;
  const auto add = [&](int index, const std::optional<Expr>& value) {
    const std::optional<Expr> call = value ? at_neighbour(*value, pair, subject.compose) : std::nullopt;
    return call && outputs.emplace(index, *call).second;
  };
  for (const ColumnId column : columns_read(*pair.block, pair.joining)) {
    if (column.relation != pair.neighbour->id) {
      continue;
    }
    std::optional<Expr> value = pair.source().outputs[column.index].expr;
    const Type& type = *value->type;
    if (contains(*value, [](const Expr& part) { return part.is<WindowCall>() || part.is<Subquery>(); }) ||
        type.kind == 'd') {
      return std::nullopt;
    }
    if (pair.left_join != nullptr && !tests.empty()) {
      value = subject.compose("CASE WHEN {0} THEN {1} END", {joins, *value});
    }
    if (!add(column.index, value ? subject.compose.cast(*value, type) : std::nullopt)) {
      return std::nullopt;
    }
  }
  return pair.left_join != nullptr || add(kFlag, joins) ? std::optional(std::move(outputs)) : std::nullopt;
}

void replace_join(const Neighbours& pair, const std::map<int, Expr>& outputs, Subject& subject) {
  const Relation neighbour = *pair.neighbour;
  std::map<int, int> positions;
  for (const auto& [index, value] : outputs) {
    positions[index] =
        expose(pair.source(), value,
               index == kFlag ? "has_" + neighbour.alias : neighbour.alias + "_" + neighbour.columns[index].name);
  }
  const Relation widened = scan_of(*pair.used.cte, "", pair.row->id);
  for (const Consumer& consumer : pair.used.consumers) {
    std::vector<Column>& columns = consumer.scan->columns;
    columns.insert(columns.end(), widened.columns.begin() + std::ssize(columns), widened.columns.end());
  }
  Query& block = *pair.block;
  if (pair.left_join != nullptr) {
    FromItem preserved = std::move(*pair.left_join->join()->left);
    *pair.left_join = std::move(preserved);
  } else {
    erase_conditions(block, pair.joining, subject.symbols);
    erase_relations(block, {neighbour.id});
    block.where.push_back(column_of(widened, positions.at(kFlag)));
  }
  replace_columns(block, neighbour.id, [&](int index) { return column_of(widened, positions.at(index)); });
}

// Whether the result has each row that the window numbered, once, and may get further columns.
bool can_be_widened(const UsedCte& used) {
  const Query& source = *used.cte->query;
  return !source.windows.empty() && used.is_materialized() && !source.distinct && source.distinct_on.empty() &&
         !source.limit && !source.offset && !has_set_returning_output(source) &&
         std::ranges::none_of(used.consumers, [](const Consumer& each) {
           return used_columns(*each.block, each.scan->id).contains(ColumnId::kWholeRow);
         });
}

std::optional<Match> match_pair(Neighbours pair, Subject& subject) {
  Constraints constraints;
  if (!are_joined(pair) || !rely_on(has_no_ties(pair, subject.facts), constraints) ||
      (pair.left_join == nullptr && may_fail_on_missing_neighbour(pair, subject))) {
    return std::nullopt;
  }
  std::optional<std::map<int, Expr>> outputs = new_outputs(pair, subject);
  if (!outputs) {
    return std::nullopt;
  }
  const auto edit = [pair, added = std::move(*outputs), &subject] { replace_join(pair, added, subject); };
  return Match{.cause = "The CTE " + pair.used.cte->name +
                        " was joined to itself to find neighbouring rows, which its window can give.",
               .relies_on = std::move(constraints),
               .apply = edit};
}

}  // namespace

std::vector<Match> rank_self_join_to_lag(Subject& subject) {
  std::vector<Match> matches;
  for (const UsedCte& used : used_ctes(subject.statement)) {
    const std::size_t count = can_be_widened(used) ? used.consumers.size() : 0;
    for (std::size_t later = 1; later < count; ++later) {
      const Consumer& neighbour = used.consumers[later];
      for (std::size_t earlier = 0; earlier < later; ++earlier) {
        const Consumer& row = used.consumers[earlier];
        if (row.block != neighbour.block) {
          continue;
        }
        if (std::optional<Match> match =
                match_pair({.used = used, .block = row.block, .row = row.scan, .neighbour = neighbour.scan}, subject)) {
          matches.push_back(std::move(*match));
        }
      }
    }
  }
  return matches;
}

}  // namespace pgwhet::rewrite
