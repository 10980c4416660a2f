#include "verify/search/shrink.hpp"

#include <algorithm>
#include <utility>

#include "verify/search/palette.hpp"

namespace pgwhet::verify::search {
namespace {

class Shrinker {
 public:
  Shrinker(Trial trial, const Schema& schema, Judge& judge, const Deadline& deadline, std::chrono::milliseconds reserve)
      : best_(std::move(trial)), schema_(schema), judge_(judge), deadline_(deadline), reserve_(reserve) {}

  Trial run() {
    for (std::size_t before = 0; before != rows().size();) {
      before = rows().size();
      drop_rows();
    }
    if (best_.database.restricted) {
      attempt([](Database& database) { database.restricted = false; });
    }
    if (!best_.database.time_zone.empty() && best_.database.time_zone != "UTC") {
      attempt([](Database& database) { database.time_zone = "UTC"; });
    }
    renumber();
    for (std::size_t table = 0; table < schema_.tables.size(); ++table) {
      for (std::size_t column = 0; column < schema_.tables[table].columns.size(); ++column) {
        simplify(table, column);
      }
    }
    return std::move(best_);
  }

 private:
  // Of rows loaded. A difference that needs a thousand rows is no clearer for a long search.
  static constexpr std::size_t kEffort = 4000;
  static constexpr std::size_t kMostRowsByHand = 12;

  [[nodiscard]] const std::vector<Row>& rows() const { return best_.database.rows; }
  [[nodiscard]] bool is_spent() const { return effort_ > kEffort || deadline_.left() < reserve_; }

  // Rows that the change leaves without their parents go too.
  template <typename Change>
  bool attempt(const Change& change) {
    if (is_spent()) {
      return false;
    }
    Database smaller = best_.database;
    change(smaller);
    effort_ += smaller.rows.size() + 10;
    std::optional<Trial> trial = judge_.examine(std::move(smaller));
    if (!trial || trial->difference != best_.difference) {
      return false;
    }
    best_ = std::move(*trial);
    return true;
  }

  // Ever smaller stretches, from the end, where the tables are that nothing refers to.
  void drop_rows() {
    std::ranges::stable_sort(best_.database.rows, {}, &Row::table);
    for (std::size_t length = (rows().size() + 1) / 2; length > 0; length /= 2) {
      for (std::size_t end = rows().size(); end > 0 && !is_spent(); end = std::min(end, rows().size())) {
        const std::size_t start = end - std::min(end, length);
        attempt([&](Database& database) {
          database.rows.erase(database.rows.begin() + static_cast<std::ptrdiff_t>(start),
                              database.rows.begin() + static_cast<std::ptrdiff_t>(end));
        });
        end = start;
      }
    }
  }

  template <typename Rows, typename Visit>
  void for_each_integer(Rows& all, const Visit& visit) const {
    for (auto& row : all) {
      for (std::size_t i = 0; i < row.values.size(); ++i) {
        if (row.values[i] && schema_.tables[row.table].columns[i].shape.kind == Kind::Integer) {
          visit(*row.values[i]);
        }
      }
    }
  }

  // Integers become 1, 2, 3 in their order, which keeps rows joined.
  void renumber() {
    std::map<long long, std::string> ranks;
    for_each_integer(rows(), [&](const std::string& text) { ranks[std::strtoll(text.c_str(), nullptr, 10)]; });
    std::size_t next = 0;
    for (auto& [number, rank] : ranks) {
      rank = std::to_string(++next);
    }
    attempt([&](Database& database) {
      for_each_integer(database.rows,
                       [&](std::string& text) { text = ranks[std::strtoll(text.c_str(), nullptr, 10)]; });
    });
  }

  // First the whole column at once. A value that nothing needs becomes the type's simplest, so that every NULL and
  // every odd value that a reader sees is one that matters.
  void simplify(std::size_t table, std::size_t column) {
    const Column& described = schema_.tables[table].columns[column];
    const Value simplest =
        simple_value(described.shape, 0, {.day = position_of({.kind = Kind::Date}, "2024-01-01").value_or(0)});
    const auto is_elaborate = [&](const Row& row) {
      return row.table == table && row.values[column] != simplest && (row.values[column] || described.is_read);
    };
    if (!simplest || std::ranges::none_of(rows(), is_elaborate)) {
      return;
    }
    const bool is_done = attempt([&](Database& database) {
      for (Row& row : database.rows) {
        if (is_elaborate(row)) {
          row.values[column] = simplest;
        }
      }
    });
    if (is_done || std::ranges::count(rows(), table, &Row::table) == 1) {
      return;
    }
    for (std::size_t row = 0; row < rows().size() && rows().size() <= kMostRowsByHand; ++row) {
      if (is_elaborate(rows()[row])) {
        attempt([&](Database& database) { database.rows[row].values[column] = simplest; });
      }
    }
  }

  Trial best_;
  const Schema& schema_;
  Judge& judge_;
  const Deadline& deadline_;
  std::chrono::milliseconds reserve_;
  std::size_t effort_ = 0;
};

}  // namespace

Trial shrink(Trial trial, const Schema& schema, Judge& judge, const Deadline& deadline,
             std::chrono::milliseconds reserve) {
  return Shrinker(std::move(trial), schema, judge, deadline, reserve).run();
}

}  // namespace pgwhet::verify::search
