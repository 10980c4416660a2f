#pragma once

#include <cstddef>
#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "sql/parse/lexer.hpp"
#include "workload/workload.hpp"

// The scripts of PostgreSQL's regression suite.
namespace pgwhet::bench {

struct Suite {
  std::filesystem::path folder;   // src/test/regress
  std::filesystem::path library;  // The folder of regress.so, if there is one.

  [[nodiscard]] std::vector<std::string> schedule() const;

  // With the psql variables that name files filled in, and DISCARD ALL for each new connection.
  [[nodiscard]] std::vector<workload::Entry> read(const std::string& script) const;
};

// A statement's significant tokens. The text must outlive it.
class Words {
 public:
  explicit Words(std::string_view text);

  // In lower case; empty past the end.
  [[nodiscard]] std::string at(std::size_t index) const;
  [[nodiscard]] bool is(std::size_t index, std::initializer_list<std::string_view> choices) const;
  [[nodiscard]] bool has(std::string_view word) const;
  [[nodiscard]] std::size_t size() const { return tokens_.size(); }

  [[nodiscard]] bool is_select() const;

  // What an EXPLAIN explains, or else the whole statement.
  [[nodiscard]] std::string without_explain() const;

  // Without TEMPORARY and ON COMMIT.
  [[nodiscard]] std::string made_permanent() const;

 private:
  [[nodiscard]] std::size_t offset(std::size_t index) const;

  std::string_view text_;
  std::vector<sql::Token> tokens_;
};

}  // namespace pgwhet::bench
