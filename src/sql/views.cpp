#include "sql/views.hpp"

#include "db/error.hpp"
#include "sql/statement_error.hpp"

namespace pgwhet::sql {

std::optional<Query> open_view(Binder& binder, const db::Table& view) {
  try {
    return binder.bind(binder.mirror().sql_of(view).view_query).tree;
  } catch (const StatementError&) {
    return std::nullopt;
  } catch (const db::ServerError&) {
    return std::nullopt;
  }
}

}  // namespace pgwhet::sql
