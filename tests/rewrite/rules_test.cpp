#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "db/error.hpp"
#include "rewrite/rule.hpp"
#include "rewrite/rule_source.hpp"
#include "sql/print/printer.hpp"
#include "sql/statement_error.hpp"
#include "sql/tree/compare.hpp"
#include "support/bound_database.hpp"
#include "support/case_file.hpp"
#include "support/icu.hpp"
#include "verify/counterexample.hpp"

namespace pgwhet::rewrite {
namespace {

constexpr int kDatabases = 40;
constexpr int kAimedDatabases = 16;

struct Rewritten {
  std::string original;
  std::string rewrite;
  bool ordered = false;
  std::size_t parameters = 0;
  bool gave_rows = false;
};

// Nothing if the statement fails.
std::optional<std::vector<std::string>> rows_of(db::Connection& connection, const std::string& text,
                                                const Rewritten& pair) {
  try {
    const db::Rows rows = connection.query(text, db::Parameters(pair.parameters, "1"));
    std::vector<std::string> lines(rows.size());
    for (int row = 0; row < rows.size(); ++row) {
      for (int column = 0; column < rows.width(); ++column) {
        lines[row] += (rows.is_null(row, column) ? "NULL" : rows.string(row, column)) + "|";
      }
    }
    if (!pair.ordered) {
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
      if (const auto expected = rows_of(connection, pair.original, pair)) {
        ASSERT_EQ(rows_of(connection, pair.rewrite, pair), expected) << pair.original << "\n" << pair.rewrite;
        pair.gave_rows = pair.gave_rows || !expected->empty();
      }
    }
  }
  for (const Rewritten& pair : pairs) {
    EXPECT_TRUE(pair.gave_rows) << "never gave rows: " << pair.original;
  }
}

// An edit whose printing does not bind to the same tree gives no candidate, so this shows what went wrong.
std::string why_no_candidate(sql::Binder& binder, const Rule& rule, sql::Query tree) {
  Composer composer(binder);
  Subject subject(tree, composer);
  const std::vector<Match> matches = rule.find(subject);
  if (matches.empty()) {
    return "";
  }
  matches.front().apply();
  const std::string text = sql::print(tree, binder.symbols(), sql::Style::Typed);
  try {
    return fmt::format("{}\nwas meant as\n{}\nand binds as\n{}", text, sql::canonical_form(tree),
                       sql::canonical_form(binder.bind(text).tree.value()));
  } catch (const sql::StatementError& error) {
    return fmt::format("{}\ndoes not bind: {}", text, error.what());
  }
}

// Says whether some database gave rows.
bool survives_search(sql::Binder& binder, const sql::Statement& original, const sql::Statement& rewrite) {
  const verify::SearchOutcome outcome = verify::find_counterexample(
      binder, original, rewrite,
      {.may_remove_errors = true, .time_limit = std::chrono::minutes(1), .most_databases = kAimedDatabases});
  if (outcome.witness) {
    ADD_FAILURE() << outcome.witness->sql << "\n"
                  << outcome.witness->original_result << "\n"
                  << outcome.witness->candidate_result;
  }
  return outcome.databases_with_rows > 0;
}

std::filesystem::path data_folder() { return test::source_path("tests/rewrite/testdata"); }

// A group's own schema, if it has one, adds to the common one.
std::string schema_for(const std::filesystem::path& file) {
  const std::filesystem::path own = data_folder() / file.parent_path() / "schema.sql";
  return test::caseless_collation() + test::read_file(data_folder() / "schema.sql") +
         (exists(own) ? test::read_file(own) : "");
}

// As "GROUP/RULE.cases".
std::vector<std::string> case_files() {
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(data_folder())) {
    if (entry.path().extension() == ".cases") {
      files.push_back(entry.path().lexically_relative(data_folder()));
    }
  }
  std::ranges::sort(files);
  return files;
}

class RuleCases : public testing::TestWithParam<std::string> {};

// A case's directive is "fires=RULE" or "declines=RULE". The output is the rule's first candidate.
TEST_P(RuleCases, FireOrDeclineAndKeepTheRows) {
  test::BoundDatabase target(schema_for(GetParam()));
  std::vector<Rewritten> pairs;

  test::check_cases("tests/rewrite/testdata/" + GetParam(), [&](const test::Case& each) -> std::string {
    const std::string name = each.directive.substr(each.directive.find('=') + 1);
    const Rule& rule = all_rules().at(std::ranges::find(all_rules(), name, &Rule::name) - all_rules().begin());
    const auto original = std::make_shared<const sql::Statement>(target.binder.bind(each.sql));
    const std::vector<measure::Candidate> candidates = make_rule_source(target.binder, [&](const Rule& other) {
                                                         return &other == &rule;
                                                       })->propose({.statement = original}, nullptr);
    for (const measure::Candidate& candidate : candidates) {
      const db::CheckedSql& text = candidate.statement->sql;
      EXPECT_EQ(candidate.evidence, measure::Evidence::Derived);
      EXPECT_EQ(target.session.describe(text), target.session.describe(original->sql));
      pairs.push_back({.original = each.sql,
                       .rewrite = text.text(),
                       .ordered = !original->tree.value().order_by.empty(),
                       .parameters = original->parameter_types.size(),
                       .gave_rows = survives_search(target.binder, *original, *candidate.statement)});
    }
    EXPECT_EQ(each.directive.starts_with("fires="), !candidates.empty())
        << (candidates.empty() ? why_no_candidate(target.binder, rule, original->tree.value())
                               : candidates.front().statement->sql.text());
    if (candidates.empty()) {
      return "unchanged";
    }
    const std::vector<std::string>& constraints = candidates.front().steps.back().relies_on;
    return candidates.front().statement->sql.text() +
           (constraints.empty() ? "" : fmt::format("\n-- {}", fmt::join(constraints, ", ")));
  });
  compare_on_random_databases(target.database.admin(), pairs);
}

INSTANTIATE_TEST_SUITE_P(Rules, RuleCases, testing::ValuesIn(case_files()), [](const auto& each) {
  const std::filesystem::path file = each.param;
  return file.parent_path().string() + "_" + file.stem().string();
});

TEST(Rules, EachHasBothKindsOfCaseAndAPlaceInTheManual) {
  std::string cases;
  for (const std::string& file : case_files()) {
    cases += test::read_file(data_folder() / file);
  }
  std::string manual;
  for (const auto& page : std::filesystem::directory_iterator(test::source_path("docs/rules"))) {
    manual += test::read_file(page.path());
  }
  for (const std::string& name : rule_names()) {
    EXPECT_TRUE(cases.find("fires=" + name + "\n") != std::string::npos) << name;
    EXPECT_TRUE(cases.find("declines=" + name + "\n") != std::string::npos) << name;
    EXPECT_TRUE(manual.find(name) != std::string::npos) << name;
  }
}

}  // namespace
}  // namespace pgwhet::rewrite
