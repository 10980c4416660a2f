#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "db/catalog_routes.hpp"

namespace pgwhet::sql {

// What each object of the target leads to. The target is asked about an object once.
class RouteGraph {
 public:
  explicit RouteGraph(db::Session& target) : target_(&target) {}

  // The nearest hazard that any of `uses` leads to, with its route: "locks rows, through the view app.v".
  // Throws db::ServerError.
  std::optional<std::string> find_hazard(const std::set<db::Use>& uses);

 private:
  struct Edge {
    std::string through;
    std::string hazard;
    std::set<db::Use> next;
  };

  void load(const std::vector<db::Use>& uses);
  static void add_edges(const db::Route& route, std::vector<Edge>& edges);

  db::Session* target_;
  std::map<db::Use, std::vector<Edge>> edges_;
  std::set<db::Use> harmless_;
};

}  // namespace pgwhet::sql
