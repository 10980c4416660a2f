#include "verify/search/draft.hpp"

#include <algorithm>

namespace pgwhet::verify::search {

Datum Datum::of(const Shape& shape, const Value& value) {
  return value ? Datum{.state = State::Known, .number = position_of(shape, *value), .text = *value, .shape = &shape}
               : null();
}

Draft::Draft(const Schema& schema, const std::vector<Shape>& parameters)
    : terms(1), schema_(&schema), by_table_(schema.tables.size()) {
  for (const Shape& shape : parameters) {
    cells.push_back({.shape = &shape, .same_as = cells.size()});
  }
}

std::size_t Draft::add_row(std::size_t table) {
  rows.push_back({.table = table, .ordinal = by_table_[table].size()});
  by_table_[table].push_back(rows.size() - 1);
  return rows.size() - 1;
}

CellId Draft::cell_at(std::size_t row, std::size_t column) {
  while (rows[row].merged_into) {
    row = *rows[row].merged_into;
  }
  const auto [entry, is_new] = rows[row].cells.try_emplace(column, cells.size());
  if (is_new) {
    const Column& of = schema_->tables[rows[row].table].columns[column];
    cells.push_back({.shape = &of.shape,
                     .same_as = cells.size(),
                     .nullable = of.nullable,
                     .is_key = of.is_key,
                     .ordinal = rows[row].ordinal});
  }
  return entry->second;
}

CellId Draft::root(CellId id) {
  while (cells[id].same_as != id) {
    id = cells[id].same_as = cells[cells[id].same_as].same_as;
  }
  return id;
}

bool Draft::unify(CellId a, CellId b) {
  Cell& kept = cell(a);
  Cell& other = cell(b);
  const Shape& x = *kept.shape;
  const Shape& y = *other.shape;
  if (x.kind != y.kind && x.type != y.type) {
    return false;
  }
  if (y.unit > x.unit || y.high < x.high || y.length < x.length) {
    kept.shape = &y;  // The narrower type's values fit both.
  }
  kept.nullable = kept.nullable && other.nullable;
  kept.is_key = kept.is_key || other.is_key;
  kept.is_aimed = kept.is_aimed || other.is_aimed;
  kept.is_joined = true;
  kept.pin = kept.pin.empty() ? other.pin : kept.pin;
  other.same_as = kept.same_as;
  return true;
}

std::string Draft::signature(std::size_t row, const Columns& columns) {
  std::string text;
  for (const std::size_t column : columns) {
    const CellId id = root(cell_at(row, column));
    text += cells[id].pin.empty() ? "#" + std::to_string(id) : "=" + cells[id].pin + '\0';
  }
  return text;
}

bool Draft::merge_rows_on(std::size_t table, const Columns& key) {
  bool merged = false;
  std::map<std::string, std::size_t> first_rows;
  for (const std::size_t row : by_table_[table]) {
    const auto has_cell = [&](std::size_t column) { return rows[row].cells.contains(column); };
    if (rows[row].merged_into || !std::ranges::all_of(key, has_cell)) {
      continue;
    }
    if (const auto [first, is_new] = first_rows.try_emplace(signature(row, key), row); !is_new) {
      for (const auto& [column, id] : rows[row].cells) {
        if (const auto [own, adopts] = rows[first->second].cells.try_emplace(column, id); !adopts) {
          unify(own->second, id);
        }
      }
      rows[row].merged_into = first->second;
      merged = true;
    }
  }
  return merged;
}

void Draft::merge_rows() {
  for (bool merged = true; merged;) {
    merged = false;
    for (std::size_t table = 0; table < by_table_.size(); ++table) {
      for (const Columns& key : schema_->tables[table].keys) {
        merged = merge_rows_on(table, key) || merged;
      }
    }
  }
}

// Terms share their parts, so a short statement can make a vast tree of them.
TermId Draft::add(Term term) {
  constexpr std::size_t kLargestTerm = 20000;
  for (const TermId arg : term.args) {
    term.size += terms[arg].size;
    term.counted = term.counted != nullptr ? term.counted : terms[arg].counted;
  }
  if (term.size > kLargestTerm) {
    return unknown();
  }
  terms.push_back(std::move(term));
  return terms.size() - 1;
}

void Draft::want(TermId condition, Goal::Rank rank) {
  const std::vector<CellId> concerned = cells_in(condition);
  for (const CellId id : concerned) {
    cells[id].is_aimed = cells[id].is_aimed || rank == Goal::Rank::Condition;
  }
  if (!concerned.empty()) {
    goals.push_back({.condition = condition, .rank = rank});
  }
}

void Draft::equate(TermId a, TermId b) {
  if (terms[a].op != Op::Cell) {
    std::swap(a, b);
  }
  if (terms[a].op == Op::Cell && terms[b].op == Op::Cell && unify(terms[a].cell, terms[b].cell)) {
    return;
  }
  if (terms[a].op == Op::Cell && terms[b].op == Op::Constant) {
    cell(terms[a].cell).pin = terms[b].datum.text;
  }
  want(apply(Op::Equal, {a, b}));
}

std::vector<CellId> Draft::cells_in(TermId term) {
  std::vector<CellId> found;
  for (std::vector<TermId> waiting = {term}; !waiting.empty();) {
    const Term& next = terms[waiting.back()];
    waiting.pop_back();
    waiting.insert(waiting.end(), next.args.begin(), next.args.end());
    if (next.op == Op::Cell) {
      found.push_back(root(next.cell));
    }
  }
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

}  // namespace pgwhet::verify::search
