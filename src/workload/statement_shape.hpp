#pragma once

#include <cstddef>
#include <optional>

#include "sql/parse/lexer.hpp"

namespace pgwhet::workload {

// Follows a statement's significant tokens just far enough to tell where it ends.
class StatementShape {
 public:
  void add(const sql::Token& token, std::size_t offset);

  [[nodiscard]] bool empty() const { return first_.kind == sql::Token::Kind::End; }
  [[nodiscard]] bool has_parameters() const { return has_parameters_; }
  [[nodiscard]] bool is_copy_from_stdin() const { return copy_from_stdin_; }

  // Inside a BEGIN ATOMIC body or a rule's list of actions, the only places where a semicolon ends nothing. So a
  // bracket that is left open spoils just its own statement.
  [[nodiscard]] bool in_body() const { return in_atomic_body_ || (is_rule_ && depth_ > 0); }

  // Where the outermost bracket or body that is still open began.
  [[nodiscard]] std::optional<std::size_t> unclosed() const;

  // Whether `token` looks like the start of another statement rather than more of this one.
  [[nodiscard]] bool could_end_before(const sql::Token& token) const;

 private:
  void add_outside_brackets(const sql::Token& token, std::size_t offset);

  sql::Token first_;
  sql::Token previous_;
  std::size_t depth_ = 0;
  std::size_t opened_at_ = 0;
  bool has_verb_ = false;
  bool has_parameters_ = false;
  bool is_rule_ = false;
  bool in_atomic_body_ = false;
  bool copy_from_stdin_ = false;
};

}  // namespace pgwhet::workload
