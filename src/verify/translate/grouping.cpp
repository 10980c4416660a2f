// GROUP BY is "for all values of the keys that some row has". An aggregate is then a subquery on those values, just as
// a correlated one is.

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "sql/facts/expressions.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"
#include "verify/translate/translator.hpp"

namespace pgwhet::verify {

using namespace sql;

namespace {

using Sets = std::vector<std::set<int>>;
constexpr std::size_t kMostSets = 64;

Sets product(const Sets& a, const Sets& b) {
  if (a.size() * b.size() > kMostSets) {
    throw GiveUp("there are too many grouping sets");
  }
  Sets sets;
  for (const std::set<int>& first : a) {
    for (const std::set<int>& second : b) {
      sets.push_back(first);
      sets.back().insert(second.begin(), second.end());
    }
  }
  return sets;
}

Sets expand(const GroupingSet& set) {
  Sets sets(set.kind == GroupingSet::Kind::Sets ? 0 : 1, std::set<int>(set.keys.begin(), set.keys.end()));
  for (const GroupingSet& member : set.members) {
    Sets own = expand(member);
    if (set.kind == GroupingSet::Kind::Cube) {
      own.emplace_back();
      sets = product(sets, own);
    } else {
      own = set.kind == GroupingSet::Kind::Rollup ? product({sets.back()}, own) : own;
      sets.insert(sets.end(), own.begin(), own.end());
    }
  }
  return sets;
}

// What a block reads above its grouping.
class GroupReads {
 public:
  explicit GroupReads(const Query& query) : query_(&query) {
    for (const GroupKey& key : query.group_by) {
      keys.push_back(&key.expr);
    }
    for (const Relation* relation : relations_of(query)) {
      own_[relation->id] = relation;
    }
    std::set<const Expr*> below(keys.begin(), keys.end());
    for (const Expr& condition : query.where) {
      below.insert(&condition);
    }
    for (const FromItem& item : query.from) {
      for_each_clause(item, [&](const Expr& clause) { below.insert(&clause); });
    }
    for_each_clause(query, [&](const Expr& clause) {
      if (!below.contains(&clause)) {
        read(clause);
      }
    });
  }

  [[nodiscard]] bool uses_own_rows(const Expr& expr) const {
    return std::ranges::any_of(free_relations(expr), [this](RelationId id) { return own_.contains(id); });
  }

  std::vector<const Expr*> keys;  // After the written ones, the columns that a primary key among those determines.
  std::vector<const Expr*> aggregates;

 private:
  static void add(std::vector<const Expr*>& list, const Expr& expr) {
    if (std::ranges::none_of(list, [&](const Expr* each) { return same(*each, expr); })) {
      list.push_back(&expr);
    }
  }

  void read_column(const Expr& expr) {
    const auto* column = expr.as<ColumnRef>();
    if (column == nullptr || !own_.contains(column->id.relation)) {
      return;
    }
    const std::size_t known = keys.size();
    add(keys, expr);
    if (keys.size() > known && !is_grouped_by_primary_key(*own_.at(column->id.relation))) {
      throw GiveUp("a column is read above a grouping that does not determine it");
    }
  }

  // The server takes a parent's primary key on trust, though its children can repeat it.
  [[nodiscard]] bool is_grouped_by_primary_key(const Relation& relation) const {
    const auto* scan = relation.as<TableScan>();
    if (scan == nullptr || (scan->table->has_children && !scan->only) || !query_->grouping_sets.empty()) {
      return false;
    }
    const auto is_key = [&](const std::string& name) {
      const auto index = static_cast<int>(std::ranges::find(scan->column_names, name) - scan->column_names.begin());
      return std::ranges::any_of(query_->group_by,
                                 [&](const GroupKey& key) { return same(key.expr, sql::column_of(relation, index)); });
    };
    return std::ranges::any_of(scan->table->keys, [&](const db::UniqueKey& key) {
      return key.primary && std::ranges::all_of(key.columns, is_key);
    });
  }

  void read(const Expr& expr) {
    if (expr.is<Aggregate>() || expr.is<Grouping>()) {
      add(aggregates, expr);
    } else if (std::ranges::none_of(query_->group_by, [&](const GroupKey& key) { return same(key.expr, expr); })) {
      read_column(expr);
      for_each_child(expr, [this](const Expr& child) { read(child); });
      if (const auto* subquery = expr.as<Subquery>()) {
        for_each_expr(*subquery->query, [this](const Expr& part) { read_column(part); });
      }
    }
  }

  const Query* query_;
  std::map<RelationId, const Relation*> own_;
};

bool is_builtin(const Expr& call, std::string_view name) {
  const Function& function = *call_of(call)->function;
  return function.is_builtin() && function.name == name;
}

}  // namespace

Rows Translator::group(const Query& query, const Rows& input, const Row* outer) {
  const GroupReads reads(query);
  std::map<const Expr*, std::string> aggregates;
  for (const Expr* each : reads.aggregates) {
    if ((each->is<Aggregate>() ? each->as<Aggregate>()->levels_up : each->as<Grouping>()->levels_up) > 0) {
      throw GiveUp("an aggregate belongs to an outer block");
    }
    const bool open = each->is<Aggregate>() && depends_on_row_order(*each);
    aggregates[each] = open ? choices_->next(call_of(*each)->function->name) : "";
  }

  Sets sets(1);
  for (const GroupingSet& set : query.grouping_sets) {
    sets = product(sets, expand(set));
  }
  if (query.distinct_grouping_sets) {
    std::ranges::sort(sets);
    sets.erase(std::ranges::unique(sets).begin(), sets.end());
  }
  // Versions differ in which expressions a grouping set blanks out, when keys are constants or parts of one another.
  for (const GroupKey& key : query.group_by) {
    const auto is_other_key = [&](const Expr& part) {
      return std::ranges::any_of(query.group_by,
                                 [&](const GroupKey& other) { return &other != &key && same(other.expr, part); });
    };
    if (sets.size() > 1 && (!reads.uses_own_rows(key.expr) || contains(key.expr, is_other_key))) {
      throw GiveUp("a grouping set has a constant key, or one key inside another");
    }
  }

  Rows groups;
  for (std::set<int>& used : sets) {
    for (std::size_t i = 0; query.grouping_sets.empty() && i < reads.keys.size(); ++i) {
      used.insert(static_cast<int>(i));
    }
    groups.push_back(one_grouping(query, input, reads.keys, used, aggregates));
    groups.back().outer = outer;
  }
  return groups;
}

Row Translator::one_grouping(const Query& query, const Rows& input, const std::vector<const Expr*>& keys,
                             const std::set<int>& used, const std::map<const Expr*, std::string>& aggregates) {
  Row group{.outer = input.empty() ? nullptr : input.front().outer};
  Rows members = input;
  for (const int index : used) {
    require_plain_equality(keys[index]->collation);
    const Term variable = group.variables.emplace_back(algebra_->variable("=", is_integer_type(*keys[index]->type)));
    for (Row& member : members) {
      member.conditions.push_back(algebra_->same(value(*keys[index], member).number, variable));
    }
  }
  Terms present;
  for (const Row& member : members) {
    present.push_back(algebra_->exists(member.summand()));
  }
  // With no keys there is a group even for no rows.
  group.conditions = {used.empty() ? algebra_->truth(true) : algebra_->any(present)};

  auto variable = group.variables.begin();
  for (int index = 0; const Expr* key : keys) {
    Value cell{.number = used.contains(index++) ? *variable++ : algebra_->null(), .form = algebra_->number(0)};
    if (cell.number->op != Op::Null && !is_exact_type(*key->type)) {
      Bag forms;
      for (const Row& member : members) {
        algebra_->add_summand(forms, member.summand({value(*key, member).form}));
      }
      cell = representative(forms, cell.number);
    }
    if (const auto* column = key->as<ColumnRef>()) {
      group.columns[column->id] = cell;
    } else {
      group.computed.emplace_back(key, cell);
    }
  }

  const Row keys_alone = group;
  for (const auto& [each, choice] : aggregates) {
    if (each->is<Aggregate>()) {
      group.computed.emplace_back(each, aggregate(*each, choice, members, keys_alone));
      continue;
    }
    std::int64_t mask = 0;
    for (const Expr& arg : each->args) {
      const auto key =
          std::ranges::find_if(query.group_by, [&](const GroupKey& other) { return same(other.expr, arg); });
      mask = 2 * mask + (used.contains(static_cast<int>(key - query.group_by.begin())) ? 0 : 1);
    }
    group.computed.emplace_back(each, Value{.number = algebra_->number(mask), .form = algebra_->number(0)});
  }
  return group;
}

// Of an aggregate, or of a window function that is one.
Value Translator::aggregate(const Expr& call, const std::string& choice, const Rows& members, const Row& context) {
  const auto* details = call.as<Aggregate>();
  const Box<Expr>& condition = details != nullptr ? details->filter : call.as<WindowCall>()->filter;
  const bool has_direct = details != nullptr && details->within_group;
  std::vector<const Expr*> columns;
  for (const Expr& arg : has_direct ? std::span<const Expr>() : call.args) {
    columns.push_back(&arg);
  }
  std::string name = choice;
  for (const SortKey& key :
       details == nullptr || (choice.empty() && !has_direct) ? std::span<const SortKey>() : details->order_by) {
    columns.push_back(&*key.expr);
    const Collation* collation = key.expr->collation;
    name += fmt::format(" {} {} {}", key.op->oid, key.nulls_first, collation == nullptr ? 0 : collation->oid);
  }

  Bag arguments;
  for (const Row& member : members) {
    std::vector<Value> cells(columns.size());
    std::ranges::transform(columns, cells.begin(), [&](const Expr* column) { return value(*column, member); });
    Open row = member.summand(columns_of(cells));
    row.conditions.push_back(condition ? truth(*condition, member).is_true : algebra_->truth(true));
    algebra_->add_summand(arguments, std::move(row));
  }
  if (details != nullptr && details->distinct) {
    arguments = distinct(arguments, columns);
  }
  return fold(call, name, arguments, has_direct ? columns_of(values(call.args, context)) : Terms());
}

Value Translator::fold(const Expr& call, const std::string& choice, const Bag& arguments, const Terms& direct) {
  // These all pass over NULLs.
  const bool skips_nulls = is_plain_aggregate(call) && !call_of(call)->function->name.ends_with("_agg");
  Bag present;
  for (const Term summand : arguments) {
    Open row = algebra_->open(summand);
    if (skips_nulls && !row.columns.empty()) {
      row.conditions.push_back(algebra_->not_null(row.columns.front()));
    }
    algebra_->add_summand(present, std::move(row));
  }
  const auto count = [&] {
    return Value{.number = algebra_->total(matching(present, {}, algebra_->number(1))), .form = algebra_->number(0)};
  };
  if (is_builtin(call, "count")) {
    return count();
  }
  const Type* type = call.args.empty() ? nullptr : call.args.front().type;
  if (type != nullptr && (is_whole_number_type(*type) || type->base->oid == type_oid::kNumeric)) {
    if (is_builtin(call, "sum")) {
      return sum(present);
    }
    if (is_builtin(call, "avg")) {
      return numeric_arithmetic("/", sum(present), count());
    }
  }
  const bool least = is_builtin(call, "min") || is_builtin(call, "bool_and") || is_builtin(call, "every");
  const bool own_order = call.input_collation == nullptr || call.input_collation->name == "default";
  if ((least || is_builtin(call, "max") || is_builtin(call, "bool_or")) && own_order) {
    const Term number = algebra_->extreme(least ? Op::Least : Op::Greatest, column_of(present, 0));
    return representative(is_exact_type(*type) ? Bag() : column_of(matching(present, {{.number = number}}, nullptr), 1),
                          number);
  }

  Terms args = direct;
  args.push_back(algebra_->collect(present));
  const Call& called = *call_of(call);
  const std::string name = fmt::format("aggregate {} {} {} {}", called.function->oid, fmt::join(called.pieces, "\n"),
                                       signature_of(call), choice);
  if (called.function->volatility == Volatility::Volatile) {
    throw GiveUp("a function is volatile");
  }
  const Value result = unknown(*algebra_, name, args, *call.type, true);
  return skips_nulls ? null_unless(*algebra_, algebra_->has_rows(present), result) : result;
}

// A numeric sum has the greatest scale of its terms.
Value Translator::sum(const Bag& present) {
  return null_unless(
      *algebra_, algebra_->has_rows(present),
      {.number = algebra_->total(column_of(present, 0)), .form = algebra_->fold(Op::Greatest, column_of(present, 1))});
}

Bag Translator::column_of(const Bag& bag, std::size_t column) {
  Bag narrowed;
  for (const Term summand : bag) {
    Open row = algebra_->open(summand);
    // The form of a NULL means nothing.
    if (row.columns.at(column - column % 2)->op != Op::Null) {
      row.columns = {row.columns.at(column)};
      algebra_->add_summand(narrowed, std::move(row));
    }
  }
  return narrowed;
}

}  // namespace pgwhet::verify
