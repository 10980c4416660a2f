#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "db/session.hpp"
#include "sql/mirror/copy_closure.hpp"
#include "sql/mirror/names.hpp"
#include "sql/mirror/replica.hpp"

namespace pgwhet::sql {

// Makes names mean in a mirror's database what they mean on the target, as they come up.
class Follower {
 public:
  Follower(db::Session& target, Replica& replica);

  // Gives a new connection the target's search path and parser settings.
  void set_up_connection();

  // False if all of the names were known, and then the target was not asked. Throws StatementError.
  bool follow(const Names& names);

  // Throws StatementError if any of the names finds something that could not be copied.
  void require_copied(const Names& names) const;

  // Whether the search path has a function of this name besides the built-in ones, as far as it has been followed.
  [[nodiscard]] bool has_users_function(const std::string& name) const;

  // Whether a function of the mirror came with all the others of its name.
  [[nodiscard]] bool was_named(db::Oid mirror_function) const;

  // Analyses with the target's columns in whichever system catalogs are among `names`. Throws db::ServerError.
  NodeTree analyse(std::string_view text, const Names& names);

  [[nodiscard]] const std::vector<std::string>& search_path() const { return target_->server().search_path; }

 private:
  Closure read(const Names& names);
  void use_search_path(const std::string& path);

  db::Session* target_;
  Replica* replica_;
  std::string search_path_sql_;
  Known known_;
  Failures failures_;
  std::set<db::Oid> named_functions_;  // By the target's OIDs.
};

}  // namespace pgwhet::sql
