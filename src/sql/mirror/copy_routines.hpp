#pragma once

#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "sql/mirror/replica.hpp"

namespace pgwhet::sql {

// Copies functions, operators, casts and operator classes straight into the mirror's catalog, since their CREATE
// commands demand support functions that only the target has. What the mirror has already is kept and brought in line.
// Each `copy` throws db::ServerError if the mirror refuses, and gives false if something must be copied first.
class RoutineCopier {
 public:
  explicit RoutineCopier(Replica& replica) : replica_(&replica) {}

  // Finds the mirror's own functions and operators that have the names of those in `closure`. Call it again after
  // anything that may have created some.
  void survey(const Closure& closure);

  bool copy(const db::FunctionDefinition& function);
  bool copy(const db::OperatorDefinition& op);
  bool copy(const db::CastDefinition& cast);
  bool copy(const db::FamilyMember& member);

  // Removes from `casts`, which has all of the target's between built-in types, those that the mirror has already.
  // The mirror loses those that the target lacks.
  void reconcile_builtin_casts(std::vector<db::CastDefinition>& casts);

  // Puts out of reach what the survey found under the closure's names and the target lacks.
  void hide_surplus(const Closure& closure);

 private:
  [[nodiscard]] db::Oids types(db::Oids target_types) const;
  [[nodiscard]] db::FunctionDefinition translate(db::FunctionDefinition function) const;
  db::Oid insert_stand_in(const db::FunctionDefinition& function, const db::Oids& defaults);
  void hide(db::ObjectKind kind, const db::Oids& oids);

  Replica* replica_;
  std::map<std::pair<db::QualifiedName, db::Oids>, db::FunctionDefinition> functions_;
  std::map<std::tuple<db::QualifiedName, db::Oid, db::Oid>, db::OperatorDefinition> operators_;
};

}  // namespace pgwhet::sql
