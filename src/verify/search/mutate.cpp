#include "verify/search/mutate.hpp"

#include <algorithm>
#include <set>

namespace pgwhet::verify::search {
namespace {

using Values = std::vector<Value>;

// Empty if any is NULL.
Values values_at(const Row& row, const Columns& columns) {
  Values values;
  for (const std::size_t column : columns) {
    if (!row.values[column]) {
      return {};
    }
    values.push_back(row.values[column]);
  }
  return values;
}

class Mutator {
 public:
  Mutator(Database& database, const Schema& schema, Palette& palette)
      : rows_(database.rows), schema_(schema), palette_(palette), random_(palette.random) {}

  void change_rows() {
    const std::size_t row = random_.below(rows_.size());
    const std::size_t table = rows_[row].table;
    const std::size_t roll = random_.below(100);
    if (roll < 52) {
      change_cell(row);
    } else if (roll < 77) {
      duplicate(row);
    } else if (roll < 88) {
      add_null_row(random_.below(schema_.tables.size()));
    } else if (roll < 95) {
      rows_.erase(rows_.begin() + static_cast<std::ptrdiff_t>(row));
    } else {
      std::erase_if(rows_, [&](const Row& each) { return each.table == table; });
    }
  }

  Value changed(const Shape& shape, const Value& value, bool nullable) {
    const std::size_t roll = random_.below(100);
    if (roll < 25 && nullable && value) {
      return std::nullopt;
    }
    if (roll < 45) {
      return palette_.awkward(shape);
    }
    if (roll < 70 && value) {
      return roll < 60 ? palette_.nudge(shape, *value) : palette_.respell(shape, *value);
    }
    return roll < 85 ? palette_.constant(shape) : borrowed(shape);
  }

 private:
  // From some other cell, which makes ties and partners.
  Value borrowed(const Shape& shape) {
    for (int tries = rows_.empty() ? 0 : 20; tries > 0; --tries) {
      const Row& row = random_.pick(rows_);
      const std::size_t column = random_.below(row.values.size());
      if (!row.values.empty() && row.values[column] && shape.is_like(schema_.tables[row.table].columns[column].shape)) {
        return fit(shape, *row.values[column]);
      }
    }
    return palette_.plain(shape);
  }

  // Half the time, the cells that were joined to it change with it.
  void change_cell(std::size_t row) {
    const Table& table = schema_.tables[rows_[row].table];
    Columns read;
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      if (table.columns[i].is_read) {
        read.push_back(i);
      }
    }
    if (read.empty()) {
      return;
    }
    const std::size_t index = random_.pick(read);
    const Column& column = table.columns[index];
    const Value before = rows_[row].values[index];
    const Value after = changed(column.shape, before, column.nullable);
    if (before && random_.chance(0.25)) {
      replace_everywhere(column.shape, *before, after);
    }
    rows_[row].values[index] = after;
    add_parents(row);
  }

  void replace_everywhere(const Shape& shape, const std::string& before, const Value& after) {
    for (Row& row : rows_) {
      for (std::size_t i = 0; i < row.values.size(); ++i) {
        const Column& column = schema_.tables[row.table].columns[i];
        if (row.values[i] == before && column.shape.kind == shape.kind && (after || column.nullable)) {
          row.values[i] = after ? Value(fit(column.shape, *after)) : after;
        }
      }
    }
  }

  // One column of each key gets a new value, and by preference one that refers to nothing.
  void renew_keys(Row& row, const Columns& kept) {
    const Table& table = schema_.tables[row.table];
    const auto is_tied = [&](std::size_t column) {
      return std::ranges::any_of(table.references,
                                 [&](const Reference& each) { return std::ranges::count(each.columns, column) > 0; });
    };
    for (Columns key : table.keys) {
      if (values_at(row, key).empty() || std::ranges::find_first_of(key, kept) != key.end()) {
        continue;
      }
      random_.shuffle(key);
      const auto free = std::ranges::find_if_not(key, is_tied);
      const std::size_t column = free != key.end() ? *free : key.front();
      const Shape& shape = table.columns[column].shape;
      row.values[column] = random_.chance(0.3) ? palette_.nudge(shape, *row.values[column])
                                               : simple_value(shape, rows_.size() + random_.below(20), palette_.style);
    }
  }

  void duplicate(std::size_t original) {
    Row copy = rows_[original];
    renew_keys(copy, {});
    rows_.push_back(std::move(copy));
    const std::size_t row = rows_.size() - 1;
    add_parents(row);
    if (random_.chance(0.5)) {
      change_cell(row);
    }
  }

  // NULL wherever it can be, which is what NOT IN, ALL and outer joins trip over.
  void add_null_row(std::size_t table) {
    Row row{.table = table};
    for (const Column& column : schema_.tables[table].columns) {
      const std::size_t number = column.is_key ? rows_.size() + random_.below(20) : random_.below(2);
      row.values.push_back(column.nullable ? Value() : simple_value(column.shape, number, palette_.style));
    }
    rows_.push_back(std::move(row));
    add_parents(rows_.size() - 1);
  }

  // A missing parent is made from another row of its table.
  void add_parents(std::size_t row) {
    for (const Reference& reference : schema_.tables[rows_[row].table].references) {
      const Values wanted = values_at(rows_[row], reference.columns);
      const auto model = std::ranges::find(rows_, reference.parent, &Row::table);
      const auto is_parent = [&](const Row& each) {
        return each.table == reference.parent && values_at(each, reference.parent_columns) == wanted;
      };
      if (reference.enforced && !wanted.empty() && model != rows_.end() && std::ranges::none_of(rows_, is_parent)) {
        Row parent = *model;
        renew_keys(parent, reference.parent_columns);
        for (std::size_t i = 0; i < wanted.size(); ++i) {
          parent.values[reference.parent_columns[i]] = wanted[i];
        }
        rows_.push_back(std::move(parent));
      }
    }
  }

  std::vector<Row>& rows_;
  const Schema& schema_;
  Palette& palette_;
  Random& random_;
};

}  // namespace

void mutate(Database& database, const Schema& schema, const std::vector<Shape>& parameters, Palette& palette) {
  Mutator mutator(database, schema, palette);
  if (!parameters.empty() && (database.rows.empty() || palette.random.chance(0.25))) {
    const std::size_t index = palette.random.below(parameters.size());
    database.parameters[index] = mutator.changed(parameters[index], database.parameters[index], true);
  } else if (!database.rows.empty()) {
    mutator.change_rows();
  }
}

void drop_repeated_keys(Database& database, const Schema& schema) {
  std::set<std::pair<const Columns*, Values>> seen;
  std::vector<Row> kept;
  for (Row& row : database.rows) {
    const auto is_new = [&](const Columns& key) {
      Values values = values_at(row, key);
      return values.empty() || seen.emplace(&key, std::move(values)).second;
    };
    if (std::ranges::all_of(schema.tables[row.table].keys, is_new)) {
      kept.push_back(std::move(row));
    }
  }
  database.rows = std::move(kept);
}

}  // namespace pgwhet::verify::search
