// Prints a block's clauses.

#include <algorithm>
#include <array>
#include <utility>

#include "sql/print/layout.hpp"
#include "sql/print/writer.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/compare.hpp"

namespace pgwhet::sql {

std::string print(const Query& query, const Symbols& symbols, Style style) {
  return layout::finish(printing::Writer(query, symbols, style).query(query));
}

}  // namespace pgwhet::sql

namespace pgwhet::sql::printing {
namespace {

constexpr std::string_view kNoName = "?column?";

const Values* values_of(const Query& block) {
  const Relation* only = block.from.size() == 1 ? block.from.front().relation() : nullptr;
  return only == nullptr ? nullptr : only->as<Values>();
}

bool needs_parentheses_as_branch(const Query& branch) {
  return set_operation_of(branch) != nullptr || !branch.ctes.empty() || !branch.order_by.empty() || branch.limit ||
         branch.offset;
}

// Whether no output of this name has another value, so that ORDER BY cannot mistake the name.
bool name_means(const Query& block, const std::string& name, const Expr& expr) {
  return std::ranges::all_of(block.outputs,
                             [&](const Output& output) { return output.name != name || same(output.expr, expr); });
}

// The server drops a key that repeats an earlier one of its clause, unless it names another output with that value.
class RepeatedKeys {
 public:
  explicit RepeatedKeys(const Query& block) : block_(&block) {}

  // Of the output that the clause's next key must name, if that key is such a repeat.
  std::optional<std::string> position(const Expr& key) {
    const auto repeats = std::ranges::count_if(earlier_, [&](const Expr* each) { return same(*each, key); });
    earlier_.push_back(&key);
    for (std::ptrdiff_t i = 0, met = 0; repeats > 0 && i < std::ssize(block_->outputs); ++i) {
      if (same(block_->outputs[i].expr, key) && met++ == repeats) {
        return std::to_string(i + 1);
      }
    }
    return std::nullopt;
  }

 private:
  const Query* block_;
  std::vector<const Expr*> earlier_;
};

}  // namespace

std::string Writer::query(const Query& block) {
  names_.enter(block);
  const Query* outer = std::exchange(block_, &block);

  std::vector<std::string> clauses;
  if (!block.ctes.empty()) {
    clauses.push_back(with_clause(block));
  }
  if (const SetOperation* operation = set_operation_of(block)) {
    clauses.push_back(set_operation(*operation));
  } else if (const Values* rows = values_of(block)) {
    clauses.push_back(values(*rows));
  } else {
    add_select(block, clauses);
  }
  add_order_and_limit(block, clauses);

  block_ = outer;
  names_.leave();
  return layout::lines(clauses);
}

std::string Writer::with_clause(const Query& block) {
  constexpr std::array kMaterializations{" AS ", " AS MATERIALIZED ", " AS NOT MATERIALIZED "};
  std::vector<std::string> items;
  items.reserve(block.ctes.size());
  for (const Cte& cte : block.ctes) {
    items.push_back(symbols_->quote(cte.name) + (cte.column_names.empty() ? "" : " " + name_list(cte.column_names)) +
                    kMaterializations.at(static_cast<std::size_t>(cte.materialization)) +
                    layout::parenthesised_block(query(*cte.query)) +
                    (cte.search_and_cycle ? text(*cte.search_and_cycle) : ""));
  }
  return (block.with_recursive ? "WITH RECURSIVE " : "WITH ") + layout::join(items, std::string(",") + layout::kBreak);
}

std::string Writer::set_operation(const SetOperation& operation) {
  constexpr std::array kKeywords{"UNION", "INTERSECT", "EXCEPT"};
  const std::string keyword =
      std::string(kKeywords.at(static_cast<std::size_t>(operation.kind))) + (operation.all ? " ALL" : "");
  std::vector<std::string> parts;
  for (const Query& branch : operation.branches) {
    if (!parts.empty()) {
      parts.push_back(keyword);
    }
    const std::string body = query(branch);
    parts.push_back(needs_parentheses_as_branch(branch) ? layout::parenthesised_block(body) : body);
  }
  return layout::lines(parts);
}

std::string Writer::values(const Values& source) {
  std::vector<std::string> rows;
  rows.reserve(source.rows.size());
  for (const std::vector<Expr>& row : source.rows) {
    rows.push_back("(" + list(row) + ")");
  }
  return layout::comma_list("VALUES", rows);
}

void Writer::add_select(const Query& block, std::vector<std::string>& clauses) {
  std::string keyword = block.distinct ? "SELECT DISTINCT" : "SELECT";
  if (!block.distinct_on.empty()) {
    std::vector<std::string> keys;
    keys.reserve(block.distinct_on.size());
    for (RepeatedKeys repeated(block); const Expr& expr : block.distinct_on) {
      keys.push_back(repeated.position(expr).value_or(key(block, expr, false, true)));
    }
    keyword += " DISTINCT ON (" + layout::join(keys, ", ") + ")";
  }
  clauses.push_back(layout::comma_list(keyword, outputs(block)));
  if (!block.from.empty()) {
    clauses.push_back(from_clause(block));
  }
  if (!block.where.empty()) {
    clauses.push_back(conditions("WHERE", block.where));
  }
  if (!block.group_by.empty() || !block.grouping_sets.empty()) {
    clauses.push_back(group_by(block));
  }
  if (!block.having.empty()) {
    clauses.push_back(conditions("HAVING", block.having));
  }
  std::vector<std::string> named_windows;
  for (const Window& each : block.windows) {
    if (!each.name.empty()) {
      named_windows.push_back(symbols_->quote(each.name) + " AS " + window(each));
    }
  }
  if (!named_windows.empty()) {
    clauses.push_back(layout::comma_list("WINDOW", named_windows));
  }
}

void Writer::add_order_and_limit(const Query& block, std::vector<std::string>& clauses) {
  if (!block.order_by.empty()) {
    std::vector<std::string> keys;
    keys.reserve(block.order_by.size());
    for (RepeatedKeys repeated(block); const SortKey& each : block.order_by) {
      keys.push_back(repeated.position(*each.expr).value_or(key(block, *each.expr, each.by_position, true)) +
                     direction(each));
    }
    clauses.push_back(layout::comma_list("ORDER BY", keys));
  }
  if (block.limit && !block.with_ties) {
    clauses.push_back("LIMIT " + text(*block.limit));
  }
  if (block.offset) {
    clauses.push_back("OFFSET " + text(*block.offset));
  }
  if (block.limit && block.with_ties) {
    clauses.push_back("FETCH FIRST " + at_least(Precedence::Call, *block.limit) + " ROWS WITH TIES");
  }
}

std::vector<std::string> Writer::outputs(const Query& block) {
  std::vector<std::string> items;
  for (std::span<const Output> rest = block.outputs; !rest.empty();) {
    if (const std::size_t covered = add_star(rest, items); covered > 0) {
      rest = rest.subspan(covered);
      continue;
    }
    const Output& output = rest.front();
    items.push_back(text(output.expr) +
                    (output.name == default_name(output.expr) ? "" : " AS " + symbols_->quote(output.name)));
    rest = rest.subspan(1);
  }
  return items;
}

// Prints `*` or `alias.*` if the user did and it still stands for the next outputs. Returns how many it covers.
std::size_t Writer::add_star(std::span<const Output> rest, std::vector<std::string>& items) {
  if (style_ != Style::AsWritten || !rest.front().from_star) {
    return 0;
  }
  const auto matches = [](const VisibleColumn& column, const Output& output) {
    const auto* reference = output.expr.as<ColumnRef>();
    return output.from_star && column.name == output.name &&
           (reference == nullptr || !column.id || column.id == reference->id);
  };
  const auto covers = [&](const std::vector<VisibleColumn>& columns) {
    return !columns.empty() && columns.size() <= rest.size() &&
           std::ranges::equal(columns, rest.first(columns.size()), matches);
  };
  const auto* first = rest.front().expr.as<ColumnRef>();
  if ((first == nullptr || !first->qualified) && covers(names_.star())) {
    items.emplace_back("*");
    return names_.star().size();
  }
  if (first == nullptr || !covers(names_.star(first->id.relation))) {
    return 0;
  }
  items.push_back(symbols_->quote(names_.alias(first->id.relation)) + ".*");
  return names_.columns(first->id.relation).size();
}

// The name that the server gives an output with no label, or an empty string where that is not plain to see.
std::string Writer::default_name(const Expr& expr) const {
  const Expr& written = without_implicit_casts(expr);
  if (const auto* column = written.as<ColumnRef>()) {
    return column->id.index == ColumnId::kWholeRow ? "" : names_.column(column->id);
  }
  if (written.is<Cast>()) {
    const std::string inner = default_name(written.args.front());
    return inner == kNoName ? "" : inner;
  }
  if (const Call* call = call_of(written)) {
    return call->pieces.empty() ? call->function->name : "";
  }
  if (written.is(Choice::Coalesce)) {
    return "coalesce";
  }
  if (const auto* operation = written.as<Operation>()) {
    return std::string(operation->form == Operation::Form::NullIf ? "nullif" : kNoName);
  }
  if (const auto* subquery = written.as<Subquery>(); subquery != nullptr && subquery->kind == Subquery::Kind::Exists) {
    return "exists";
  }
  const auto* constant = written.as<Constant>();
  const bool bare = constant != nullptr && style_ != Style::Typed &&
                    (constant->cast == CastSpelling::None ||
                     (constant->literal.empty() && constant->value && written.type->oid == type_oid::kInt4));
  return std::string(bare || written.is<Logic>() || written.is<Test>() ? kNoName : "");
}

std::string Writer::group_by(const Query& block) {
  std::vector<std::string> keys;
  keys.reserve(block.group_by.size());
  for (RepeatedKeys repeated(block); const GroupKey& each : block.group_by) {
    const std::string plain = key(block, each.expr, each.by_position && block.grouping_sets.empty(), false);
    // In grouping sets, a tree could not say which of two equal outputs is blanked, so it had better not print back.
    keys.push_back(block.grouping_sets.empty() ? repeated.position(each.expr).value_or(plain) : plain);
  }
  std::vector<std::string> sets;
  sets.reserve(block.grouping_sets.size());
  for (const GroupingSet& set : block.grouping_sets) {
    sets.push_back(grouping_set(set, keys));
  }
  return layout::comma_list(block.distinct_grouping_sets ? "GROUP BY DISTINCT" : "GROUP BY",
                            sets.empty() ? keys : sets);
}

std::string Writer::grouping_set(const GroupingSet& set, const std::vector<std::string>& keys) {
  constexpr std::array kOpenings{"(", "ROLLUP (", "CUBE (", "GROUPING SETS ("};
  std::vector<std::string> members;
  members.reserve(set.keys.size() + set.members.size());
  for (const int index : set.keys) {
    members.push_back(keys.at(index));
  }
  for (const GroupingSet& member : set.members) {
    members.push_back(grouping_set(member, keys));
  }
  if (set.keys.size() == 1) {
    return members.front();
  }
  return kOpenings.at(static_cast<std::size_t>(set.kind)) + layout::filled_list(members) + ")";
}

// A key of GROUP BY, ORDER BY or DISTINCT ON. In the last two a bare name means an output before it means a column.
std::string Writer::key(const Query& block, const Expr& expr, bool by_position, bool outputs_first) {
  const bool only_outputs = set_operation_of(block) != nullptr || values_of(block) != nullptr;
  const Expr& written = without_implicit_casts(expr);
  const auto* column = written.as<ColumnRef>();
  if (const std::optional<int> position = find_output(block, expr)) {
    const std::string& name = block.outputs[*position].name;
    const bool as_column = column != nullptr && !only_outputs && name == default_name(expr);
    const bool labelled = only_outputs || name != default_name(expr);
    if (!by_position && outputs_first && !as_column && labelled && name != kNoName && name_means(block, name, expr)) {
      return symbols_->quote(name);
    }
    // Written out, a literal would read as a position and a row as a list of keys.
    if (by_position || only_outputs || written.is<Constant>() || written.is<RowOf>() || written.is<Parameter>()) {
      return std::to_string(*position + 1);
    }
  }
  if (written.is<Constant>()) {
    return "CAST(" + text(written) + " AS " + written.type->sql + ")";
  }
  if (column != nullptr && column->id.index != ColumnId::kWholeRow && outputs_first) {
    if (const std::string name = names_.column(column->id); !name_means(block, name, expr)) {
      return symbols_->quote(names_.alias(column->id.relation)) + "." + symbols_->quote(name);
    }
  }
  return text(expr);
}

std::string Writer::conditions(std::string_view keyword, const std::vector<Expr>& conjuncts) {
  if (conjuncts.size() == 1) {
    return std::string(keyword) + " " + text(conjuncts.front());
  }
  return layout::hang(std::string(keyword) + " " + layout::lines(operands(conjuncts, Logic::And)));
}

}  // namespace pgwhet::sql::printing
