#include "verify/search/generator.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "verify/search/mutate.hpp"
#include "verify/search/repair.hpp"
#include "verify/search/solver.hpp"

namespace pgwhet::verify::search {
namespace {

constexpr std::size_t kLargestKept = 250;  // Rows in a database that is worth changing.

}  // namespace

Generator::Generator(Target target, const Schema& schema, Constants& constants, const Deadline& deadline,
                     std::uint64_t seed)
    : target_(std::move(target)),
      schema_(&schema),
      constants_(&constants),
      deadline_(&deadline),
      random_(seed),
      tame_floats_(sums_floats(*target_.statements[0])) {}

Database Generator::next() {
  ++made_;
  Database database;
  std::size_t changes = 0;
  if (!kept_.empty() && random_.chance(0.5)) {
    const Kept& kept = random_.pick(kept_);
    database = kept.database;
    style_ = kept.style;
    changes = 1 + random_.below(3);
  } else {
    database = build();
    const bool is_cheap = database.rows.size() <= kLargestKept;
    changes = is_cheap && (!kept_.empty() || !style_.is_calm()) && random_.chance(0.3) ? 1 + random_.below(2) : 0;
  }
  Palette palette(random_, *constants_, style_);
  for (; changes > 0; --changes) {
    mutate(database, *schema_, target_.parameters, palette);
  }
  drop_repeated_keys(database, *schema_);
  return database;
}

void Generator::keep(const Database& database) {
  constexpr std::size_t kMostKept = 12;
  if (database.rows.size() <= kLargestKept) {
    (kept_.size() < kMostKept ? kept_.emplace_back() : random_.pick(kept_)) = {.database = database, .style = style_};
  }
}

// Large databases are slow, so they get a share of the rows and not of the turns.
Mood Generator::next_mood() {
  constexpr std::size_t kLargeRowsPerTurn = 20;
  constexpr std::size_t kCalmDrafts = 40;
  if (drafts_ % 6 == 5 && (!kept_.empty() || drafts_ > 10) && large_rows_ <= made_ * kLargeRowsPerTurn) {
    return Mood::Large;
  }
  const bool is_struggling = kept_.empty() && drafts_ < kCalmDrafts;
  return drafts_ <= 2 || random_.chance(is_struggling ? 0.65 : 0.15) ? Mood::Calm : Mood::Mixed;
}

Instantiator Generator::instantiator(Draft& draft, const Style& style) {
  return Instantiator(draft, *schema_, *constants_, style, random_, lore_, *deadline_);
}

Database Generator::build() {
  ++drafts_;
  const Mood mood = next_mood();
  style_ = choose_style(random_, mood, target_.time_zone);
  style_.tame_floats = tame_floats_;
  Draft draft(*schema_, target_.parameters);
  const std::size_t side = drafts_ <= 2 ? drafts_ - 1 : random_.below(2);
  instantiator(draft, style_).add_statement(*target_.statements.at(side));
  if (mood == Mood::Large ? draft.rows.size() < Style().most_count : mood == Mood::Mixed && random_.chance(0.3)) {
    instantiator(draft, style_).add_statement(*target_.statements.at(1 - side));
  }
  const bool restricted = schema_->has_row_security && random_.chance(0.5);
  obey_constraints(draft, restricted);
  Palette palette(random_, *constants_, style_);
  give_values(draft, palette);
  Database database = write_out(draft, palette);
  database.restricted = restricted;
  large_rows_ += mood == Mood::Large ? database.rows.size() : 0;
  return database;
}

void Generator::add_parents(Draft& draft, std::size_t table, std::size_t first_row, bool reuses) {
  const Table& child = schema_->tables[table];
  const std::vector<std::size_t> rows(draft.rows_of(table).begin() + static_cast<std::ptrdiff_t>(first_row),
                                      draft.rows_of(table).end());
  for (const Reference& reference : rows.empty() ? std::vector<Reference>() : child.references) {
    std::set<std::string> present;
    for (const std::size_t parent : draft.rows_of(reference.parent)) {
      present.insert(draft.signature(parent, reference.parent_columns));
    }
    for (const std::size_t row : rows) {
      deadline_->check();
      const auto stays_null = [&](std::size_t column) {
        return child.columns[column].nullable && !child.columns[column].is_read &&
               !draft.rows[row].cells.contains(column);
      };
      if (std::ranges::any_of(reference.columns, stays_null) || (!reference.enforced && random_.chance(0.5)) ||
          present.contains(draft.signature(row, reference.columns))) {
        continue;
      }
      if (Cell& first = draft.cell(draft.cell_at(row, reference.columns[0]));
          first.nullable && !first.is_joined && random_.chance(style_.null_rate)) {
        draft.want(draft.apply(Op::IsNull, {draft.read(first.same_as)}), Goal::Rank::Rule);
        continue;
      }
      const bool is_free = std::ranges::none_of(reference.columns, [&](std::size_t column) {
        const Cell& cell = draft.cell(draft.cell_at(row, column));
        return cell.is_joined || cell.is_aimed || cell.is_key;
      });
      const std::vector<std::size_t>& parents = draft.rows_of(reference.parent);
      const bool takes_present =
          !parents.empty() && (reuses || (is_free && (parents.size() > 3 || random_.chance(0.6))));
      const std::size_t parent = takes_present ? random_.pick(parents) : draft.add_row(reference.parent);
      for (std::size_t i = 0; i < reference.columns.size(); ++i) {
        const TermId own = draft.read(draft.cell_at(row, reference.columns[i]));
        draft.equate(draft.read(draft.cell_at(parent, reference.parent_columns[i])), own);
      }
      present.insert(draft.signature(parent, reference.parent_columns));
    }
  }
}

// Children go first. In a cycle new rows need parents in turn, until they take those that are there.
void Generator::obey_constraints(Draft& draft, bool restricted) {
  constexpr int kRounds = 4;
  draft.merge_rows();
  std::vector<std::size_t> done(schema_->tables.size());
  for (int round = 0; round < kRounds; ++round) {
    for (std::size_t table = done.size(); table-- > 0;) {
      add_parents(draft, table, std::exchange(done[table], draft.rows_of(table).size()), round > 0);
    }
  }
  const Style calm;
  for (std::size_t row = 0, count = draft.rows.size(); row < count; ++row) {
    const Table& table = schema_->tables[draft.rows[row].table];
    deadline_->check();
    for (const sql::Query& rule : table.rules) {
      instantiator(draft, calm).apply_to(row, rule, Goal::Rank::Rule);
    }
    if (restricted && !table.policies.empty() && random_.chance(0.6)) {
      instantiator(draft, calm).apply_to(row, random_.pick(table.policies), Goal::Rank::Wish);
    }
  }
  draft.merge_rows();
}

// Keys and joined cells get values of their own, so that rows meet only where they are meant to.
void Generator::give_values(Draft& draft, Palette& palette) {
  std::size_t fresh = 0;
  for (CellId id = 0; id < draft.cells.size(); ++id) {
    if (Cell& cell = draft.cells[id]; draft.root(id) == id) {
      const bool is_distinct = (cell.is_key || (cell.is_joined && style_.spread > 3)) && !style_.colliding_keys;
      const Value value = is_distinct ? simple_value(*cell.shape, fresh++, style_)
                                      : palette.any(*cell.shape, cell.nullable && !cell.is_aimed);
      cell.datum = Datum::of(*cell.shape, value);
    }
  }
  const std::vector<Goal> unmet = repair(draft, palette, *deadline_);
  if (!unmet.empty() && style_.is_calm() && solver_calls_ < 2 + made_ / 25) {
    solver_calls_ += solve(draft, unmet, palette, *deadline_) ? 1 : 0;
  }
}

Database Generator::write_out(Draft& draft, Palette& palette) {
  const auto value_of = [&](CellId id, const Shape& shape) {
    const Datum& datum = draft.cell(id).datum;
    return datum.is_known() ? Value(fit(shape, datum.text)) : Value();
  };
  Database database{.time_zone = style_.time_zone};
  for (CellId id = 0; id < target_.parameters.size(); ++id) {
    database.parameters.push_back(value_of(id, target_.parameters[id]));
  }
  for (const Draft::Sketch& sketch : draft.rows) {
    if (sketch.merged_into) {
      continue;
    }
    const std::vector<Column>& columns = schema_->tables[sketch.table].columns;
    Row row{.table = sketch.table, .values = std::vector<Value>(columns.size())};
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const Column& column = columns[i];
      if (const auto cell = sketch.cells.find(i); cell != sketch.cells.end()) {
        row.values[i] = value_of(cell->second, column.shape);
      } else if (column.is_read && (!column.is_key || style_.colliding_keys)) {
        row.values[i] = palette.any(column.shape, column.nullable);
      } else if (column.is_read || !column.nullable) {
        row.values[i] = simple_value(column.shape, draft.cells.size() + sketch.ordinal, style_);
      }
    }
    database.rows.push_back(std::move(row));
  }
  if (!style_.is_calm()) {
    random_.shuffle(database.rows);
  }
  return database;
}

}  // namespace pgwhet::verify::search
