#include "db/connection.hpp"

#include "db/wire.hpp"

namespace pgwhet::db {

Connection::Connection(const ConnectionOptions& options) : wire_(std::make_unique<Wire>(options)) {}
Connection::~Connection() = default;
Connection::Connection(Connection&& other) noexcept = default;
Connection& Connection::operator=(Connection&& other) noexcept = default;

Rows Connection::query(std::string_view sql, const Parameters& parameters) {
  return wire_->query({.sql = std::string(sql), .parameters = parameters});
}

void Connection::execute(std::string_view script) { wire_->script(std::string(script)); }

void Connection::copy_from(std::string_view sql, std::istream& data) { wire_->script(std::string(sql), &data); }

}  // namespace pgwhet::db
