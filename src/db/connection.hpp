#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct pg_result;

namespace pgwhet::db {

class Wire;

using Oid = std::uint32_t;
using Parameters = std::vector<std::optional<std::string>>;  // As text; nullopt is NULL.

// As psql takes them. What is empty comes from the PG* variables, service files and libpq's defaults.
struct ConnectionOptions {
  std::string database;  // A name, URI or connection string.
  std::string host;
  std::string port;
  std::string user;
  std::string password;
  bool ignore_environment = false;  // The PG* variables describe the user's server, not one that we started.
};

// Rows in text form.
class Rows {
 public:
  explicit Rows(pg_result* result);

  [[nodiscard]] int size() const;
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] int width() const;
  [[nodiscard]] bool is_null(int row, int column) const;
  [[nodiscard]] std::string_view text(int row, int column) const;  // Empty for NULL.
  [[nodiscard]] std::string string(int row, int column) const { return std::string(text(row, column)); }
  [[nodiscard]] bool boolean(int row, int column) const { return text(row, column) == "t"; }
  [[nodiscard]] std::int64_t integer(int row, int column) const;
  [[nodiscard]] Oid oid(int row, int column) const { return static_cast<Oid>(integer(row, column)); }
  [[nodiscard]] double real(int row, int column) const;
  [[nodiscard]] std::vector<std::string> array(int row, int column) const;  // One dimension, no NULLs.

  [[nodiscard]] const pg_result* native() const { return result_.get(); }

 private:
  std::unique_ptr<pg_result, void (*)(pg_result*)> result_;
};

// An unguarded connection, in UTF-8, for servers that we started. A user's database is reached only through Session.
// Every call may throw ServerError, ConnectionError or Interrupted.
class Connection {
 public:
  explicit Connection(const ConnectionOptions& options);
  ~Connection();
  Connection(Connection&& other) noexcept;
  Connection& operator=(Connection&& other) noexcept;

  // One statement, by the extended protocol.
  Rows query(std::string_view sql, const Parameters& parameters = {});

  // Any number of statements in one round trip, and one transaction.
  void execute(std::string_view script);

  // Feeds `data` to a COPY ... FROM STDIN.
  void copy_from(std::string_view sql, std::istream& data);

 private:
  std::unique_ptr<Wire> wire_;
};

}  // namespace pgwhet::db
