#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "db/error.hpp"
#include "rewrite/rule.hpp"
#include "rewrite/rule_source.hpp"
#include "support/bound_database.hpp"
#include "support/case_file.hpp"
#include "support/icu.hpp"

namespace pgwhet::rewrite {
namespace {

constexpr int kDatabases = 60;

struct Rewritten {
  std::string original;
  std::string rewrite;
  bool ordered = false;
  int databases_with_rows = 0;
};

// Nothing if the statement fails.
std::optional<std::vector<std::string>> rows_of(db::Connection& connection, const std::string& text, bool ordered) {
  try {
    const db::Rows rows =
        connection.query(text, text.find("$1") == std::string::npos ? db::Parameters() : db::Parameters{"1"});
    std::vector<std::string> lines(rows.size());
    for (int row = 0; row < rows.size(); ++row) {
      for (int column = 0; column < rows.width(); ++column) {
        lines[row] += (rows.is_null(row, column) ? "NULL" : rows.string(row, column)) + "|";
      }
    }
    if (!ordered) {
      std::ranges::sort(lines);
    }
    return lines;
  } catch (const db::ServerError&) {
    return std::nullopt;
  }
}

// Wherever the original succeeds, so does its rewrite, with the same rows.
void compare_on_random_databases(db::Connection& connection, std::vector<Rewritten>& pairs) {
  for (int seed = 0; seed < kDatabases; ++seed) {
    connection.execute(fmt::format("CALL refill({})", static_cast<double>(seed) / kDatabases));
    for (Rewritten& pair : pairs) {
      if (const auto expected = rows_of(connection, pair.original, pair.ordered)) {
        ASSERT_EQ(rows_of(connection, pair.rewrite, pair.ordered), expected) << pair.original << "\n" << pair.rewrite;
        pair.databases_with_rows += expected->empty() ? 0 : 1;
      }
    }
  }
  for (const Rewritten& pair : pairs) {
    EXPECT_GT(pair.databases_with_rows, 0) << "never gave rows: " << pair.original;
  }
}

class RuleCases : public testing::TestWithParam<const char*> {};

// A case's directive is "fires=RULE" or "declines=RULE". The output is the rule's first candidate.
TEST_P(RuleCases, FireOrDeclineAndKeepTheRows) {
  if (!test::target_has_icu()) {
    GTEST_SKIP() << "the target has no ICU";
  }
  test::BoundDatabase target(test::read_file(test::source_path("tests/rewrite/testdata/schema.sql")));
  const auto source = make_rule_source(target.binder);
  std::vector<Rewritten> pairs;

  test::check_cases(fmt::format("tests/rewrite/testdata/{}.cases", GetParam()), [&](const test::Case& each) {
    const std::string rule = each.directive.substr(each.directive.find('=') + 1);
    EXPECT_NE(std::ranges::find(all_rules(), rule, &Rule::name), all_rules().end());
    const auto original = std::make_shared<const sql::Statement>(target.binder.bind(each.sql));
    std::string output;
    for (const measure::Candidate& candidate : source->propose({.statement = original}, nullptr)) {
      const db::CheckedSql& text = candidate.statement->sql;
      EXPECT_EQ(candidate.evidence, measure::Evidence::Derived);
      EXPECT_EQ(target.session.describe(text), target.session.describe(original->sql));
      pairs.push_back(
          {.original = each.sql, .rewrite = text.text(), .ordered = !original->tree.value().order_by.empty()});
      if (const measure::Step& step = candidate.steps.back(); step.name == rule && output.empty()) {
        output = text.text() + (step.relies_on.empty() ? "" : fmt::format("\n-- {}", fmt::join(step.relies_on, ", ")));
      }
    }
    EXPECT_EQ(each.directive.starts_with("fires="), !output.empty());
    return output.empty() ? "unchanged" : output;
  });
  compare_on_random_databases(target.database.admin(), pairs);
}

INSTANTIATE_TEST_SUITE_P(Rules, RuleCases,
                         testing::Values("correlated_aggregate_to_join", "inline_cte", "materialize_cte",
                                         "not_in_to_not_exists", "sort_after_filter"),
                         [](const auto& each) { return std::string(each.param); });

}  // namespace
}  // namespace pgwhet::rewrite
