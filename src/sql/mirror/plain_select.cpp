#include "sql/mirror/plain_select.hpp"

#include <fmt/format.h>

#include <map>
#include <optional>
#include <vector>

#include "sql/statement_error.hpp"

namespace pgwhet::sql {
namespace {

using Kind = StatementError::Kind;

std::optional<std::size_t> place(Node location) {
  return location && location.integer() >= 0 ? std::optional<std::size_t>(location.integer()) : std::nullopt;
}

void refuse_effects(Node node) {
  static const std::map<std::string_view, const char*> kEffects = {
      {"INSERTSTMT", "it writes data with INSERT"}, {"UPDATESTMT", "it writes data with UPDATE"},
      {"DELETESTMT", "it writes data with DELETE"}, {"MERGESTMT", "it writes data with MERGE"},
      {"INTOCLAUSE", "it creates a table"},         {"LOCKINGCLAUSE", "it locks rows with FOR UPDATE or FOR SHARE"}};
  if (const auto effect = kEffects.find(node.tag()); effect != kEffects.end()) {
    throw StatementError(Kind::Unsafe, effect->second);
  }
}

// An older server reads json_value(a, b) and its kin as calls of ordinary functions, which the mirror cannot see.
void refuse_newer_syntax(Node node, int server_version) {
  constexpr int kMajor = 10000;
  static const std::map<std::string_view, int> kIntroducedIn = {{"JSONOBJECTCONSTRUCTOR", 16},
                                                                {"JSONARRAYCONSTRUCTOR", 16},
                                                                {"JSONARRAYQUERYCONSTRUCTOR", 16},
                                                                {"JSONAGGCONSTRUCTOR", 16},
                                                                {"JSONISPREDICATE", 16},
                                                                {"JSONFUNCEXPR", 17},
                                                                {"JSONTABLE", 17},
                                                                {"JSONPARSEEXPR", 17},
                                                                {"JSONSCALAREXPR", 17},
                                                                {"JSONSERIALIZEEXPR", 17}};
  const auto syntax = kIntroducedIn.find(node.tag());
  if (syntax != kIntroducedIn.end() && server_version / kMajor < syntax->second) {
    throw StatementError(Kind::Unsupported,
                         fmt::format("this is SQL/JSON syntax from PostgreSQL {}, and the server is {}; to call a "
                                     "function of that name, put the name in double quotes",
                                     syntax->second, server_version / kMajor),
                         place(node["location"]));
  }
}

// Each join lists all columns below it, so analysing a chain takes time and memory by the square of its length.
void refuse_long_join_chain(Node node) {
  constexpr std::size_t kMaxJoins = 500;
  if (!node.is("JOINEXPR")) {
    return;
  }
  std::vector<Node> joins{node};
  for (std::size_t i = 0; i < joins.size(); ++i) {
    for (const Node side : {joins[i]["larg"], joins[i]["rarg"]}) {
      if (side.is("JOINEXPR")) {
        joins.push_back(side);
      }
    }
  }
  if (joins.size() > kMaxJoins) {
    throw StatementError(Kind::Invalid,
                         fmt::format("it chains {} JOINs, past the limit of {}", joins.size(), kMaxJoins));
  }
}

}  // namespace

void require_plain_select(Node statements, int server_version) {
  if (statements.size() == 0) {
    throw StatementError(Kind::Invalid, "there is no statement");
  }
  if (statements.size() > 1) {
    throw StatementError(Kind::Unsafe, "it is more than one statement", place(statements.at(1)["stmt_location"]));
  }
  statements.for_each_struct(refuse_effects);
  if (!statements.at(0)["stmt"].is("SELECTSTMT")) {
    throw StatementError(Kind::Unsafe, "it is not a SELECT");
  }
  statements.for_each_struct([&](Node node) { refuse_newer_syntax(node, server_version); });
  statements.for_each_struct(refuse_long_join_chain);
}

}  // namespace pgwhet::sql
