#pragma once

#include <cstdint>
#include <string>

#include "db/connection.hpp"

// What a tree refers to in the catalog. Each object exists once, so pointers compare by identity. OIDs are the
// mirror's; those of built-in types are the same on every server.
namespace pgwhet::sql {

namespace type_oid {
constexpr db::Oid kBool = 16;
constexpr db::Oid kInt8 = 20;
constexpr db::Oid kInt2 = 21;
constexpr db::Oid kInt4 = 23;
constexpr db::Oid kText = 25;
constexpr db::Oid kFloat4 = 700;
constexpr db::Oid kFloat8 = 701;
constexpr db::Oid kUnknown = 705;
constexpr db::Oid kBpchar = 1042;
constexpr db::Oid kVarchar = 1043;
constexpr db::Oid kDate = 1082;
constexpr db::Oid kTimestamp = 1114;
constexpr db::Oid kTimestampTz = 1184;
constexpr db::Oid kInterval = 1186;
constexpr db::Oid kNumeric = 1700;
constexpr db::Oid kRecord = 2249;
constexpr db::Oid kAnyArray = 2277;
constexpr db::Oid kAnyEnum = 3500;
constexpr db::Oid kJsonb = 3802;
}  // namespace type_oid

struct Symbol {
  db::Oid oid = 0;
  std::string schema;
  std::string name;
  bool visible = true;  // The search path finds it without its schema.

  [[nodiscard]] bool is_builtin() const { return schema == "pg_catalog"; }
};

// A type with its modifier: varchar(10) and varchar(20) are two of these with one OID.
struct Type : Symbol {
  int typmod = -1;
  std::string sql;                // As a cast spells it: "numeric(7,2)".
  char category = 'U';            // pg_type.typcategory
  char kind = 'b';                // pg_type.typtype
  const Type* base = nullptr;     // Under all domains; itself if it is not one.
  const Type* element = nullptr;  // Of an array.
  db::Oid array_oid = 0;          // The type of an array of it.
};

struct Collation : Symbol {
  bool deterministic = true;
};

enum class Volatility : std::uint8_t { Immutable, Stable, Volatile };

struct Function : Symbol {
  Volatility volatility = Volatility::Volatile;
  bool strict = false;
  bool leakproof = false;
  bool returns_set = false;
};

// An operator's place in the default B-tree family of its operands: the one that GROUP BY and ORDER BY use.
enum class Comparison : std::uint8_t { None, Less, LessOrEqual, Equal, GreaterOrEqual, Greater, NotEqual };

struct Operator : Symbol {
  const Function* function = nullptr;
  db::Oid left_type = 0;  // 0 for a prefix operator.
  db::Oid right_type = 0;
  Comparison comparison = Comparison::None;
};

}  // namespace pgwhet::sql
