#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "verify/search/instantiator.hpp"
#include "verify/search/palette.hpp"

namespace pgwhet::verify::search {

// Gives databases that are aimed at two statements: new ones, and changed copies of those that gave rows.
class Generator {
 public:
  struct Target {
    std::array<const sql::Query*, 2> statements{};
    std::vector<Shape> parameters;
    std::string time_zone;  // The usual one, or empty if no result depends on one.
  };

  Generator(Target target, const Schema& schema, Constants& constants, const Deadline& deadline, std::uint64_t seed);

  Database next();

  // Says that the last database, as it was loaded, gave rows.
  void keep(const Database& database);

 private:
  struct Kept {
    Database database;
    Style style;
  };

  Mood next_mood();
  Database build();
  void add_parents(Draft& draft, std::size_t table, std::size_t first_row, bool reuses);
  void obey_constraints(Draft& draft, bool restricted);
  void give_values(Draft& draft, Palette& palette);
  Database write_out(Draft& draft, Palette& palette);
  Instantiator instantiator(Draft& draft, const Style& style);

  Target target_;
  const Schema* schema_;
  Constants* constants_;
  const Deadline* deadline_;
  Random random_;
  bool tame_floats_;
  Lore lore_;
  Style style_;
  std::vector<Kept> kept_;
  std::size_t made_ = 0;
  std::size_t drafts_ = 0;
  std::size_t large_rows_ = 0;
  std::size_t solver_calls_ = 0;
};

}  // namespace pgwhet::verify::search
