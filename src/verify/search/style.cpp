#include "verify/search/style.hpp"

#include <array>

namespace pgwhet::verify::search {
namespace {

struct Zone {
  const char* name;
  std::array<const char*, 2> offsets;
  std::array<const char*, 2> changes;  // Days on which its clocks jumped.
};

// Midnight repeats or is skipped in the first two, and Apia has skipped a whole day.
constexpr std::array<Zone, 8> kZones = {{{"America/Havana", {"-04", "-05"}, {"2023-11-05", "2023-03-12"}},
                                         {"America/Havana", {"-04", "-04"}, {"2023-11-05", "2024-11-03"}},
                                         {"America/Sao_Paulo", {"-02", "-03"}, {"2018-11-04", "2018-02-18"}},
                                         {"America/New_York", {"-04", "-05"}, {"2024-03-10", "2024-11-03"}},
                                         {"Europe/Berlin", {"+02", "+01"}, {"2024-03-31", "2024-10-27"}},
                                         {"Asia/Kathmandu", {"+05:45", "+05:30"}, {"1986-01-01", "2024-01-01"}},
                                         {"Australia/Lord_Howe", {"+11", "+10:30"}, {"2024-04-07", "2024-10-06"}},
                                         {"Pacific/Apia", {"+14", "-10"}, {"2011-12-30", "2011-12-31"}}}};

// Ends of months and years, a leap day, and days whose ISO year is not their calendar year.
constexpr std::array kDays = {"2024-01-01", "2024-01-31", "2024-02-29", "2023-02-28", "2023-03-31",
                              "2023-12-31", "2021-01-01", "2024-12-30", "2024-06-15"};

Number position_of_day(const char* day) { return position_of({.kind = Kind::Date}, day).value_or(0); }

void add_noise(Style& style, Random& random) {
  style.spread = random.one_of<std::size_t>({1, 2, 2, 3, 3, 5, 100});
  style.null_rate = random.one_of({0.0, 0.0, 0.15, 0.35});
  style.awkward_rate = random.one_of({0.0, 0.0, 0.2, 0.7});
  style.constant_rate = random.one_of({0.0, 0.2, 0.5});
  style.miss_rate = random.one_of({0.0, 0.03, 0.15, 0.35});
  style.share_rate = random.one_of({0.0, 0.0, 0.3, 0.7});
  style.tight = random.chance(0.7);
  style.colliding_keys = random.chance(0.3);
  style.copies = random.one_of<std::size_t>({1, 1, 2, 2, 3, 4, 7});
  style.members = random.one_of<std::size_t>({1, 2, 3});
}

}  // namespace

Style choose_style(Random& random, Mood mood, const std::string& time_zone) {
  Style style{.spread = random.one_of<std::size_t>({1, 3, 100}),
              .alphabet = random.one_of({'a', 'a', 'A', '1'}),
              .day = position_of_day(random.pick(kDays)),
              .time_zone = time_zone,
              .tight = random.chance(0.3),
              .members = random.one_of<std::size_t>({1, 1, 2})};
  if (!time_zone.empty() && random.chance(0.8)) {
    const Zone& zone = random.pick(kZones);
    style.time_zone = zone.name;
    style.offset = random.one_of({"", "+00", zone.offsets[0], zone.offsets[1]});
    style.day = random.chance(0.8) ? position_of_day(random.pick(zone.changes)) : style.day;
  }
  if (mood == Mood::Large) {
    style.spread = random.one_of<std::size_t>({2, 10000});
    style.null_rate = random.one_of({0.0, 0.0, 0.1});
    style.most_count = 5001;
  } else if (mood == Mood::Mixed) {
    add_noise(style, random);
  }
  return style;
}

}  // namespace pgwhet::verify::search
