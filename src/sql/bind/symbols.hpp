#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "db/connection.hpp"
#include "sql/tree/symbol.hpp"

namespace pgwhet::sql {

// Looks symbols up in the mirror's catalog, once each, and owns them.
class Symbols {
 public:
  explicit Symbols(db::Connection& mirror);
  ~Symbols();
  Symbols(const Symbols&) = delete;
  Symbols& operator=(const Symbols&) = delete;

  const Type* type(db::Oid oid, int typmod = -1);
  const Collation* collation(db::Oid oid);  // Null for OID 0.
  const Function* function(db::Oid oid);
  const Operator* op(db::Oid oid);

  // Null if there is none for exactly these types.
  const Operator* builtin_operator(std::string_view name, db::Oid left, db::Oid right);
  const Function* builtin_function(std::string_view signature);  // "count()", "sum(integer)"

  // A field's name by its number from 1, in a composite type or in a function's OUT parameters; empty if unknown.
  std::string field_name(db::Oid type, int number);
  std::string result_field_name(db::Oid function, int number);

  // Quotes a name only if it needs it.
  [[nodiscard]] std::string quote(std::string_view name) const;

  // With its schema if the search path does not find it, or if asked.
  [[nodiscard]] std::string sql_name(const Symbol& symbol, bool qualified = false) const;
  [[nodiscard]] std::string sql_name(const Function& function, bool qualified = false) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pgwhet::sql
