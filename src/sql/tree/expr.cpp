#include "sql/tree/expr.hpp"

#include <utility>

#include "sql/tree/query.hpp"

namespace pgwhet::sql {

Expr::Expr(Node what, const Type* result_type, std::vector<Expr> arguments, const Collation* collate)
    : node(std::move(what)), type(result_type), args(std::move(arguments)), collation(collate) {}

Expr::Expr(const Expr& other) = default;
Expr::Expr(Expr&& other) noexcept = default;
Expr::~Expr() = default;

Expr& Expr::operator=(Expr other) noexcept {
  node = std::move(other.node);
  type = other.type;
  args = std::move(other.args);
  collation = other.collation;
  input_collation = other.input_collation;
  return *this;
}

}  // namespace pgwhet::sql
