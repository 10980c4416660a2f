// Reads a block's clauses.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "sql/bind/read_opaque.hpp"
#include "sql/bind/reader.hpp"
#include "sql/tree/build.hpp"

namespace pgwhet::sql::bind {
namespace {

// The bits of a window's frameOptions.
constexpr unsigned kFrameGiven = 0x1;
constexpr unsigned kFrameBetween = 0x10;
template <typename Enum, std::size_t Size>
using FlagTable = std::array<std::pair<unsigned, Enum>, Size>;
constexpr FlagTable<Frame::Unit, 2> kUnits{{{0x4, Frame::Unit::Rows}, {0x8, Frame::Unit::Groups}}};
constexpr FlagTable<Frame::Bound, 3> kStarts{
    {{0x200, Frame::Bound::CurrentRow}, {0x800, Frame::Bound::Preceding}, {0x2000, Frame::Bound::Following}}};
constexpr FlagTable<Frame::Bound, 3> kEnds{
    {{0x100, Frame::Bound::UnboundedFollowing}, {0x1000, Frame::Bound::Preceding}, {0x4000, Frame::Bound::Following}}};
constexpr FlagTable<Frame::Exclusion, 3> kExclusions{
    {{0x8000, Frame::Exclusion::CurrentRow}, {0x10000, Frame::Exclusion::Group}, {0x20000, Frame::Exclusion::Ties}}};

template <typename Enum, std::size_t Size>
void read_flag(unsigned flags, const FlagTable<Enum, Size>& table, Enum& value) {
  for (const auto& [bit, meaning] : table) {
    value = (flags & bit) != 0 ? meaning : value;
  }
}

constexpr int kLimitWithTies = 1;

Node leftmost_branch(Node operation) {
  while (operation.is("SETOPERATIONSTMT")) {
    operation = operation["larg"];
  }
  return operation;
}

bool same_scalars(Node a, Node b) { return a.strings() == b.strings(); }

// Whether `left` can join its parent's list of branches. Each step of a chain resolves its own column types.
bool continues_chain(Node parent, Node left) {
  return left.is("SETOPERATIONSTMT") && left["op"].integer() == parent["op"].integer() &&
         left["all"].boolean() == parent["all"].boolean() && same_scalars(left["colTypes"], parent["colTypes"]) &&
         same_scalars(left["colCollations"], parent["colCollations"]);
}

}  // namespace

Nesting::Nesting(Context& context) : context_(&context) {
  if (context.depth >= kMaxDepth) {
    throw NoTree(fmt::format("parts nested more than {} deep", kMaxDepth));
  }
  ++context.depth;
}

Query BlockReader::read() {
  const Nesting nesting(*context_);
  Query query;
  for (const Node cte : query_["cteList"]) {
    ctes_[cte["ctename"].string()] = RelationId{context_->next_id++};
  }
  const Node targets = query_["targetList"];
  if (const Node operation = query_["setOperations"]) {
    // The block's outputs refer to its leftmost branch, and mean the result of the whole operation.
    query = set_operation(operation, range_entry(leftmost_branch(operation)["rtindex"].integer()).id);
  } else {
    for (const Node item : query_["jointree"]["fromlist"]) {
      query.from.push_back(from_item(item));
    }
    for (const Node target : targets) {
      if (!target["resjunk"].boolean()) {
        const Node value = target["expr"];
        query.outputs.push_back(
            {.expr = expr(value),
             .name = target["resname"].string(),
             .from_star = value.is("VAR") && context_->spelling.is_star_at(value["location"].integer())});
      }
    }
  }
  read_ctes(query);
  query.where = conjuncts(query_["jointree"]["quals"]);
  read_grouping(query);
  for (const Node clause : query_["windowClause"]) {
    query.windows.push_back(window(clause));
  }
  if (query_["hasDistinctOn"].boolean()) {
    for (const Node clause : query_["distinctClause"]) {
      query.distinct_on.push_back(referenced_target(clause, targets));
    }
  } else {
    query.distinct = static_cast<bool>(query_["distinctClause"]);
  }
  query.order_by = sort_keys(query_["sortClause"], targets, context_->spelling.sorts_by_position());
  query.offset = optional_expr(query_["limitOffset"]);
  query.limit = optional_expr(query_["limitCount"]);
  query.with_ties = query_["limitOption"].integer() == kLimitWithTies;
  return query;
}

void BlockReader::read_ctes(Query& query) {
  query.with_recursive = query_["hasRecursive"].boolean();
  for (const Node node : query_["cteList"]) {
    query.ctes.push_back({
        .id = ctes_.at(node["ctename"].string()),
        .name = node["ctename"].string(),
        .column_names = node["aliascolnames"].strings(),
        .query = Box(BlockReader(*context_, node["ctequery"], this).read()),
        .materialization = static_cast<Cte::Materialization>(node["ctematerialized"].integer()),
        .recursive = node["cterecursive"].boolean(),
        .search_and_cycle = read_search_and_cycle(*this, node),
    });
  }
}

void BlockReader::read_grouping(Query& query) {
  std::map<int, int> key_of_reference;
  for (const Node clause : query_["groupClause"]) {
    key_of_reference[clause["tleSortGroupRef"].integer()] = static_cast<int>(query.group_by.size());
    query.group_by.push_back({.expr = referenced_target(clause, query_["targetList"]),
                              .by_position = context_->spelling.groups_by_position()});
  }
  for (const Node set : query_["groupingSets"]) {
    query.grouping_sets.push_back(grouping_set(set, key_of_reference));
  }
  query.distinct_grouping_sets = query_["groupDistinct"].boolean();
  query.having = conjuncts(query_["havingQual"]);
}

GroupingSet BlockReader::grouping_set(Node set, const std::map<int, int>& key_of_reference) {
  const Nesting nesting(*context_);
  // The server's first kind, the empty set, is a simple set with no keys.
  GroupingSet result{.kind = static_cast<GroupingSet::Kind>(std::max(set["kind"].integer() - 1, 0))};
  for (const Node member : set["content"]) {
    if (result.kind == GroupingSet::Kind::Simple) {
      result.keys.push_back(key_of_reference.at(member.integer()));
    } else {
      result.members.push_back(grouping_set(member, key_of_reference));
    }
  }
  return result;
}

Window BlockReader::window(Node clause) {
  const Node targets = query_["targetList"];
  Window result{.name = clause["name"].string(), .order_by = sort_keys(clause["orderClause"], targets)};
  for (const Node key : clause["partitionClause"]) {
    result.partition_by.push_back(referenced_target(key, targets));
  }
  if (const unsigned flags = clause["frameOptions"].oid(); (flags & kFrameGiven) != 0) {
    Frame frame{.start_offset = optional_expr(clause["startOffset"]),
                .end_offset = optional_expr(clause["endOffset"]),
                .between = (flags & kFrameBetween) != 0};
    read_flag(flags, kUnits, frame.unit);
    read_flag(flags, kStarts, frame.start);
    read_flag(flags, kEnds, frame.end);
    read_flag(flags, kExclusions, frame.exclusion);
    result.frame = std::move(frame);
  }
  return result;
}

Query BlockReader::set_operation(Node operation, RelationId id) {
  const Nesting nesting(*context_);
  // A long chain of one operation leans left, and is read without recursion.
  std::vector<Node> from_the_right{operation["rarg"]};
  Node left = operation["larg"];
  for (; continues_chain(operation, left); left = left["larg"]) {
    from_the_right.push_back(left["rarg"]);
  }
  from_the_right.push_back(left);

  SetOperation source{.kind = static_cast<SetOperation::Kind>(operation["op"].integer() - 1),
                      .all = operation["all"].boolean()};
  for (const Node node : std::views::reverse(from_the_right)) {
    source.branches.push_back(branch(node));
  }
  std::vector<std::string> names;
  for (const Output& output : source.branches.front().outputs) {
    names.push_back(output.name);
  }
  Relation combined{
      .id = id,
      .columns = columns(names, operation["colTypes"], operation["colTypmods"], operation["colCollations"]),
      .source = std::move(source)};
  Query query;
  for (std::size_t i = 0; i < names.size(); ++i) {
    query.outputs.push_back({.expr = column_of(combined, static_cast<int>(i)), .name = names[i]});
  }
  query.from.push_back({std::move(combined)});
  return query;
}

Query BlockReader::branch(Node node) {
  if (node.is("SETOPERATIONSTMT")) {
    return set_operation(node, RelationId{context_->next_id++});
  }
  return BlockReader(*context_, range_entry(node["rtindex"].integer()).node["subquery"], this).read();
}

Expr BlockReader::referenced_target(Node clause, Node targets) {
  const int reference = clause["tleSortGroupRef"].integer();
  const auto target =
      std::ranges::find(targets, reference, [](Node each) { return each["ressortgroupref"].integer(); });
  if (target == targets.end()) {
    throw NoTree("a sort or group key with no expression");
  }
  return expr((*target)["expr"]);
}

std::vector<SortKey> BlockReader::sort_keys(Node clauses, Node targets, bool by_position) {
  std::vector<SortKey> keys;
  for (const Node clause : clauses) {
    keys.push_back({.expr = Box(referenced_target(clause, targets)),
                    .op = context_->symbols.op(clause["sortop"].oid()),
                    .descending = clause["reverse_sort"].boolean(),
                    .nulls_first = clause["nulls_first"].boolean(),
                    .by_position = by_position});
  }
  return keys;
}

std::vector<Expr> BlockReader::conjuncts(Node condition) {
  std::vector<Expr> list;
  if (condition) {
    add_conjunct(list, expr(condition));
  }
  return list;
}

std::optional<Expr> BlockReader::optional_expr(Node node) { return node ? std::optional(expr(node)) : std::nullopt; }

}  // namespace pgwhet::sql::bind
