#include "sql/safety/tree_uses.hpp"

#include <fmt/format.h>

#include <unordered_map>
#include <vector>

namespace pgwhet::sql {
namespace {

using Kind = db::Use::Kind;

struct Reference {
  const char* field;  // Holds an OID or a list of them.
  Kind kind;
};

// Every node that a plain SELECT can have. Making a value of a type counts as converting to it, and reading one from a
// column does not.
const std::unordered_map<std::string_view, std::vector<Reference>>& known_nodes() {
  static const std::unordered_map<std::string_view, std::vector<Reference>> kNodes = {
      {"AGGREF", {{"aggfnoid", Kind::Call}, {"aggtype", Kind::Value}}},
      {"ALIAS", {}},
      {"ARRAYCOERCEEXPR", {{"resulttype", Kind::Value}}},
      {"ARRAYEXPR", {{"array_typeid", Kind::Value}}},
      {"BOOLEANTEST", {}},
      {"BOOLEXPR", {}},
      {"CASEEXPR", {}},
      {"CASETESTEXPR", {}},
      {"CASEWHEN", {}},
      {"COALESCEEXPR", {}},
      {"COERCETODOMAIN", {{"resulttype", Kind::Convert}}},
      {"COERCETODOMAINVALUE", {{"typeId", Kind::Value}}},
      {"COERCEVIAIO", {{"resulttype", Kind::Convert}}},
      {"COLLATEEXPR", {}},
      {"COMMONTABLEEXPR", {}},
      {"CONST", {{"consttype", Kind::Convert}}},
      {"CONVERTROWTYPEEXPR", {{"resulttype", Kind::Value}}},
      {"CTECYCLECLAUSE", {{"cycle_mark_neop", Kind::Operator}}},
      {"CTESEARCHCLAUSE", {}},
      {"DISTINCTEXPR", {{"opno", Kind::Operator}}},
      {"FIELDSELECT", {{"resulttype", Kind::Value}}},
      {"FROMEXPR", {}},
      {"FUNCEXPR", {{"funcid", Kind::Call}, {"funcresulttype", Kind::Convert}}},
      {"GROUPINGFUNC", {}},
      {"GROUPINGSET", {}},
      {"JOINEXPR", {}},
      {"JSONBEHAVIOR", {}},
      {"JSONCONSTRUCTOREXPR", {}},
      {"JSONEXPR", {}},
      {"JSONFORMAT", {}},
      {"JSONISPREDICATE", {}},
      {"JSONRETURNING", {{"typid", Kind::Convert}}},
      {"JSONTABLEPATH", {}},
      {"JSONTABLEPATHSCAN", {}},
      {"JSONTABLESIBLINGJOIN", {}},
      {"JSONVALUEEXPR", {}},
      {"MINMAXEXPR", {{"minmaxtype", Kind::Value}}},
      {"NAMEDARGEXPR", {}},
      {"NULLIFEXPR", {{"opno", Kind::Operator}}},
      {"NULLTEST", {}},
      {"OPEXPR", {{"opno", Kind::Operator}, {"opresulttype", Kind::Convert}}},
      {"PARAM", {{"paramtype", Kind::Convert}}},
      {"QUERY", {}},
      {"RANGETBLENTRY", {{"relid", Kind::Scan}}},
      {"RANGETBLFUNCTION", {{"funccoltypes", Kind::Convert}}},
      {"RANGETBLREF", {}},
      {"RELABELTYPE", {{"resulttype", Kind::Value}}},
      {"ROWCOMPAREEXPR", {{"opnos", Kind::Operator}}},
      {"ROWEXPR", {{"row_typeid", Kind::Value}}},
      {"RTEPERMISSIONINFO", {}},
      {"SCALARARRAYOPEXPR", {{"opno", Kind::Operator}}},
      {"SETOPERATIONSTMT", {}},
      {"SORTGROUPCLAUSE", {{"eqop", Kind::Operator}, {"sortop", Kind::Operator}}},
      {"SQLVALUEFUNCTION", {}},
      {"SUBLINK", {}},
      {"SUBSCRIPTINGREF", {{"refrestype", Kind::Value}}},
      {"TABLEFUNC", {{"coltypes", Kind::Convert}}},
      {"TABLESAMPLECLAUSE", {}},
      {"TARGETENTRY", {}},
      {"VAR", {{"vartype", Kind::Value}}},
      {"WINDOWCLAUSE", {{"startInRangeFunc", Kind::Call}, {"endInRangeFunc", Kind::Call}}},
      {"WINDOWFUNC", {{"winfnoid", Kind::Call}, {"wintype", Kind::Value}}},
      {"XMLEXPR", {}},
  };
  return kNodes;
}

// PostgreSQL 15 writes some tags shorter than the node's name.
std::string_view current_tag(Node node) {
  static const std::unordered_map<std::string_view, std::string_view> kRenamed = {
      {"ARRAY", "ARRAYEXPR"},           {"CASE", "CASEEXPR"},     {"COALESCE", "COALESCEEXPR"},
      {"COLLATE", "COLLATEEXPR"},       {"MINMAX", "MINMAXEXPR"}, {"ROW", "ROWEXPR"},
      {"ROWCOMPARE", "ROWCOMPAREEXPR"}, {"RTE", "RANGETBLENTRY"}, {"WHEN", "CASEWHEN"}};
  const auto renamed = kRenamed.find(node.tag());
  return renamed == kRenamed.end() ? node.tag() : renamed->second;
}

class Collector {
 public:
  TreeUses collect(Node tree) && {
    tree.for_each_struct([this](Node node) { visit(node); });
    // json_populate_record(r, ...) checks the domains among the fields of an anonymous record, wherever it was made.
    if (fills_record_) {
      for (const db::Use& use : std::set(found_.uses)) {
        if (use.kind == Kind::Value) {
          add(Kind::Convert, use.oid);
        }
      }
    }
    return std::move(found_);
  }

 private:
  void visit(Node node) {
    constexpr int kSelectCommand = 1;
    const auto known = known_nodes().find(current_tag(node));
    if (known == known_nodes().end()) {
      note_hazard(node.is("ROWMARKCLAUSE") ? "locks rows"
                                           : fmt::format("has a part that cannot be checked ({})", node.tag()));
      return;
    }
    for (const auto& [field, kind] : known->second) {
      add_all(kind, node[field]);
    }
    if (node.is("FUNCEXPR") || node.is("WINDOWFUNC")) {
      note_call(node);
    } else if (node.is("TABLESAMPLECLAUSE")) {
      note_sample(node);
    } else if (node.is("QUERY") && node["commandType"].integer() != kSelectCommand) {
      note_hazard("writes data");
    }
  }

  void note_call(Node node) {
    constexpr db::Oid kRecord = 2249;
    db::Use call{.kind = Kind::Defaults, .oid = node[node.is("FUNCEXPR") ? "funcid" : "winfnoid"].oid()};
    int position = 0;
    for (const Node argument : node["args"]) {
      call.given.insert(argument.is("NAMEDARGEXPR") ? argument["argnumber"].integer() : position++);
    }
    fills_record_ = fills_record_ || (node["funcresulttype"].oid() == kRecord && call.given.size() > 1);
    found_.uses.insert(std::move(call));
  }

  // A method's handler is always declared volatile. The two that are built in do nothing but choose rows.
  void note_sample(Node sample) {
    const db::Oid handler = sample["tsmhandler"].oid();
    if (!sample["repeatable"]) {
      note_hazard("takes a random sample, with TABLESAMPLE but no REPEATABLE");
    } else if (handler >= db::kFirstVariableOid) {
      add(Kind::Call, handler);
    }
  }

  void add_all(Kind kind, Node oids) {
    if (!oids.is_list()) {
      add(kind, oids.oid());
    }
    for (const Node oid : oids) {
      add(kind, oid.oid());
    }
  }

  void add(Kind kind, db::Oid oid) {
    if (oid == 0) {
      return;
    }
    // Built-in types have no checks, and only built-in functions for their text.
    if (kind != Kind::Convert || oid >= db::kFirstVariableOid) {
      found_.uses.insert({.kind = kind, .oid = oid});
    }
    if (kind == Kind::Convert) {
      found_.uses.insert({.kind = Kind::Value, .oid = oid});
    }
  }

  void note_hazard(std::string hazard) {
    if (found_.hazard.empty()) {
      found_.hazard = std::move(hazard);
    }
  }

  TreeUses found_;
  bool fills_record_ = false;
};

}  // namespace

TreeUses uses_in(Node tree) { return Collector().collect(tree); }

}  // namespace pgwhet::sql
