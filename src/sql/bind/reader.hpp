#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "sql/bind/spelling.hpp"
#include "sql/bind/symbols.hpp"
#include "sql/mirror/mirror.hpp"
#include "sql/parse/node_tree.hpp"
#include "sql/tree/query.hpp"

// The inside of the binder: reads PostgreSQL's analysed tree into ours.
namespace pgwhet::sql::bind {

// The statement has something that our tree cannot hold. what() completes "it has ...".
struct NoTree : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// What all blocks of one statement share.
struct Context {
  Mirror& mirror;
  Symbols& symbols;
  const Spelling& spelling;
  std::uint32_t next_id = 0;
  int depth = 0;
};

// Counts one level of nesting while it lives. All code on our trees recurses, so this is what bounds its stack.
class Nesting {
 public:
  static constexpr int kMaxDepth = 600;

  explicit Nesting(Context& context);
  ~Nesting() { --context_->depth; }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;

 private:
  Context* context_;
};

// Reads one QUERY node. Its members are spread over read_query.cpp, read_from.cpp and read_expr.cpp.
class BlockReader {
 public:
  BlockReader(Context& context, Node query, BlockReader* parent);

  Query read();
  Expr expr(Node node);
  [[nodiscard]] Context& context() const { return *context_; }

  // The name of a composite value's field, by its number from 1.
  std::string field_name(Node value, int number);

 private:
  struct RangeEntry {
    Node node;
    RelationId id{};
    std::vector<int> index_of_attribute;  // Differs from the position only after a dropped column.
  };

  // read_query.cpp
  void read_ctes(Query& query);
  void read_grouping(Query& query);
  GroupingSet grouping_set(Node set, const std::map<int, int>& key_of_reference);
  Window window(Node clause);
  Query set_operation(Node operation, RelationId id);
  Query branch(Node node);
  Expr referenced_target(Node clause, Node targets);
  std::vector<SortKey> sort_keys(Node clauses, Node targets, bool by_position = false);
  std::vector<Expr> conjuncts(Node condition);
  std::optional<Expr> optional_expr(Node node);

  // read_from.cpp
  FromItem from_item(Node node);
  Relation relation(const RangeEntry& entry);
  TableScan table_scan(Node entry);
  FunctionScan function_scan(Node entry);
  std::vector<Column> columns(const std::vector<std::string>& names, Node types, Node typmods, Node collations);
  RangeEntry& range_entry(int number);
  BlockReader& ancestor(int levels);

  // read_expr.cpp
  std::vector<Expr> exprs(Node list);
  Box<Expr> boxed_expr(Node node);
  Expr typed(Expr::Node what, Node type, std::vector<Expr> args = {}, Node collation = {}, Node typmod = {});
  Expr predicate(Expr::Node what, std::vector<Expr> args);
  Call read_call(Node function, Node arguments, Node location);
  Expr cast(Cast what, Node node, Node format, const Type* type, Node operand, Node collation);
  Expr column(Node node);
  Expr constant(Node node);
  Expr parameter(Node node);
  Expr function_call(Node node);
  Expr named_argument(Node node);
  Expr operation(Node node);
  Expr array_operation(Node node);
  Expr logic(Node node);
  Expr test(Node node);
  Expr coercion(Node node);
  Expr collate(Node node);
  Expr case_of(Node node);
  Expr case_operand(Node node);
  Expr choice(Node node);
  Expr array(Node node);
  Expr row(Node node);
  Expr row_comparison(Node node);
  Expr aggregate(Node node);
  Expr grouping(Node node);
  Expr window_call(Node node);
  Expr subquery(Node node);

  Context* context_;
  Node query_;
  BlockReader* parent_;
  std::vector<RangeEntry> range_table_;
  std::map<std::string, RelationId> ctes_;
};

}  // namespace pgwhet::sql::bind
