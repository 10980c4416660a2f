#include <algorithm>
#include <utility>

#include "sql/tree/build.hpp"
#include "sql/tree/walk.hpp"
#include "verify/search/instantiator.hpp"

namespace pgwhet::verify::search {
namespace {

using sql::Expr;
using sql::Query;

const sql::ColumnRef* column_under_casts(const Expr& expr) {
  return sql::without_implicit_casts(expr).as<sql::ColumnRef>();
}

// Whether the block keeps only the rows that have no partner in this side of an outer join.
bool is_anti_joined(const sql::FromItem& side, const Query& query) {
  const std::vector<const sql::Relation*> relations = sql::relations_of(side);
  return std::ranges::any_of(query.where, [&](const Expr& condition) {
    const auto* column = condition.is(sql::Test::IsNull) ? column_under_casts(condition.args[0]) : nullptr;
    return column != nullptr && std::ranges::count(relations, column->id.relation, &sql::Relation::id) > 0;
  });
}

std::vector<const Expr*> aggregates_of(const Query& query) {
  std::vector<const Expr*> found;
  sql::for_each_clause(query, [&](const Expr& clause) {
    sql::contains(clause, [&](const Expr& part) {
      if (const auto* aggregate = part.as<sql::Aggregate>(); aggregate != nullptr && aggregate->levels_up == 0) {
        found.push_back(&part);
      }
      return false;
    });
  });
  return found;
}

}  // namespace

void Instantiator::add_statement(const Query& statement) { block(statement, {}, style_.copies); }

void Instantiator::apply_to(std::size_t row, const Query& rule, Goal::Rank rank) {
  subject_ = row;
  for (const sql::FromItem& item : rule.from) {
    from_item(item, rule, {});
  }
  subject_.reset();
  for (const Expr& condition : rule.where) {
    draft_.want(term(condition), rank);
  }
}

// Counts inside counts would multiply, so a draft has room for only the largest.
std::size_t Instantiator::make_room_for(std::size_t count) {
  largest_count_ = std::max(largest_count_, count);
  return count;
}

bool Instantiator::is_full() const {
  const std::size_t most = 300 + 5 * largest_count_;
  return draft_.rows.size() > most || blocks_made_ > 4 * most;
}

Instantiator::Terms Instantiator::block(const Query& query, const Demands& demands, std::size_t copies) {
  ++blocks_made_;
  for (const sql::Cte& cte : query.ctes) {
    ctes_[cte.id] = &cte;
  }
  const Query* outer = std::exchange(block_, &query);
  if (!style_.is_calm() && random_.chance(0.15)) {
    ++copies;
  }
  Terms outputs;
  for (copies = std::max(copies, rows_to_pass_limit(query)); copies > 0 && !is_full(); --copies) {
    outputs = group(query, demands);
  }
  outputs.resize(query.outputs.size(), Draft::unknown());
  block_ = outer;
  return outputs;
}

// Once in a draft, or nested limits would multiply.
std::size_t Instantiator::rows_to_pass_limit(const Query& query) {
  const auto count = [this](const std::optional<Expr>& expr) {
    const Number value = expr ? draft_.terms[term(*expr)].datum.number.value_or(0) : 0;
    return static_cast<std::size_t>(std::clamp(value, 0.0L, 1e9L));
  };
  const std::size_t offset = count(query.offset);
  const std::size_t all = offset + count(query.limit) + 1;
  const bool is_large = style_.most_count > Style().most_count;
  if (all == 1 || limits_passed_.contains(&query)) {
    return 1;
  }
  if (all <= style_.most_count && random_.chance(is_large ? 0.95 : 0.4)) {
    limits_passed_.insert(&query);
    return make_room_for(all);
  }
  return offset < style_.most_count && random_.chance(0.8) ? make_room_for(offset + 1) : 1;
}

std::size_t Instantiator::members_of(const Query& query) {
  if (const auto asked = lore_.counts.find(&query); asked != lore_.counts.end() && random_.chance(0.8)) {
    const std::size_t count = random_.pick(asked->second);
    const std::size_t near = style_.is_calm() ? count : count + random_.below(3) - 1;
    if (near > 0 && near <= style_.most_count) {
      return make_room_for(near);
    }
  }
  const bool has_groups = !query.windows.empty() || sql::is_aggregated(query);
  return has_groups ? 1 + random_.below(style_.members + (query.windows.empty() ? 0 : 2)) : 1;
}

// Rows that fall into one group, or one partition of each window. The last one stays bound.
Instantiator::Terms Instantiator::group(const Query& query, const Demands& demands) {
  const std::vector<const Expr*> aggregates = aggregates_of(query);
  std::vector<Terms> arguments(aggregates.size());
  std::vector<const Expr*> keys;
  for (const sql::Window& each : query.windows) {
    std::ranges::for_each(each.partition_by, [&](const Expr& key) { keys.push_back(&key); });
  }
  if (query.windows.empty() || random_.chance(0.3)) {
    std::ranges::for_each(query.group_by, [&](const sql::GroupKey& key) { keys.push_back(&key.expr); });
  }
  Terms first_keys;
  const std::size_t members = members_of(query);
  for (std::size_t number = 0; number < members && (number == 0 || !is_full()); ++number) {
    ++blocks_made_;
    member(query, demands);
    for (std::size_t i = 0; i < keys.size() && members > 1; ++i) {
      if (number == 0) {
        first_keys.push_back(term(*keys[i]));
      } else {
        draft_.equate(first_keys[i], term(*keys[i]));
      }
    }
    for (std::size_t i = 0; i < aggregates.size(); ++i) {
      if (const auto& filter = aggregates[i]->as<sql::Aggregate>()->filter; filter && random_.chance(0.7)) {
        draft_.want(term(*filter), Goal::Rank::Wish);
      }
      arguments[i].push_back(aggregates[i]->args.empty() ? Draft::unknown() : term(aggregates[i]->args[0]));
    }
  }
  for (std::size_t i = 0; i < aggregates.size(); ++i) {
    aggregated_[aggregates[i]] = std::move(arguments[i]);
  }
  for (const Expr& condition : query.having) {
    require(condition, true);
  }
  Terms outputs;
  for (const sql::Output& output : query.outputs) {
    outputs.push_back(term(output.expr));
    if (kind_of(output.expr) == Kind::Boolean && style_.tight) {
      draft_.want(random_.chance(0.5) ? outputs.back() : draft_.apply(Op::Not, {outputs.back()}), Goal::Rank::Wish);
    }
  }
  return outputs;
}

void Instantiator::member(const Query& query, const Demands& demands) {
  deadline_.check();
  for (const sql::FromItem& item : query.from) {
    from_item(item, query, demands);
  }
  for (const Expr& condition : query.where) {
    require(condition, true);
  }
}

void Instantiator::from_item(const sql::FromItem& item, const Query& query, const Demands& demands) {
  if (const sql::Relation* single = item.relation()) {
    Binding binding = relation(*single, demands_on(*single, query, demands));
    bindings_[single->id] = std::move(binding);
    return;
  }
  using JoinKind = sql::Join::Kind;
  const sql::Join& join = *item.join();
  const bool left_is_optional = join.kind == JoinKind::Right || (join.kind == JoinKind::Full && random_.chance(0.5));
  const sql::FromItem& optional = left_is_optional ? *join.left : *join.right;
  const double absence = is_anti_joined(optional, query) ? 1 - 2 * style_.miss_rate : 0.1 + style_.miss_rate;
  if (join.kind != JoinKind::Inner && random_.chance(absence)) {
    from_item(left_is_optional ? *join.right : *join.left, query, demands);
    leave_out(optional);
    return;
  }
  from_item(*join.left, query, demands);
  from_item(*join.right, query, demands);
  for (const Expr& condition : join.on) {
    require(condition, true);
  }
}

void Instantiator::leave_out(const sql::FromItem& item) {
  for (const sql::Relation* absent : sql::relations_of(item)) {
    bindings_[absent->id] = {.outputs = Terms(absent->columns.size(), draft_.constant(Datum::null()))};
  }
}

Instantiator::Demands Instantiator::demands_on(const sql::Relation& relation, const Query& query,
                                               const Demands& demands) {
  Demands own;
  const auto add = [&](const Expr& expr, const std::string& text) {
    if (const auto* column = column_under_casts(expr); column != nullptr && column->id.relation == relation.id) {
      own[column->id.index] = text;
    }
  };
  if (relation.as<sql::TableScan>() != nullptr) {
    return own;
  }
  for (const auto& [output, text] : demands) {
    if (output >= 0 && std::cmp_less(output, query.outputs.size())) {
      add(query.outputs[static_cast<std::size_t>(output)].expr, text);
    }
  }
  for (const Expr& condition : query.where) {
    const auto* operation = condition.as<sql::Operation>();
    const bool is_equality = operation != nullptr && operation->form == sql::Operation::Form::Plain &&
                             operation->op->comparison == sql::Comparison::Equal;
    if (const Value* value = is_equality ? constants_.value_of(condition.args[1]) : nullptr;
        value != nullptr && *value) {
      add(condition.args[0], **value);
    }
  }
  return own;
}

bool Instantiator::can_meet(const Query& branch, const Demands& demands) const {
  return std::ranges::all_of(demands, [&](const auto& demand) {
    const bool exists = demand.first >= 0 && std::cmp_less(demand.first, branch.outputs.size());
    const Value* value =
        exists ? constants_.value_of(branch.outputs[static_cast<std::size_t>(demand.first)].expr) : nullptr;
    return value == nullptr || *value == demand.second;
  });
}

Instantiator::Binding Instantiator::relation(const sql::Relation& relation, const Demands& demands) {
  if (const auto* scan = relation.as<sql::TableScan>()) {
    return table_row(*scan);
  }
  if (const auto* derived = relation.as<sql::DerivedTable>()) {
    return {.outputs = block(*derived->query, demands)};
  }
  if (const auto* scan = relation.as<sql::CteScan>()) {
    return {.outputs = cte_row(scan->cte, demands)};
  }
  if (const auto* operation = relation.as<sql::SetOperation>()) {
    return {.outputs = set_operation(*operation, demands)};
  }
  if (const auto* values = relation.as<sql::Values>(); values != nullptr && !values->rows.empty()) {
    const auto is_notable = [this](const Expr& expr) { return constants_.has_one_sided(expr); };
    const std::vector<Expr>* row = &random_.pick(values->rows);
    for (int tries = random_.chance(0.5) ? 30 : 0; tries > 0 && std::ranges::none_of(*row, is_notable); --tries) {
      row = &random_.pick(values->rows);
    }
    return {.outputs = terms(*row)};
  }
  return {};
}

Instantiator::Binding Instantiator::table_row(const sql::TableScan& scan) {
  std::optional<std::size_t> table = schema_.find(scan.table->name);
  if (subject_ || !table) {
    return {.scan = subject_ ? &scan : nullptr, .row = subject_.value_or(0)};
  }
  while (!scan.only && !schema_.tables[*table].children.empty() && random_.chance(0.5)) {
    table = random_.pick(schema_.tables[*table].children);
  }
  const std::vector<std::size_t>& present = draft_.rows_of(*table);
  const bool shares = !present.empty() && random_.chance(style_.share_rate);
  return {.scan = &scan, .row = shares ? random_.pick(present) : draft_.add_row(*table)};
}

// Inside itself, a recursive CTE binds the same relations again.
Instantiator::Terms Instantiator::cte_row(sql::RelationId id, const Demands& demands) {
  constexpr int kDeepest = 4;
  const auto found = ctes_.find(id);
  if (found == ctes_.end() || recursion_ > kDeepest) {
    return {};
  }
  const sql::Cte& cte = *found->second;
  if (!cte.recursive) {
    return block(*cte.query, demands);
  }
  auto saved = bindings_;
  ++recursion_;
  Terms outputs = block(*cte.query, demands);
  --recursion_;
  bindings_ = std::move(saved);
  return outputs;
}

// A row comes from one branch of a UNION and from all of an INTERSECT. Now and then it is in the others too.
Instantiator::Terms Instantiator::set_operation(const sql::SetOperation& operation, const Demands& demands) {
  using OperationKind = sql::SetOperation::Kind;
  std::vector<const Query*> fitting;
  for (const Query& branch : operation.branches) {
    if (can_meet(branch, demands)) {
      fitting.push_back(&branch);
    }
  }
  const bool is_free = operation.kind == OperationKind::Union && !fitting.empty();
  const Query* main = is_free ? random_.pick(fitting) : &operation.branches.front();
  Terms outputs = block(*main, demands);
  const double presence = operation.kind == OperationKind::Intersect ? 1 - style_.miss_rate : 2 * style_.miss_rate;
  for (const Query& branch : operation.branches) {
    if (&branch != main && random_.chance(presence)) {
      const Terms others = block(branch);
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (!random_.chance(style_.miss_rate)) {
          draft_.equate(outputs[i], others.at(i));
        }
      }
    }
  }
  return outputs;
}

}  // namespace pgwhet::verify::search
