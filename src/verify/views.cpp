#include "verify/views.hpp"

#include "db/error.hpp"
#include "sql/statement_error.hpp"

namespace pgwhet::verify {

std::optional<sql::Query> open_view(sql::Binder& binder, const db::Table& view) {
  try {
    return binder.bind(binder.mirror().sql_of(view).view_query).tree;
  } catch (const sql::StatementError&) {
    return std::nullopt;
  } catch (const db::ServerError&) {
    return std::nullopt;
  }
}

}  // namespace pgwhet::verify
