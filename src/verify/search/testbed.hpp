#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "verify/search/answer.hpp"
#include "verify/search/schema.hpp"
#include "verify/search/script.hpp"

namespace pgwhet::verify::search {

// Holds one generated database at a time, on our own server, inside a transaction that is rolled back. Every call
// may throw CannotRun and OutOfTime. Nothing can be bound while one lives.
class Testbed {
 public:
  static constexpr std::size_t kPlanners = 4;  // Sets of planner settings; 0 is the server's own.

  Testbed(sql::Mirror& mirror, const Schema& schema, const Deadline& deadline);

  // Replaces the database, or gives false if the server refuses any of its rows.
  bool load(const Database& database);

  // Takes out of the database the rows that the server refuses.
  bool load_what_fits(Database& database);

  // Clears away the dead rows of earlier databases, so that the next one lies and is planned as in new tables.
  void sweep();

  // The statement must outlive the testbed, which keeps its plans.
  Answer run(const Runnable& statement, std::size_t planner = 0);

  // Of a query of our own, with dates in ISO style.
  Answer evaluate(const std::string& sql);

  // The last error in loading that did not come of a row's values.
  [[nodiscard]] const std::string& obstacle() const { return obstacle_; }

 private:
  class Transaction {
   public:
    explicit Transaction(db::Connection& connection);
    ~Transaction();
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;

   private:
    db::Connection* connection_;
  };

  void set_up(const db::ServerInfo& server);
  bool fill(const Database& database, const std::string& script);
  Answer ask(const std::string& settings, const std::string& sql, bool is_patient);
  [[nodiscard]] std::string timeout(bool is_patient) const;
  [[nodiscard]] Destination destination() const;

  db::Connection* connection_;
  const Schema* schema_;
  const Deadline* deadline_;
  Transaction transaction_;
  db::Parameters parameters_;
  std::string time_zone_;
  bool is_empty_ = true;
  std::size_t dead_rows_ = 0;
  std::size_t names_used_ = 0;
  std::string obstacle_;
  std::map<std::tuple<const Runnable*, std::size_t, std::string>, std::string> prepared_;  // By planner and time zone.
};

}  // namespace pgwhet::verify::search
