#include "sql/tree/query.hpp"

namespace pgwhet::sql {

Query::Query() = default;
Query::Query(const Query& other) = default;
Query::Query(Query&& other) noexcept = default;
Query& Query::operator=(const Query& other) = default;
Query& Query::operator=(Query&& other) noexcept = default;
Query::~Query() = default;

}  // namespace pgwhet::sql
