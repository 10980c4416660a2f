#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "measure/candidate.hpp"
#include "measure/runner.hpp"
#include "support/database.hpp"

namespace pgwhet::test {

// nap(ms) is true, and takes a known time on any machine.
constexpr std::string_view kNapFunction = R"(
  CREATE FUNCTION nap(ms float8) RETURNS boolean STABLE LANGUAGE plpgsql
  AS 'BEGIN PERFORM pg_sleep(ms / 1000); RETURN true; END';
)";

// A target with all that measuring needs.
struct Bench {
  explicit Bench(std::string_view setup = "", db::Milliseconds timeout = std::chrono::seconds(60))
      : database(std::string(kNapFunction).append(setup)),
        session(database.as_reader(), {.timeout = timeout}),
        mirror(session),
        binder(mirror) {}

  measure::Candidate candidate(std::string_view sql, db::Settings settings = {}) {
    return {.statement = std::make_shared<const sql::Statement>(binder.bind(sql)), .settings = std::move(settings)};
  }

  measure::Runner runner(std::vector<db::Parameters> parameter_sets = {}) {
    return {session, std::move(parameter_sets), std::chrono::minutes(10)};
  }

  Database database;
  db::Session session;
  sql::Mirror mirror;
  sql::Binder binder;
};

}  // namespace pgwhet::test
