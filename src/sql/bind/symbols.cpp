#include "sql/bind/symbols.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "db/quote.hpp"

namespace pgwhet::sql {
namespace {

// Each query starts with the three columns of a Symbol.
constexpr std::string_view kTypeQuery = R"(
SELECT n.nspname, t.typname, pg_catalog.pg_type_is_visible(t.oid), pg_catalog.format_type(t.oid, $2::pg_catalog.int4),
       t.typcategory, t.typtype, t.typbasetype, t.typtypmod, t.typelem, t.typarray
FROM pg_catalog.pg_type t JOIN pg_catalog.pg_namespace n ON n.oid = t.typnamespace
WHERE t.oid = $1::pg_catalog.oid)";

constexpr std::string_view kCollationQuery = R"(
SELECT n.nspname, c.collname, pg_catalog.pg_collation_is_visible(c.oid), c.collisdeterministic
FROM pg_catalog.pg_collation c JOIN pg_catalog.pg_namespace n ON n.oid = c.collnamespace
WHERE c.oid = $1::pg_catalog.oid)";

constexpr std::string_view kFunctionQuery = R"(
SELECT n.nspname, p.proname, pg_catalog.pg_function_is_visible(p.oid),
       p.provolatile, p.proisstrict, p.proleakproof, p.proretset
FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace
WHERE p.oid = $1::pg_catalog.oid)";

// B-tree strategies 1 to 5 are in the order of Comparison; 6 stands for the negator of an equality.
constexpr std::string_view kOperatorQuery = R"(
SELECT n.nspname, o.oprname, pg_catalog.pg_operator_is_visible(o.oid), o.oprcode::pg_catalog.oid, o.oprleft, o.oprright,
       coalesce((SELECT pg_catalog.min(CASE WHEN a.amopopr = o.oid THEN a.amopstrategy ELSE 6 END)
                 FROM pg_catalog.pg_amop a
                 JOIN pg_catalog.pg_opclass c ON c.opcfamily = a.amopfamily AND c.opcintype = a.amoplefttype
                 WHERE a.amopopr IN (o.oid, o.oprnegate) AND (a.amopopr = o.oid OR a.amopstrategy = 3)
                   AND c.opcdefault AND a.amopmethod = 403), 0)
FROM pg_catalog.pg_operator o JOIN pg_catalog.pg_namespace n ON n.oid = o.oprnamespace
WHERE o.oid = $1::pg_catalog.oid)";

constexpr std::string_view kBuiltinOperatorQuery = R"(
SELECT oid FROM pg_catalog.pg_operator
WHERE oprname = $1::pg_catalog.name AND oprleft = $2::pg_catalog.oid AND oprright = $3::pg_catalog.oid
  AND oprnamespace = 'pg_catalog'::pg_catalog.regnamespace)";

constexpr std::string_view kBuiltinFunctionQuery =
    "SELECT oid FROM pg_catalog.pg_proc WHERE oid = pg_catalog.to_regprocedure($1)::pg_catalog.oid";

constexpr std::string_view kFieldQuery = R"(
SELECT a.attname FROM pg_catalog.pg_type t JOIN pg_catalog.pg_attribute a ON a.attrelid = t.typrelid
WHERE t.oid = $1::pg_catalog.oid AND a.attnum = $2::pg_catalog.int2)";

constexpr std::string_view kResultFieldQuery = R"(
SELECT coalesce(nullif(p.proargnames[i], ''), pg_catalog.concat('column', $2::pg_catalog.int4))
FROM pg_catalog.pg_proc p, pg_catalog.generate_subscripts(p.proargmodes, 1) i
WHERE p.oid = $1::pg_catalog.oid AND p.proargmodes[i] IN ('o', 'b', 't')
ORDER BY i OFFSET $2::pg_catalog.int4 - 1 LIMIT 1)";

// The names that people write, in place of the standard's long ones.
std::string short_type_name(std::string sql) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kShorter{
      {{"character varying", "varchar"}, {" without time zone", ""}, {"timestamp with time zone", "timestamptz"}}};
  for (const auto& [verbose, brief] : kShorter) {
    if (const std::size_t at = sql.find(verbose); at != std::string::npos) {
      sql.replace(at, verbose.size(), brief);
    }
  }
  return sql;
}

Volatility to_volatility(std::string_view code) {
  if (code == "i") {
    return Volatility::Immutable;
  }
  return code == "s" ? Volatility::Stable : Volatility::Volatile;
}

bool is_plain_word(std::string_view name) {
  const auto starts = [](char c) { return (c >= 'a' && c <= 'z') || c == '_'; };
  return !name.empty() && starts(name.front()) &&
         std::ranges::all_of(name, [&](char c) { return starts(c) || (c >= '0' && c <= '9'); });
}

}  // namespace

struct Symbols::State {
  // Finds a symbol in its cache, or loads it with `query` and lets `fill` read the columns past the first three.
  template <typename Cache, typename Fill>
  const Cache::mapped_type* find(Cache& cache, const Cache::key_type& key, db::Oid oid, std::string_view query,
                                 const Fill& fill, std::optional<int> second_parameter = {}) {
    if (const auto found = cache.find(key); found != cache.end()) {
      return &found->second;
    }
    db::Parameters parameters{std::to_string(oid)};
    if (second_parameter) {
      parameters.emplace_back(std::to_string(*second_parameter));
    }
    const db::Rows rows = mirror->query(query, parameters);
    if (rows.empty()) {
      throw std::runtime_error("the mirror has no object with OID " + std::to_string(oid));
    }
    typename Cache::mapped_type symbol;
    static_cast<Symbol&>(symbol) = {
        .oid = oid, .schema = rows.string(0, 0), .name = rows.string(0, 1), .visible = rows.boolean(0, 2)};
    fill(symbol, rows);
    return &cache.emplace(key, std::move(symbol)).first->second;
  }

  // The first value of a query's answer, or an empty string.
  const std::string& ask(std::string_view query, const db::Parameters& parameters) {
    auto key = std::pair(query, parameters);
    if (const auto found = answers.find(key); found != answers.end()) {
      return found->second;
    }
    const db::Rows rows = mirror->query(query, parameters);
    return answers.emplace(std::move(key), rows.empty() ? "" : rows.string(0, 0)).first->second;
  }

  db::Connection* mirror = nullptr;
  std::map<std::string, char, std::less<>> keywords;  // With pg_get_keywords' category; unreserved ones are left out.
  std::map<std::pair<db::Oid, int>, Type> types;
  std::map<db::Oid, Collation> collations;
  std::map<db::Oid, Function> functions;
  std::map<db::Oid, Operator> operators;
  std::map<std::pair<std::string_view, db::Parameters>, std::string> answers;
};

Symbols::Symbols(db::Connection& mirror) : state_(std::make_unique<State>()) {
  state_->mirror = &mirror;
  const db::Rows rows = mirror.query("SELECT word, catcode FROM pg_catalog.pg_get_keywords() WHERE catcode <> 'U'");
  for (int row = 0; row < rows.size(); ++row) {
    state_->keywords.emplace(rows.string(row, 0), rows.text(row, 1).front());
  }
}

Symbols::~Symbols() = default;

const Type* Symbols::type(db::Oid oid, int typmod) {
  const auto fill = [&](Type& found, const db::Rows& rows) {
    found.typmod = typmod;
    found.sql = found.is_builtin() ? short_type_name(rows.string(0, 3)) : rows.string(0, 3);
    found.category = rows.text(0, 4).front();
    found.kind = rows.text(0, 5).front();
    if (found.kind == 'd') {
      found.base = type(rows.oid(0, 6), static_cast<int>(rows.integer(0, 7)))->base;
    }
    if (found.category == 'A' && rows.oid(0, 8) != 0) {
      found.element = type(rows.oid(0, 8), typmod);
    }
    found.array_oid = rows.oid(0, 9);
  };
  const Type* found = state_->find(state_->types, {oid, typmod}, oid, kTypeQuery, fill, typmod);
  if (found->base == nullptr) {
    state_->types.at({oid, typmod}).base = found;
  }
  return found;
}

const Collation* Symbols::collation(db::Oid oid) {
  const auto fill = [](Collation& found, const db::Rows& rows) { found.deterministic = rows.boolean(0, 3); };
  return oid == 0 ? nullptr : state_->find(state_->collations, oid, oid, kCollationQuery, fill);
}

const Function* Symbols::function(db::Oid oid) {
  return state_->find(state_->functions, oid, oid, kFunctionQuery, [](Function& found, const db::Rows& rows) {
    found.volatility = to_volatility(rows.text(0, 3));
    found.strict = rows.boolean(0, 4);
    found.leakproof = rows.boolean(0, 5);
    found.returns_set = rows.boolean(0, 6);
  });
}

const Operator* Symbols::op(db::Oid oid) {
  return state_->find(state_->operators, oid, oid, kOperatorQuery, [this](Operator& found, const db::Rows& rows) {
    found.function = function(rows.oid(0, 3));
    found.left_type = rows.oid(0, 4);
    found.right_type = rows.oid(0, 5);
    found.comparison = static_cast<Comparison>(rows.integer(0, 6));
  });
}

const Operator* Symbols::builtin_operator(std::string_view name, db::Oid left, db::Oid right) {
  const std::string& oid =
      state_->ask(kBuiltinOperatorQuery, {std::string(name), std::to_string(left), std::to_string(right)});
  return oid.empty() ? nullptr : op(std::stoul(oid));
}

const Function* Symbols::builtin_function(std::string_view signature) {
  const std::string& oid = state_->ask(kBuiltinFunctionQuery, {"pg_catalog." + std::string(signature)});
  return oid.empty() ? nullptr : function(std::stoul(oid));
}

std::string Symbols::field_name(db::Oid type, int number) {
  return state_->ask(kFieldQuery, {std::to_string(type), std::to_string(number)});
}

std::string Symbols::result_field_name(db::Oid function, int number) {
  return state_->ask(kResultFieldQuery, {std::to_string(function), std::to_string(number)});
}

std::string Symbols::quote(std::string_view name) const {
  return is_plain_word(name) && !state_->keywords.contains(name) ? std::string(name) : db::quote_identifier(name);
}

std::string Symbols::sql_name(const Symbol& symbol, bool qualified) const {
  return qualified || !symbol.visible ? quote(symbol.schema) + "." + quote(symbol.name) : quote(symbol.name);
}

std::string Symbols::sql_name(const Function& function, bool qualified) const {
  // The grammar lets some keywords name a function, such as left and substring.
  const auto keyword = state_->keywords.find(function.name);
  const bool allowed = keyword != state_->keywords.end() && (keyword->second == 'T' || function.name == "substring");
  return allowed && !qualified && function.visible ? function.name
                                                   : sql_name(static_cast<const Symbol&>(function), qualified);
}

}  // namespace pgwhet::sql
