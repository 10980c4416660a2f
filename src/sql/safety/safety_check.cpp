#include "sql/safety/safety_check.hpp"

#include <optional>
#include <string>
#include <utility>

#include "db/error.hpp"
#include "sql/safety/route_graph.hpp"
#include "sql/safety/tree_uses.hpp"
#include "sql/statement_error.hpp"

namespace pgwhet::sql {
namespace {

using Kind = StatementError::Kind;

db::ObjectKind object_kind(db::Use::Kind use) {
  switch (use) {
    case db::Use::Kind::Call:
    case db::Use::Kind::Defaults:
      return db::ObjectKind::Function;
    case db::Use::Kind::Operator:
      return db::ObjectKind::Operator;
    case db::Use::Kind::Scan:
      return db::ObjectKind::Relation;
    case db::Use::Kind::Value:
    case db::Use::Kind::Convert:
      break;
  }
  return db::ObjectKind::Type;
}

std::set<db::Use> on_target(const Mirror& mirror, const std::set<db::Use>& uses) {
  std::set<db::Use> translated;
  for (db::Use use : uses) {
    const std::optional<db::Oid> oid = mirror.target_oid(object_kind(use.kind), use.oid);
    if (!oid) {
      throw StatementError(Kind::Unsupported,
                           "it uses something that the mirror could not match with the server's own");
    }
    use.oid = *oid;
    translated.insert(std::move(use));
  }
  return translated;
}

}  // namespace

struct SafetyCheck::State {
  Mirror* mirror;
  std::optional<RouteGraph> routes;  // A mirror of a schema file has no target until the file is loaded.

  std::optional<std::string> find_hazard(const TreeUses& found) {
    if (!found.hazard.empty()) {
      return found.hazard;
    }
    if (!routes) {
      routes.emplace(mirror->target());
    }
    try {
      return routes->find_hazard(on_target(*mirror, found.uses));
    } catch (const db::ServerError& error) {
      throw StatementError(Kind::Unsupported, std::string("cannot read the catalog: ") + error.what());
    }
  }
};

SafetyCheck::SafetyCheck(Mirror& mirror) : state_(std::make_unique<State>(&mirror)) {}

SafetyCheck::~SafetyCheck() = default;

SafetyCheck::Passed SafetyCheck::check(std::string_view statement) {
  ServerTrees trees = state_->mirror->analyse(statement);
  if (const std::optional<std::string> hazard = state_->find_hazard(uses_in(trees.analysed.root()))) {
    throw StatementError(Kind::Unsafe, "it " + *hazard);
  }
  return {.sql = db::CheckedSql(std::string(statement)), .trees = std::move(trees)};
}

}  // namespace pgwhet::sql
