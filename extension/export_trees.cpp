// Exports PostgreSQL's own raw and analysed trees in its node format, for the mirror. Nothing is planned or run.
// Server errors jump past C++ destructors, so this file keeps no object that has one.

extern "C" {
#include "postgres.h"

#include "fmgr.h"
#include "nodes/nodeFuncs.h"
#include "parser/analyze.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

PG_MODULE_MAGIC;
PG_FUNCTION_INFO_V1(pgwhet_parse);
PG_FUNCTION_INFO_V1(pgwhet_analyze);
}

namespace {

bool spell_constants(Node* node, void* context);

// The server's walkers skip the row paths of JSON_TABLE.
void spell_paths(Node* plan, void* context) {
  if (plan == nullptr) {
    return;
  }
  if (IsA(plan, JsonTablePathScan)) {
    const JsonTablePathScan* scan = castNode(JsonTablePathScan, plan);
    spell_constants(reinterpret_cast<Node*>(scan->path->value), context);
    spell_paths(reinterpret_cast<Node*>(scan->child), context);
  } else {
    const JsonTableSiblingJoin* siblings = castNode(JsonTableSiblingJoin, plan);
    spell_paths(reinterpret_cast<Node*>(siblings->lplan), context);
    spell_paths(reinterpret_cast<Node*>(siblings->rplan), context);
  }
}

// Replaces each constant's internal bytes with its text, which only the server can produce.
bool spell_constants(Node* node, void* context) {
  if (node == nullptr) {
    return false;
  }
  if (IsA(node, Query)) {
    return query_tree_walker(castNode(Query, node), spell_constants, context, QTW_EXAMINE_SORTGROUP);
  }
  if (IsA(node, TableFunc)) {
    spell_paths(castNode(TableFunc, node)->plan, context);
  }
  if (!IsA(node, Const)) {
    return expression_tree_walker(node, spell_constants, context);
  }
  constexpr int kCStringLength = -2;
  Const* constant = castNode(Const, node);
  // The parser shares some nodes, so one may be reached twice.
  if (!constant->constisnull && constant->constlen != kCStringLength) {
    Oid output = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(constant->consttype, &output, &is_varlena);
    constant->constvalue = CStringGetDatum(OidOutputFunctionCall(output, constant->constvalue));
    constant->constlen = kCStringLength;
    constant->constbyval = false;
  }
  return false;
}

}  // namespace

// pgwhet_parse(sql text) returns text: the list of raw statements.
Datum pgwhet_parse(PG_FUNCTION_ARGS) {
  const char* sql = text_to_cstring(PG_GETARG_TEXT_PP(0));
  PG_RETURN_TEXT_P(cstring_to_text(nodeToStringWithLocations(raw_parser(sql, RAW_PARSE_DEFAULT))));
}

// pgwhet_analyze(sql text) returns text: a list of the one analysed SELECT and the types of its parameters.
Datum pgwhet_analyze(PG_FUNCTION_ARGS) {
  const char* sql = text_to_cstring(PG_GETARG_TEXT_PP(0));
  const List* statements = raw_parser(sql, RAW_PARSE_DEFAULT);
  if (list_length(statements) != 1 || !IsA(linitial_node(RawStmt, statements)->stmt, SelectStmt)) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("expected exactly one SELECT statement"));
  }

  Oid* types = nullptr;
  int count = 0;
  Query* query = parse_analyze_varparams(linitial_node(RawStmt, statements), sql, &types, &count, nullptr);
  spell_constants(reinterpret_cast<Node*>(query), nullptr);

  List* parameter_types = NIL;
  for (int i = 0; i < count; ++i) {
    parameter_types = lappend_oid(parameter_types, types[i]);
  }
  PG_RETURN_TEXT_P(cstring_to_text(nodeToStringWithLocations(lappend(lappend(NIL, query), parameter_types))));
}
