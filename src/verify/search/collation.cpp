#include "verify/search/collation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "db/quote.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::verify::search {
namespace {

bool is_default(const sql::Collation* collation) { return collation != nullptr && collation->name == "default"; }

bool sorts_text(const std::vector<sql::SortKey>& keys) {
  return std::ranges::any_of(keys, [](const sql::SortKey& key) { return is_default(key.expr->collation); });
}

// Which letters beyond ASCII these know, and in which cases, depends on the locale.
std::multiset<std::string> calls_about_letters(const sql::Query& tree) {
  static const std::set<std::string_view> kNames{"casefold", "initcap", "lower", "upper", "texticlike", "texticnlike"};
  std::multiset<std::string> calls;
  sql::for_each_expr(tree, [&](const sql::Expr& expr) {
    const sql::Function* function = sql::function_of(expr);
    if (function != nullptr && is_default(expr.input_collation) &&
        (kNames.contains(function->name) || function->name.find("regex") != std::string::npos ||
         function->name.starts_with("bpcharic"))) {
      calls.insert(function->name);
    }
  });
  return calls;
}

bool is_ascii(const std::vector<Value>& values) {
  return std::ranges::all_of(values, [](const Value& value) {
    return !value || std::ranges::all_of(*value, [](unsigned char c) { return c <= '\x7f'; });
  });
}

}  // namespace

CollationGuard::CollationGuard(const Schema& schema, const std::vector<const sql::Query*>& trees)
    : schema_(&schema),
      needs_ascii_(schema.is_copy && calls_about_letters(*trees.front()) != calls_about_letters(*trees.back())) {
  for (const sql::Query* tree : schema.sorts_as_target ? std::vector<const sql::Query*>() : trees) {
    sql::for_each_expr(*tree, [this](const sql::Expr& expr) { survey(expr); });
    for (const sql::Query* block : sql::all_blocks(*tree)) {
      orders_text_ = orders_text_ || sorts_text(block->order_by) ||
                     std::ranges::any_of(block->windows, sorts_text, &sql::Window::order_by);
    }
  }
}

void CollationGuard::survey(const sql::Expr& expr) {
  if (const auto* aggregate = expr.as<sql::Aggregate>()) {
    orders_text_ = orders_text_ || sorts_text(aggregate->order_by) || is_default(expr.collation);
  }
  const auto* operation = expr.as<sql::Operation>();
  const sql::Comparison how = operation != nullptr ? operation->op->comparison : sql::Comparison::None;
  const bool compares =
      expr.is<sql::RowComparison>() || expr.is(sql::Choice::Least) || expr.is(sql::Choice::Greatest) ||
      (how != sql::Comparison::None && how != sql::Comparison::Equal && how != sql::Comparison::NotEqual);
  if (!compares || !std::ranges::any_of(expr.args, is_default, &sql::Expr::collation)) {
    return;
  }
  orders_text_ = true;
  std::size_t variables = 0;
  for (const sql::Expr& arg : expr.args) {
    if (const auto* constant = sql::without_implicit_casts(arg).as<sql::Constant>()) {
      bounds_.push_back(constant->value.value_or(""));
    } else {
      ++variables;
    }
  }
  compares_columns_ = compares_columns_ || variables > 1;
}

// ICU's root collation stands in for the language's.
bool CollationGuard::accepts(const Database& database, Testbed& testbed) const {
  if (needs_ascii_ && !(is_ascii(database.parameters) && std::ranges::all_of(database.rows, is_ascii, &Row::values))) {
    return false;
  }
  if (!orders_text_) {
    return true;
  }
  std::map<const Column*, std::set<std::string>> groups = {{nullptr, {}}};
  for (const Row& row : database.rows) {
    for (std::size_t i = 0; i < row.values.size(); ++i) {
      const Column& column = schema_->tables[row.table].columns[i];
      if (column.is_read && column.shape.kind == Kind::Text && row.values[i]) {
        groups[compares_columns_ ? nullptr : &column].insert(*row.values[i]);
      }
    }
  }
  for (const Value& parameter : database.parameters) {
    groups[nullptr].insert(parameter.value_or(""));
  }
  return std::ranges::all_of(groups, [&](const auto& group) {
    std::vector<std::string> texts = bounds_;
    texts.insert(texts.end(), group.second.begin(), group.second.end());
    const Answer answer = testbed.evaluate(fmt::format(
        R"(SELECT FROM pg_catalog.unnest({}::pg_catalog.text[]) t HAVING pg_catalog.array_agg(t ORDER BY t) )"
        R"(<> pg_catalog.array_agg(t ORDER BY t COLLATE pg_catalog."und-x-icu"))",
        db::quote_literal(db::array_parameter(texts))));
    return answer.has_result() && answer.rows.empty();
  });
}

}  // namespace pgwhet::verify::search
