#include "rewrite/sharing/matching.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "rewrite/edit.hpp"
#include "rewrite/inspect.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::rewrite::sharing {

using namespace sql;

namespace {

// An item that refers to its neighbours shows their ids, and so matches none in another block.
std::string item_key(const FromItem& item) {
  Query alone;
  alone.from.push_back(item);
  return canonical_form(alone);
}

// A whole row shows the names of its columns, which the two blocks need not share.
bool reads_a_whole_row(const Query& block) {
  bool found = false;
  for_each_expr(block, [&](const Expr& part) {
    found = found || (part.is<ColumnRef>() && part.as<ColumnRef>()->id.index == ColumnId::kWholeRow);
  });
  return found;
}

}  // namespace

std::string from_signature(const Query& block) {
  std::vector<std::string> names;
  for (const Relation* relation : relations_of(block)) {
    if (const db::Table* table = table_of(*relation)) {
      names.push_back(table->name.name);
    } else if (const auto* scan = relation->as<CteScan>()) {
      names.push_back(std::to_string(static_cast<std::uint32_t>(scan->cte)));
    } else if (const auto* derived = relation->as<DerivedTable>()) {
      names.push_back("(" + from_signature(*derived->query) + ")");
    } else if (const auto* operation = relation->as<SetOperation>()) {
      names.push_back("[" + from_signature(operation->branches.front()) + "]");
    }
  }
  std::ranges::sort(names);
  std::string signature;
  for (const std::string& name : names) {
    signature += name + " ";
  }
  return signature;
}

Query flattened(Query block) {
  flatten_inner_joins(block);
  return block;
}

std::optional<Query> aligned_with(const Query& model, const Query& block) {
  Query result = flattened(block);
  if (result.from.size() != model.from.size() || reads_a_whole_row(block)) {
    return std::nullopt;
  }
  std::vector<std::string> unpaired;
  unpaired.reserve(model.from.size());
  for (const FromItem& item : model.from) {
    unpaired.push_back(item_key(item));
  }
  for (const FromItem& item : std::exchange(result.from, {})) {
    const auto partner = std::ranges::find(unpaired, item_key(item));
    if (partner == unpaired.end()) {
      return std::nullopt;
    }
    partner->clear();
    const std::vector<const Relation*> own = relations_of(item);
    const std::vector<const Relation*> theirs = relations_of(model.from[partner - unpaired.begin()]);
    for (std::size_t i = 0; i < own.size(); ++i) {
      redirect_columns(result, own[i]->id, theirs[i]->id);
    }
  }
  result.from = model.from;
  return result;
}

}  // namespace pgwhet::rewrite::sharing
