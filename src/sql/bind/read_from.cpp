// Reads a block's FROM list, and resolves the columns that refer to it.

#include <array>
#include <utility>

#include "sql/bind/read_opaque.hpp"
#include "sql/bind/reader.hpp"
#include "sql/tree/build.hpp"

namespace pgwhet::sql::bind {
namespace {

// The server's RTEKind.
enum class EntryKind : std::uint8_t {
  Table,
  Subquery,
  Join,
  Function,
  TableFunction,
  Values,
  Cte,
  Tuples,
  Result,
  Group
};

EntryKind kind_of(Node entry) { return static_cast<EntryKind>(entry["rtekind"].integer()); }

// See pgwhet_analyze: each is a name, a type with a collation, and a type modifier; a dropped column is null.
Node described_columns(Node entry) { return entry["securityQuals"]; }

Join::Kind join_kind(int server_kind) {
  constexpr std::array kKinds{Join::Kind::Inner, Join::Kind::Left, Join::Kind::Full, Join::Kind::Right};
  return kKinds.at(server_kind);
}

}  // namespace

BlockReader::BlockReader(Context& context, Node query, BlockReader* parent)
    : context_(&context), query_(query), parent_(parent) {
  for (const Node node : query["rtable"]) {
    RangeEntry entry{.node = node, .id = RelationId{context.next_id++}};
    int live = 0;
    for (const Node column : described_columns(node)) {
      entry.index_of_attribute.push_back(live);
      live += column ? 1 : 0;
    }
    range_table_.push_back(std::move(entry));
  }
}

BlockReader::RangeEntry& BlockReader::range_entry(int number) { return range_table_.at(number - 1); }

BlockReader& BlockReader::ancestor(int levels) { return levels == 0 ? *this : parent_->ancestor(levels - 1); }

FromItem BlockReader::from_item(Node node) {
  if (node.is("RANGETBLREF")) {
    return {relation(range_entry(node["rtindex"].integer()))};
  }
  const Nesting nesting(*context_);
  Join join{.kind = join_kind(node["jointype"].integer()),
            .left = Box(from_item(node["larg"])),
            .right = Box(from_item(node["rarg"])),
            .on = conjuncts(node["quals"]),
            .using_columns = node["usingClause"].strings()};
  // A NATURAL join of inputs that share no name.
  if (join.on.empty() && join.kind != Join::Kind::Inner) {
    join.on.push_back(make_constant(context_->symbols.type(type_oid::kBool), "t"));
  }
  return {std::move(join)};
}

Relation BlockReader::relation(const RangeEntry& entry) {
  const Node node = entry.node;
  Relation result{.id = entry.id,
                  .alias = node["eref"]["aliasname"].string(),
                  .lateral = node["lateral"].boolean(),
                  .names_columns = static_cast<bool>(node["alias"]["colnames"])};
  auto name = node["eref"]["colnames"].begin();
  for (const Node column : described_columns(node)) {
    if (column) {
      result.columns.push_back({.name = (*name).string(),
                                .type = context_->symbols.type(column.at(1).at(0).oid(), column.at(2).integer()),
                                .collation = context_->symbols.collation(column.at(1).at(1).oid())});
    }
    ++name;
  }

  switch (kind_of(node)) {
    case EntryKind::Table:
      result.source = table_scan(node);
      break;
    case EntryKind::Subquery:
      result.source = DerivedTable{Box(BlockReader(*context_, node["subquery"], this).read())};
      break;
    case EntryKind::Function:
      result.source = function_scan(node);
      break;
    case EntryKind::TableFunction:
      result.source = OpaqueScan{read_table_function(*this, node["tablefunc"])};
      break;
    case EntryKind::Values: {
      Values values;
      for (const Node row : node["values_lists"]) {
        values.rows.push_back(exprs(row));
      }
      result.source = std::move(values);
      break;
    }
    case EntryKind::Cte:
      result.source = CteScan{ancestor(node["ctelevelsup"].integer()).ctes_.at(node["ctename"].string())};
      break;
    default:
      throw NoTree("an unknown kind of FROM item");
  }
  return result;
}

TableScan BlockReader::table_scan(Node entry) {
  const db::Table& table = context_->mirror.table(entry["relid"].oid());
  TableScan scan{
      .table = &table, .only = !entry["inh"].boolean(), .qualified = context_->spelling.is_qualified(table.name)};
  for (const Node column : described_columns(entry)) {
    if (column) {
      scan.column_names.push_back(column.at(0).string());
    }
  }
  if (const Node sample = entry["tablesample"]) {
    scan.sample = {.method = context_->symbols.sql_name(*context_->symbols.function(sample["tsmhandler"].oid())),
                   .args = exprs(sample["args"]),
                   .seed = optional_expr(sample["repeatable"])};
  }
  return scan;
}

FunctionScan BlockReader::function_scan(Node entry) {
  FunctionScan scan{.with_ordinality = entry["funcordinality"].boolean()};
  for (const Node item : entry["functions"]) {
    scan.items.push_back({.call = expr(item["funcexpr"]),
                          .definitions = columns(item["funccolnames"].strings(), item["funccoltypes"],
                                                 item["funccoltypmods"], item["funccolcollations"])});
  }
  return scan;
}

std::vector<Column> BlockReader::columns(const std::vector<std::string>& names, Node types, Node typmods,
                                         Node collations) {
  std::vector<Column> list;
  list.reserve(names.size());
  auto type = types.begin();
  auto typmod = typmods.begin();
  auto collation = collations.begin();
  for (const std::string& name : names) {
    list.push_back({.name = name,
                    .type = context_->symbols.type((*type++).oid(), (*typmod++).integer()),
                    .collation = context_->symbols.collation((*collation++).oid())});
  }
  return list;
}

Expr BlockReader::column(Node node) {
  BlockReader& owner = ancestor(node["varlevelsup"].integer());
  const RangeEntry& entry = owner.range_entry(node["varno"].integer());
  const int attribute = node["varattno"].integer();
  const bool qualified = context_->spelling.is_qualified_at(node["location"].integer());

  // The columns of a join and of the grouping step are only other names for expressions.
  if (const EntryKind kind = kind_of(entry.node); kind == EntryKind::Join || kind == EntryKind::Group) {
    if (attribute <= 0) {
      throw NoTree("a reference to the whole row of a join");
    }
    return owner.expr(entry.node[kind == EntryKind::Join ? "joinaliasvars" : "groupexprs"].at(attribute - 1));
  }

  int index = attribute == 0 ? ColumnId::kWholeRow : attribute;
  if (attribute > 0) {
    index = entry.index_of_attribute.at(attribute - 1);
  }
  return typed(ColumnRef{.id = {.relation = entry.id, .index = index}, .qualified = qualified}, node["vartype"], {},
               node["varcollid"], node["vartypmod"]);
}

std::string BlockReader::field_name(Node value, int number) {
  const Nesting nesting(*context_);
  if (value.is("ROWEXPR") && value["colnames"]) {
    return value["colnames"].at(number - 1).string();
  }
  if (const db::Oid type = expr(value).type->base->oid; type != type_oid::kRecord) {
    return context_->symbols.field_name(type, number);
  }
  if (value.is("FUNCEXPR")) {
    return context_->symbols.result_field_name(value["funcid"].oid(), number);
  }
  if (!value.is("VAR")) {
    return {};
  }

  // An anonymous record takes its names from wherever it was made.
  BlockReader* owner = &ancestor(value["varlevelsup"].integer());
  const Node entry = owner->range_entry(value["varno"].integer()).node;
  const int attribute = value["varattno"].integer();
  if (attribute == 0) {
    return entry["eref"]["colnames"].at(number - 1).string();
  }
  Node source = entry["subquery"];
  if (kind_of(entry) == EntryKind::Cte) {
    owner = &owner->ancestor(entry["ctelevelsup"].integer());
    for (const Node cte : owner->query_["cteList"]) {
      source = cte["ctename"].string() == entry["ctename"].string() ? cte["ctequery"] : source;
    }
  }
  const Node made_by = source["targetList"].at(attribute - 1)["expr"];
  return made_by ? BlockReader(*context_, source, owner).field_name(made_by, number) : std::string();
}

}  // namespace pgwhet::sql::bind
