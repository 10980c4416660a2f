#include "sql/mirror/copy_routines.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "db/quote.hpp"
#include "sql/mirror/server_parser.hpp"

namespace pgwhet::sql {
namespace {

using db::FunctionDefinition;
using db::ObjectKind;
using db::Oid;
using db::Oids;

// A stand-in takes its language and body from the helper that raises the error.
constexpr std::string_view kInsertFunction = R"(
INSERT INTO pg_proc (oid, proname, pronamespace, proowner, prolang, procost, prorows, provariadic, prosupport, prokind,
  prosecdef, proleakproof, proisstrict, proretset, provolatile, proparallel, pronargs, pronargdefaults, prorettype,
  proargtypes, proallargtypes, proargmodes, proargnames, proargdefaults, prosrc)
SELECT pg_nextoid('pg_proc', 'oid', 'pg_proc_oid_index'), $2, (SELECT oid FROM pg_namespace WHERE nspname = $1),
  proowner, prolang, procost, $8::boolean::integer, $3, 0, $4, false, $5, $6, $8, $7, 'u', $9, $10, $11, $12,
  nullif($13::oid[], '{{}}'), nullif($14::"char"[], '{{}}'), nullif($15::text[], '{{}}'),
  {0}.node_tree(nullif($16, '()')), prosrc
FROM pg_proc WHERE oid = '{0}.stand_in'::regproc::oid RETURNING oid)";

constexpr std::string_view kInsertAggregate = R"(
INSERT INTO pg_aggregate (aggfnoid, aggkind, aggnumdirectargs, aggtransfn, aggfinalfn, aggcombinefn, aggserialfn,
  aggdeserialfn, aggmtransfn, aggminvtransfn, aggmfinalfn, aggfinalextra, aggmfinalextra, aggfinalmodify,
  aggmfinalmodify, aggsortop, aggtranstype, aggtransspace, aggmtranstype, aggmtransspace)
VALUES ($1, $2, $3, '{0}.stand_in', '{0}.stand_in', 0, 0, 0, 0, 0, 0, false, false, 'r', 'r', 0, 23, 0, 0, 0))";

constexpr const char* kInsertOperator = R"(
INSERT INTO pg_operator (oid, oprname, oprnamespace, oprowner, oprkind, oprcanmerge, oprcanhash, oprleft, oprright,
  oprresult, oprcom, oprnegate, oprcode, oprrest, oprjoin)
SELECT pg_nextoid('pg_operator', 'oid', 'pg_operator_oid_index'), $2, oid, nspowner, $3, $4, $5, $6, $7, $8, 0, 0, $9,
  0, 0
FROM pg_namespace WHERE nspname = $1 RETURNING oid)";

constexpr const char* kPutCast = R"(
WITH changed AS (
  UPDATE pg_cast SET castfunc = $3, castcontext = $4, castmethod = $5 WHERE castsource = $1 AND casttarget = $2
  RETURNING oid)
INSERT INTO pg_cast SELECT pg_nextoid('pg_cast', 'oid', 'pg_cast_oid_index'), $1, $2, $3, $4, $5
WHERE NOT EXISTS (TABLE changed))";

// Finds or makes the family $1.$2 of the method $3, for the statement that follows.
constexpr std::string_view kWithFamily = R"(
WITH found AS (
  SELECT f.oid FROM pg_opfamily f JOIN pg_namespace n ON n.oid = f.opfnamespace
  WHERE n.nspname = $1 AND f.opfname = $2 AND f.opfmethod = $3),
made AS (
  INSERT INTO pg_opfamily SELECT pg_nextoid('pg_opfamily', 'oid', 'pg_opfamily_oid_index'), $3, $2, oid, nspowner
  FROM pg_namespace WHERE nspname = $1 AND NOT EXISTS (TABLE found) RETURNING oid),
family AS (TABLE found UNION ALL TABLE made))";

constexpr std::string_view kPutClass = R"(
INSERT INTO pg_opclass SELECT pg_nextoid('pg_opclass', 'oid', 'pg_opclass_oid_index'), $3, $6, n.oid, n.nspowner,
  family.oid, $4, true, 0
FROM family, pg_namespace n
WHERE n.nspname = $5 AND NOT EXISTS (SELECT FROM pg_opclass WHERE opcmethod = $3 AND opcintype = $4 AND opcdefault))";

constexpr std::string_view kPutFamilyOperator = R"(
INSERT INTO pg_amop SELECT pg_nextoid('pg_amop', 'oid', 'pg_amop_oid_index'), oid, $4, $5, $6, 's', $7, $3, 0
FROM family WHERE NOT EXISTS (
  SELECT FROM pg_amop WHERE amopfamily = family.oid AND amoplefttype = $4 AND amoprighttype = $5 AND amopstrategy = $6))";

constexpr std::string_view kPutFamilyFunction = R"(
INSERT INTO pg_amproc SELECT pg_nextoid('pg_amproc', 'oid', 'pg_amproc_oid_index'), oid, $4, $5, $6, $7
FROM family WHERE NOT EXISTS (SELECT FROM pg_amproc
  WHERE amprocfamily = family.oid AND amproclefttype = $4 AND amprocrighttype = $5 AND amprocnum = $6))";

template <typename... Values>
db::Parameters parameters(const Values&... values) {
  return {fmt::to_string(values)...};
}

// NULLs of the right types: the user's expressions are never copied.
std::string null_constants(const Oids& types) {
  std::string list;
  for (const Oid type : types) {
    list += fmt::format(
        "{{CONST :consttype {} :consttypmod -1 :constcollid 0 :constlen -1 :constbyval false :constisnull true "
        ":location -1 :constvalue <>}} ",
        type);
  }
  return "(" + list + ")";
}

bool binds_alike(const FunctionDefinition& left, const FunctionDefinition& right) {
  const auto shape = [](const FunctionDefinition& f) {
    return std::tie(f.kind, f.returns_set, f.result, f.variadic, f.all_arguments, f.modes, f.default_count);
  };
  return shape(left) == shape(right);
}

bool declared_alike(const FunctionDefinition& left, const FunctionDefinition& right) {
  const auto traits = [](const FunctionDefinition& f) {
    return std::tie(f.volatility, f.strict, f.leakproof, f.argument_names);
  };
  return traits(left) == traits(right);
}

}  // namespace

void RoutineCopier::survey(const Closure& closure) {
  Names names;
  for (const auto& [name, oids] : closure.names) {
    if (name.kind == ObjectKind::Function || name.kind == ObjectKind::Operator) {
      names.insert(name);
    }
  }
  for (const FunctionDefinition& function : closure.functions) {
    names.insert({ObjectKind::Function, function.name});
  }
  for (const db::OperatorDefinition& op : closure.operators) {
    names.insert({ObjectKind::Operator, op.name});
  }

  const db::Catalog catalog = replica_->catalog();
  const std::vector<db::ObjectName> asked(names.begin(), names.end());
  const std::vector<Oids> found = catalog.find(asked);
  std::map<ObjectKind, Oids> oids;
  for (std::size_t i = 0; i < asked.size(); ++i) {
    Oids& of_kind = oids[asked[i].kind];
    of_kind.insert(of_kind.end(), found[i].begin(), found[i].end());
  }
  for (const FunctionDefinition& function : catalog.functions(oids[ObjectKind::Function])) {
    functions_[{function.name, function.arguments}] = function;
  }
  for (const db::OperatorDefinition& op : catalog.operators(oids[ObjectKind::Operator])) {
    operators_[{op.name, op.left, op.right}] = op;
  }
}

Oids RoutineCopier::types(Oids target_types) const {
  for (Oid& type : target_types) {
    type = replica_->type(type);
  }
  return target_types;
}

FunctionDefinition RoutineCopier::translate(FunctionDefinition function) const {
  function.result = replica_->type(function.result);
  function.variadic = replica_->type(function.variadic);
  function.arguments = types(std::move(function.arguments));
  function.all_arguments = types(std::move(function.all_arguments));
  return function;
}

Oid RoutineCopier::insert_stand_in(const FunctionDefinition& function, const Oids& defaults) {
  replica_->ensure_schema(function.name.schema);
  const db::Rows inserted = replica_->connection().query(
      fmt::format(kInsertFunction, kPrivateSchema),
      parameters(function.name.schema, function.name.name, function.variadic, function.kind, function.leakproof,
                 function.strict, function.volatility, function.returns_set, function.arguments.size(),
                 function.default_count, function.result, fmt::join(function.arguments, " "),
                 db::oid_array_parameter(function.all_arguments), db::array_parameter(function.modes),
                 db::array_parameter(function.argument_names), null_constants(defaults)));
  const Oid oid = inserted.oid(0, 0);
  if (function.kind == 'a') {
    replica_->connection().query(fmt::format(kInsertAggregate, kPrivateSchema),
                                 parameters(oid, function.aggregate_kind, function.direct_arguments));
  }
  return oid;
}

bool RoutineCopier::copy(const FunctionDefinition& function) {
  if (!replica_->has_types(types_needed(function))) {
    return false;
  }
  const FunctionDefinition wanted = translate(function);
  if (const auto existing = functions_.extract({wanted.name, wanted.arguments})) {
    const FunctionDefinition& ours = existing.mapped();
    if (binds_alike(ours, wanted) || is_parser_function(ours.name.name)) {
      if (!declared_alike(ours, wanted)) {
        replica_->connection().query(
            "UPDATE pg_proc SET provolatile = $2, proisstrict = $3, proleakproof = $4, "
            "proargnames = nullif($5::text[], '{}') WHERE oid = $1",
            parameters(ours.oid, wanted.volatility, wanted.strict, wanted.leakproof,
                       db::array_parameter(wanted.argument_names)));
      }
      replica_->link(ObjectKind::Function, function.oid, ours.oid);
      return true;
    }
    hide(ObjectKind::Function, {ours.oid});
  }
  replica_->link(ObjectKind::Function, function.oid, insert_stand_in(wanted, types(default_types(function))));
  return true;
}

bool RoutineCopier::copy(const db::OperatorDefinition& op) {
  const std::optional<Oid> function = replica_->to_mirror(ObjectKind::Function, op.function);
  if (!function || !replica_->has_types({op.left, op.right, op.result})) {
    return false;
  }
  const Oid left = replica_->type(op.left);
  const Oid right = replica_->type(op.right);
  const Oid result = replica_->type(op.result);
  if (const auto existing = operators_.extract({op.name, left, right})) {
    const db::OperatorDefinition& ours = existing.mapped();
    if (ours.function != *function || ours.result != result) {
      replica_->connection().query("UPDATE pg_operator SET oprcode = $2, oprresult = $3 WHERE oid = $1",
                                   parameters(ours.oid, *function, result));
    }
    replica_->link(ObjectKind::Operator, op.oid, ours.oid);
    return true;
  }
  replica_->ensure_schema(op.name.schema);
  const db::Rows inserted =
      replica_->connection().query(kInsertOperator, parameters(op.name.schema, op.name.name, left == 0 ? 'l' : 'b',
                                                               op.merges, op.hashes, left, right, result, *function));
  replica_->link(ObjectKind::Operator, op.oid, inserted.oid(0, 0));
  return true;
}

bool RoutineCopier::copy(const db::CastDefinition& cast) {
  const std::optional<Oid> function = replica_->to_mirror(ObjectKind::Function, cast.function);
  if (!function || !replica_->has_types({cast.source, cast.target})) {
    return false;
  }
  replica_->connection().query(kPutCast, parameters(replica_->type(cast.source), replica_->type(cast.target), *function,
                                                    cast.context, cast.method));
  return true;
}

bool RoutineCopier::copy(const db::FamilyMember& member) {
  using Kind = db::FamilyMember::Kind;
  const std::optional<Oid> object =
      replica_->to_mirror(member.kind == Kind::Operator ? ObjectKind::Operator : ObjectKind::Function, member.object);
  if (!object || !replica_->has_types({member.left, member.right})) {
    return false;
  }
  replica_->ensure_schema(member.family.schema);
  const auto put = [&](std::string_view statement, const auto&... values) {
    replica_->connection().query(
        fmt::format("{}{}", kWithFamily, statement),
        parameters(member.family.schema, member.family.name, member.method, replica_->type(member.left), values...));
  };
  if (member.kind == Kind::Class) {
    replica_->ensure_schema(member.class_name.schema);
    put(kPutClass, member.class_name.schema, member.class_name.name);
  } else {
    put(member.kind == Kind::Operator ? kPutFamilyOperator : kPutFamilyFunction, replica_->type(member.right),
        member.number, *object);
  }
  return true;
}

void RoutineCopier::reconcile_builtin_casts(std::vector<db::CastDefinition>& casts) {
  const std::vector<db::CastDefinition> listed = replica_->catalog().casts({}, true);
  std::set<db::CastDefinition> ours(listed.begin(), listed.end());
  std::erase_if(casts, [&](const db::CastDefinition& cast) {
    return cast.function < db::kFirstVariableOid && ours.erase(cast) != 0;
  });
  for (const db::CastDefinition& cast : ours) {
    replica_->connection().query("DELETE FROM pg_cast WHERE castsource = $1 AND casttarget = $2",
                                 parameters(cast.source, cast.target));
  }
}

void RoutineCopier::hide_surplus(const Closure& closure) {
  const auto hide_unlinked = [&](ObjectKind kind, const auto& surveyed) {
    Oids surplus;
    for (const auto& [signature, ours] : surveyed) {
      if (closure.names.contains({kind, ours.name}) && !replica_->is_linked(kind, ours.oid) &&
          !is_parser_function(ours.name.name)) {
        surplus.push_back(ours.oid);
      }
    }
    hide(kind, surplus);
  };
  hide_unlinked(ObjectKind::Function, functions_);
  hide_unlinked(ObjectKind::Operator, operators_);
}

void RoutineCopier::hide(ObjectKind kind, const Oids& oids) {
  if (!oids.empty()) {
    replica_->connection().query(kind == ObjectKind::Function
                                     ? "UPDATE pg_proc SET pronamespace = $2::regnamespace WHERE oid = ANY ($1)"
                                     : "UPDATE pg_operator SET oprnamespace = $2::regnamespace WHERE oid = ANY ($1)",
                                 parameters(db::oid_array_parameter(oids), kPrivateSchema));
  }
}

}  // namespace pgwhet::sql
