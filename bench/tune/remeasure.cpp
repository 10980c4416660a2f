#include "remeasure.hpp"

#include <fmt/format.h>
#include <libpq-fe.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>

#include "db/error.hpp"
#include "support/median.hpp"

namespace pgwhet::bench {
namespace {

constexpr int kRounds = 3;
constexpr double kSingleRunMs = 10'000;
constexpr std::string_view kTimedOut = "57014";
constexpr db::Oid kReal = 700;
constexpr db::Oid kDoublePrecision = 701;
constexpr db::Oid kNumeric = 1700;

using Table = std::vector<std::vector<std::optional<std::string>>>;

Measurement run_once(db::Connection& connection, const Version& version, const db::Parameters& parameters) {
  connection.execute(fmt::format("BEGIN READ ONLY; SET LOCAL statement_timeout = '{}s'", kCapSeconds));
  Measurement result = {.ms = kCapSeconds * 1000.0};
  try {
    for (const auto& [name, value] : version.settings) {
      connection.query("SELECT set_config($1, $2, true)", {name, value});
    }
    const auto start = std::chrono::steady_clock::now();
    result.rows = connection.query(version.sql, parameters);
    result.ms = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  } catch (const db::ServerError& error) {
    if (error.sqlstate != kTimedOut) {
      throw;
    }
  }
  connection.execute("ROLLBACK");
  return result;
}

std::vector<std::pair<std::string, db::Oid>> columns_of(const db::Rows& rows) {
  std::vector<std::pair<std::string, db::Oid>> columns;
  columns.reserve(rows.width());
  for (int column = 0; column < rows.width(); ++column) {
    columns.emplace_back(PQfname(rows.native(), column), PQftype(rows.native(), column));
  }
  return columns;
}

Table cells_of(const db::Rows& rows) {
  Table table(rows.size());
  for (int row = 0; row < rows.size(); ++row) {
    for (int column = 0; column < rows.width(); ++column) {
      table[row].push_back(rows.is_null(row, column) ? std::nullopt : std::optional(rows.string(row, column)));
    }
  }
  return table;
}

std::string_view without_trailing_zeros(std::string_view number) {
  if (number.find('.') != std::string_view::npos) {
    number = number.substr(0, number.find_last_not_of('0') + 1);
  }
  return number.substr(0, number.size() - (number.ends_with('.') ? 1 : 0));
}

bool nearly_equal(const std::optional<std::string>& a, const std::optional<std::string>& b, db::Oid type) {
  if (a == b || !a || !b) {
    return a == b;
  }
  if (type == kReal || type == kDoublePrecision) {
    const double x = std::strtod(a->c_str(), nullptr);
    const double y = std::strtod(b->c_str(), nullptr);
    return std::abs(x - y) <= (type == kReal ? 1e-4 : 1e-9) * std::min(std::abs(x), std::abs(y));
  }
  return type == kNumeric && without_trailing_zeros(*a) == without_trailing_zeros(*b);
}

}  // namespace

std::vector<Measurement> remeasure(db::Connection& connection, const std::vector<Version>& versions,
                                   const db::Parameters& parameters) {
  std::vector<Measurement> results(versions.size());
  std::vector<std::vector<double>> runs(versions.size());
  for (int round = 0; round < kRounds; ++round) {
    for (std::size_t i = 0; i < versions.size(); ++i) {
      if (round == 0 || runs[i].front() <= kSingleRunMs) {
        results[i] = run_once(connection, versions[i], parameters);
        runs[i].push_back(results[i].ms);
        results[i].ms = median(runs[i]);
      }
    }
  }
  return results;
}

std::string compare_rows(const db::Rows& a, const db::Rows& b) {
  const auto columns = columns_of(a);
  if (columns != columns_of(b) || a.size() != b.size()) {
    return "different";
  }
  Table left = cells_of(a);
  Table right = cells_of(b);
  const auto close_row = [&](const auto& x, const auto& y) {
    std::size_t column = 0;
    return std::ranges::equal(
        x, y, [&](const auto& p, const auto& q) { return nearly_equal(p, q, columns[column++].second); });
  };
  if (left == right) {
    return "same";
  }
  const bool close_in_order = std::ranges::equal(left, right, close_row);
  std::ranges::sort(left);
  std::ranges::sort(right);
  if (left == right) {
    return "order";
  }
  return close_in_order || std::ranges::equal(left, right, close_row) ? "rounding" : "different";
}

}  // namespace pgwhet::bench
