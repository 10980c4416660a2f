#include "sql/tree/compare.hpp"

#include <map>
#include <type_traits>
#include <utility>

#include "sql/tree/walk.hpp"

namespace pgwhet::sql {
namespace {

// Writes all that bears on meaning. Every list and text carries its length, so different trees never read the same.
class Canonical {
 public:
  template <typename... Parts>
  static std::string of(const Parts&... parts) {
    Canonical canonical;
    canonical.put(parts...);
    return std::move(canonical.text_);
  }

 private:
  template <typename... Parts>
  void put(const Parts&... parts) {
    (add(parts), ...);
  }

  template <typename Scalar>
    requires std::is_integral_v<Scalar> || std::is_enum_v<Scalar>
  void add(Scalar value) {
    text_ += std::to_string(static_cast<long long>(value));
    text_ += ' ';
  }

  void add(const std::string& text) {
    add(text.size());
    text_ += text;
  }

  void add(const Symbol* symbol) { add(symbol == nullptr ? 0 : symbol->oid); }

  template <typename T>
  void add(const std::vector<T>& list) {
    add(list.size());
    for (const T& element : list) {
      add(element);
    }
  }

  template <typename T>
  void add(const std::optional<T>& value) {
    add_if_present(value);
  }

  template <typename T>
  void add(const Box<T>& value) {
    add_if_present(value);
  }

  template <typename Optional>
  void add_if_present(const Optional& value) {
    add(static_cast<bool>(value));
    if (value) {
      add(*value);
    }
  }

  template <typename... Kinds>
  void add(const std::variant<Kinds...>& value) {
    add(value.index());
    std::visit([this](const auto& kind) { add(kind); }, value);
  }

  void add(RelationId id) {
    const auto found = declared_.find(id);
    put(found == declared_.end(), found == declared_.end() ? static_cast<std::size_t>(id) : found->second);
  }

  void add(const Expr& expr) {
    put(expr.node, expr.type, expr.args, expr.input_collation);
    // A constant's collation follows from its type, and other type modifiers from the arguments.
    if (!expr.is<Constant>()) {
      add(expr.collation);
    }
    if (expr.is<Constant>() || expr.is<Cast>()) {
      add(expr.type->typmod);
    }
  }

  void add(const Constant& constant) { add(constant.value); }
  void add(const ColumnRef& column) { put(column.id.relation, column.id.index); }
  void add(const Parameter& parameter) { add(parameter.number); }
  void add(const Call& call) { put(call.function, call.variadic, call.argument_names, call.pieces); }
  void add(const Operation& operation) { put(operation.op, operation.form); }
  void add(const Cast& cast) { put(cast.method, cast.function); }
  void add(const Case& choice) { add(choice.has_operand); }
  void add(const CaseOperand& /*operand*/) {}
  void add(const ArrayOf& /*array*/) {}
  void add(const RowOf& /*row*/) {}
  void add(const Collate& /*collate*/) {}
  void add(const RowComparison& comparison) { add(comparison.operators); }
  void add(const SortKey& key) { put(key.expr, key.op, key.nulls_first); }
  void add(const Grouping& grouping) { add(grouping.levels_up > 0); }
  void add(const Subquery& subquery) { put(subquery.kind, subquery.query); }
  void add(const SubqueryOutput& output) { add(output.index); }
  void add(const Opaque& opaque) { add(opaque.pieces); }

  void add(const Aggregate& aggregate) {
    put(aggregate.call, aggregate.star, aggregate.distinct, aggregate.within_group, aggregate.order_by,
        aggregate.filter, aggregate.levels_up > 0);
  }

  void add(const WindowCall& call) {
    put(call.call, call.star, call.filter);
    // Inside a block a window is known by its definition, since positions depend on the order of writing.
    if (block_ != nullptr) {
      add(block_->windows.at(call.window));
    } else {
      add(call.window);
    }
  }

  void add(const Window& window) { put(window.partition_by, window.order_by, window.frame); }
  void add(const Frame& frame) {
    put(frame.unit, frame.start, frame.end, frame.start_offset, frame.end_offset, frame.exclusion);
  }

  void add(const TableSample& sample) { put(sample.method, sample.args, sample.seed); }
  void add(const TableScan& scan) { put(scan.table->name.schema, scan.table->name.name, scan.only, scan.sample); }
  void add(const DerivedTable& derived) { add(derived.query); }
  void add(const CteScan& scan) { add(scan.cte); }
  void add(const Column& column) { put(column.name, column.type, column.type->typmod, column.collation); }
  void add(const FunctionScan::Item& item) { put(item.call, item.definitions); }
  void add(const FunctionScan& scan) { put(scan.items, scan.with_ordinality); }
  void add(const OpaqueScan& scan) { add(scan.syntax); }
  void add(const Values& values) { add(values.rows); }
  void add(const SetOperation& operation) { put(operation.kind, operation.all, operation.branches); }
  void add(const Join& join) { put(join.kind, join.left, join.right, join.on); }
  void add(const FromItem& from) { add(from.item); }
  void add(const Cte& cte) { put(cte.query, cte.materialization, cte.search_and_cycle); }
  void add(const Output& output) { add(output.expr); }
  void add(const GroupKey& key) { add(key.expr); }
  void add(const GroupingSet& set) { put(set.kind, set.keys, set.members); }

  void add(const Relation& relation) {
    add(relation.source);
    // A whole row shows its column names, to to_json() for one.
    if (whole_rows_.contains(relation.id)) {
      add(relation.columns);
    }
  }

  void add(const Query& query) {
    if (block_ == nullptr) {
      for_each_expr(query, [this](const Expr& expr) {
        if (const auto* column = expr.as<ColumnRef>(); column != nullptr && column->id.index == ColumnId::kWholeRow) {
          whole_rows_.insert(column->id.relation);
        }
      });
    }
    for (const Cte& cte : query.ctes) {
      declared_[cte.id] = next_number_++;
    }
    for (const Relation* relation : relations_of(query)) {
      declared_[relation->id] = next_number_++;
    }
    const Query* outer = std::exchange(block_, &query);
    put(query.ctes, query.from, query.where, query.group_by, query.grouping_sets, query.distinct_grouping_sets,
        query.having, query.outputs, query.distinct, query.distinct_on, query.order_by, query.offset, query.limit,
        query.with_ties);
    block_ = outer;
  }

  std::string text_;
  std::map<RelationId, std::size_t> declared_;
  std::set<RelationId> whole_rows_;
  std::size_t next_number_ = 0;
  const Query* block_ = nullptr;
};

}  // namespace

std::string canonical_form(const Expr& expr) { return Canonical::of(expr); }

std::string canonical_form(const Query& query) {
  std::vector<std::string> names;
  names.reserve(query.outputs.size());
  for (const Output& output : query.outputs) {
    names.push_back(output.name);
  }
  return Canonical::of(names, query);
}

bool same(const Expr& a, const Expr& b) {
  if (a.node.index() != b.node.index() || a.type->oid != b.type->oid || a.args.size() != b.args.size()) {
    return false;
  }
  if (const auto* column = a.as<ColumnRef>()) {
    return column->id == b.as<ColumnRef>()->id;
  }
  return canonical_form(a) == canonical_form(b);
}

bool same(const Query& a, const Query& b) { return canonical_form(a) == canonical_form(b); }

}  // namespace pgwhet::sql
