// LIMIT, DISTINCT ON and windows, all in terms of the rows that come before a row.

#include <fmt/format.h>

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

std::vector<Value> slice(const Terms& columns, std::size_t first, std::size_t count) {
  const std::vector<Value> all = values_of(columns);
  const auto begin = all.begin() + static_cast<std::ptrdiff_t>(first);
  return {begin, begin + static_cast<std::ptrdiff_t>(count)};
}

// The frames that are the whole partition, or all rows up to the last peer.
bool is_plain(const std::optional<Frame>& frame) {
  return !frame || (frame->start == Frame::Bound::UnboundedPreceding && frame->exclusion == Frame::Exclusion::None &&
                    (frame->end == Frame::Bound::UnboundedFollowing ||
                     (frame->end == Frame::Bound::CurrentRow && frame->unit != Frame::Unit::Rows)));
}

bool is_ranking(const Expr& call, std::string_view name) {
  return call_of(call)->function->is_builtin() && call_of(call)->function->name == name;
}

}  // namespace

Term Translator::comes_before(const Position& a, const Position& b, std::span<const SortKey> keys) {
  Term before = a.tie_break == nullptr ? algebra_->truth(false) : algebra_->less(a.tie_break, b.tie_break);
  for (std::size_t i = keys.size(); i-- > 0;) {
    const SortKey& key = keys[i];
    require_plain_equality(key.expr->collation);
    if (key.op->comparison == Comparison::None) {
      throw GiveUp("rows are sorted by an operator that is not their type's own");
    }
    const Term x = a.keys[i].number;
    const Term y = b.keys[i].number;
    const Term smaller = key.descending
                             ? algebra_->less(ordered(y, key.expr->collation), ordered(x, key.expr->collation))
                             : algebra_->less(ordered(x, key.expr->collation), ordered(y, key.expr->collation));
    const Term by_null = key.nulls_first ? algebra_->all({algebra_->is_null(x), algebra_->not_null(y)})
                                         : algebra_->all({algebra_->not_null(x), algebra_->is_null(y)});
    before = algebra_->any({by_null, algebra_->all({algebra_->not_null(x), algebra_->not_null(y), smaller}),
                            algebra_->all({algebra_->same(x, y), before})});
  }
  return before;
}

// However the server orders rows that tie, some function of their identities gives that order.
Term Translator::tie_break(const std::string& choice, std::size_t summand, const Terms& variables) {
  if (choice.empty()) {
    return nullptr;
  }
  Terms args = variables;
  std::ranges::stable_sort(args, {}, origin_of);
  args.push_back(algebra_->number(static_cast<std::int64_t>(summand)));
  return algebra_->apply(choice, args, false, false);
}

// A block's bag has its sort keys after its outputs.
Translator::Position Translator::position(const Open& row, std::size_t summand, const Query& query,
                                          const std::string& choice) {
  return {.keys = slice(row.columns, query.outputs.size(), query.order_by.size()),
          .tie_break = tie_break(choice, summand, row.variables)};
}

// Each counts as 1. The columns after the sort keys must match `partition`.
Bag Translator::rows_before(const Bag& bag, const Query& query, const Position& own, const std::string& choice,
                            const std::vector<Value>& partition) {
  const std::size_t after_keys = query.outputs.size() + query.order_by.size();
  Bag before;
  for (std::size_t i = 0; i < bag.size(); ++i) {
    Open row = algebra_->open(bag[i]);
    row.conditions.push_back(comes_before(position(row, i, query, choice), own, query.order_by));
    for (std::size_t j = 0; j < partition.size(); ++j) {
      row.conditions.push_back(algebra_->same(row.columns.at(2 * (after_keys + j)), partition[j].number));
    }
    row.columns = {algebra_->number(1)};
    algebra_->add_summand(before, std::move(row));
  }
  return before;
}

Bag Translator::first_of_each(const Query& query, const Bag& bag) {
  for (const Expr& key : query.distinct_on) {
    require_plain_equality(key.collation);
  }
  const std::string choice = choices_->next("tie");
  Bag firsts;
  for (std::size_t i = 0; i < bag.size(); ++i) {
    Open row = algebra_->open(bag[i]);
    const Position own = position(row, i, query, choice);
    const std::vector<Value> partition =
        slice(row.columns, query.outputs.size() + query.order_by.size(), query.distinct_on.size());
    row.conditions.push_back(algebra_->negate(algebra_->has_rows(rows_before(bag, query, own, choice, partition))));
    algebra_->add_summand(firsts, std::move(row));
  }
  return firsts;
}

// A NULL offset reads as 0, and a NULL limit is none.
Bag Translator::limit(const Query& query, const Bag& bag, const Row& context) {
  const Term zero = algebra_->number(0);
  const Term skipped = query.offset ? algebra_->add({value(*query.offset, context).number}) : zero;
  const Term count = query.limit ? value(*query.limit, context).number : algebra_->null();
  if (count == zero || (skipped == zero && count == algebra_->null())) {
    return count == zero ? Bag() : bag;
  }
  const std::string choice = choices_->next("tie");
  Bag kept;
  for (std::size_t i = 0; i < bag.size(); ++i) {
    Open row = algebra_->open(bag[i]);
    const Position own = position(row, i, query, choice);
    const Bag before = rows_before(bag, query, own, choice);
    const Bag ahead = query.with_ties ? rows_before(bag, query, {.keys = own.keys}, "") : before;
    if (skipped != zero) {
      row.conditions.push_back(algebra_->negate(algebra_->less(algebra_->total(before), skipped)));
    }
    const Term end = algebra_->add({skipped, count});
    const Term within = end == algebra_->number(1) ? algebra_->negate(algebra_->has_rows(ahead))
                                                   : algebra_->less(algebra_->total(ahead), end);
    row.conditions.push_back(algebra_->any(
        {algebra_->is_null(count), algebra_->all({within, algebra_->negate(algebra_->same(count, zero))})}));
    algebra_->add_summand(kept, std::move(row));
  }
  return kept;
}

Bag Translator::with_rank(const Query& query, const Bag& bag) {
  Bag ranked;
  for (const Term summand : bag) {
    Open row = algebra_->open(summand);
    const Position own = position(row, 0, query, "");
    row.columns.resize(2 * query.outputs.size());
    row.columns.insert(row.columns.end(), {algebra_->total(rows_before(bag, query, own, "")), algebra_->number(0)});
    algebra_->add_summand(ranked, std::move(row));
  }
  return ranked;
}

void Translator::add_windows(const Query& query, Rows& rows) {
  std::vector<const Expr*> calls;
  for_each_clause(query, [&](const Expr& clause) {
    contains(clause, [&](const Expr& part) {
      if (part.is<WindowCall>() && std::ranges::none_of(calls, [&](const Expr* each) { return same(*each, part); })) {
        calls.push_back(&part);
      }
      return false;
    });
  });
  const Rows input = rows;
  std::map<int, std::string> ties;  // The calls on one window see one order.
  for (const Expr* each : calls) {
    const Window& definition = query.windows.at(each->as<WindowCall>()->window);
    const bool by_peers = is_ranking(*each, "rank") || is_ranking(*each, "dense_rank") ||
                          (is_plain_aggregate(*each) && is_plain(definition.frame) && !depends_on_row_order(*each));
    std::string& tie = ties[each->as<WindowCall>()->window];
    tie = tie.empty() && !by_peers ? choices_->next("tie") : tie;
    const std::string choice = by_peers ? "" : tie;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      rows[i].computed.emplace_back(each, window(*each, definition, input, i, choice));
    }
  }
}

Translator::Position Translator::position(const Window& definition, const Row& row, std::size_t summand,
                                          const std::string& choice) {
  Position result{.tie_break = tie_break(choice, summand, row.variables)};
  for (const SortKey& key : definition.order_by) {
    result.keys.push_back(value(*key.expr, row));
  }
  return result;
}

Value Translator::window(const Expr& call, const Window& definition, const Rows& rows, std::size_t own,
                         const std::string& choice) {
  const Position here = position(definition, rows[own], own, choice);
  const bool counts_earlier = is_ranking(call, "rank") || is_ranking(call, "row_number");
  const bool aggregates = choice.empty() && is_plain_aggregate(call);
  const bool up_to_here = aggregates && (!definition.frame || definition.frame->end == Frame::Bound::CurrentRow);

  Rows members;
  Bag described;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    Row& member = members.emplace_back(fresh_copy(*algebra_, rows[i]));
    for (const Expr& key : definition.partition_by) {
      require_plain_equality(key.collation);
      member.conditions.push_back(algebra_->same(value(key, member).number, value(key, rows[own]).number));
    }
    const Position there = position(definition, member, i, choice);
    if (counts_earlier) {
      member.conditions.push_back(comes_before(there, here, definition.order_by));
      algebra_->add_summand(described, member.summand({algebra_->number(1)}));
    } else if (up_to_here) {
      member.conditions.push_back(algebra_->negate(comes_before(here, there, definition.order_by)));
    } else if (!aggregates) {
      Terms columns = columns_of(values(call.args, member));
      std::ranges::copy(columns_of(there.keys), std::back_inserter(columns));
      const Box<Expr>& condition = call.as<WindowCall>()->filter;
      columns.push_back(condition ? value(*condition, member).number : algebra_->number(1));
      columns.push_back(choice.empty() ? algebra_->number(0) : there.tie_break);
      algebra_->add_summand(described, member.summand(std::move(columns)));
    }
  }
  if (counts_earlier) {
    return {.number = algebra_->add({algebra_->total(described), algebra_->number(1)}), .form = algebra_->number(0)};
  }
  if (aggregates) {
    return aggregate(call, "", members, rows[own]);
  }

  // Any other is some function of the ordered partition and of this row's place in it.
  const Call& called = *call_of(call);
  if (called.function->volatility == Volatility::Volatile || !called.pieces.empty()) {
    throw GiveUp("a window function is volatile or has a syntax of its own");
  }
  std::string name = fmt::format("window {} {}", called.function->oid, signature_of(call));
  for (const SortKey& key : definition.order_by) {
    name += fmt::format(" {} {} {}", key.op->oid, key.nulls_first,
                        key.expr->collation == nullptr ? 0 : key.expr->collation->oid);
  }
  Terms args = columns_of(here.keys);
  args.insert(args.end(), {algebra_->collect(described), choice.empty() ? algebra_->number(0) : here.tie_break});
  const Frame frame = definition.frame.value_or(Frame());
  name += fmt::format(" {} {} {} {}", fmt::underlying(frame.unit), fmt::underlying(frame.start),
                      fmt::underlying(frame.end), fmt::underlying(frame.exclusion));
  for (const std::optional<Expr>& offset : {frame.start_offset, frame.end_offset}) {
    if (offset) {
      name += " " + offset->type->sql;
      std::ranges::copy(columns_of({value(*offset, rows[own])}), std::back_inserter(args));
    }
  }
  return unknown(*algebra_, name, args, *call.type, true);
}

}  // namespace pgwhet::verify
