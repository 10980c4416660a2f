#include "rewrite/composer.hpp"

#include <fmt/args.h>
#include <fmt/format.h>

#include "sql/binder.hpp"
#include "sql/statement_error.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite {

using namespace sql;

namespace {

constexpr std::string_view kArgument = "pgwhet_argument_";

// A scalar subquery has its output's type, modifier and collation, and may stand both inside and beside an aggregate.
std::string placeholder(const Expr& argument, std::size_t number, const Symbols& symbols) {
  const std::string collation =
      argument.collation != nullptr ? " COLLATE " + symbols.sql_name(*argument.collation, true) : "";
  return fmt::format("(SELECT CAST(NULL AS {}){} AS {}{})", argument.type->sql, collation, kArgument, number);
}

std::optional<std::size_t> number_of_placeholder(const Expr& expr) {
  const auto* subquery = expr.as<Subquery>();
  if (subquery == nullptr || subquery->query->outputs.empty() ||
      !subquery->query->outputs.front().name.starts_with(kArgument)) {
    return std::nullopt;
  }
  return std::stoul(subquery->query->outputs.front().name.substr(kArgument.size()));
}

bool calls_a_users_function(const Expr& expr) {
  return contains(expr, [](const Expr& part) {
    const Function* function = function_of(part);
    return (function != nullptr && !function->is_builtin()) ||
           (part.is<Operation>() && !part.as<Operation>()->op->is_builtin());
  });
}

}  // namespace

std::optional<Expr> Composer::operator()(std::string_view pattern, const std::vector<Expr>& arguments) {
  fmt::dynamic_format_arg_store<fmt::format_context> placeholders;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    placeholders.push_back(placeholder(arguments[i], i, symbols()));
  }
  const std::optional<Query>& query = bind("SELECT " + fmt::vformat(pattern, placeholders));
  if (!query || calls_a_users_function(query->outputs.front().expr)) {
    return std::nullopt;
  }
  Expr result = query->outputs.front().expr;
  for_each_expr(result, [&](Expr& part) {
    if (const std::optional<std::size_t> number = number_of_placeholder(part)) {
      part = arguments.at(*number);
    }
  });
  return result;
}

std::optional<Expr> Composer::cast(const Expr& value, const Type& type) {
  if (value.type == &type) {
    return value;
  }
  // The type's name is no part of the pattern's syntax.
  std::string name;
  for (const char c : type.sql) {
    name.append(c == '{' || c == '}' ? 2 : 1, c);
  }
  std::optional<Expr> result = (*this)("{0}::" + name, {value});
  return result && result->type == &type ? result : std::nullopt;
}

std::optional<SortKey> Composer::sort_key(const Expr& value, std::string_view direction) {
  const std::optional<Query>& query =
      bind(fmt::format("SELECT ORDER BY {} {}", placeholder(value, 0, symbols()), direction));
  if (!query) {
    return std::nullopt;
  }
  SortKey key = query->order_by.front();
  key.expr = Box(value);
  return key;
}

Symbols& Composer::symbols() const { return binder_->symbols(); }

const std::optional<Query>& Composer::bind(const std::string& text) {
  if (const auto known = bound_.find(text); known != bound_.end()) {
    return known->second;
  }
  std::optional<Query> tree;
  try {
    tree = binder_->bind(text).tree;
  } catch (const StatementError&) {  // NOLINT(bugprone-empty-catch): the pattern does not fit these types.
  }
  return bound_.emplace(text, std::move(tree)).first->second;
}

}  // namespace pgwhet::rewrite
