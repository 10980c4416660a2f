#include "sql/safety/route_graph.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <stdexcept>
#include <utility>

#include "sql/safety/tree_uses.hpp"

namespace pgwhet::sql {
namespace {

// How the search first came to a use; both are null for the statement's own.
struct Arrival {
  const db::Use* from = nullptr;
  const std::string* through = nullptr;
};

std::string with_route(const std::string& hazard, Arrival last, const std::map<db::Use, Arrival>& arrivals) {
  std::vector<std::string> steps;
  for (; last.from != nullptr; last = arrivals.at(*last.from)) {
    if (!last.through->empty()) {
      steps.push_back(*last.through);
    }
  }
  std::ranges::reverse(steps);
  return steps.empty() ? hazard : fmt::format("{}, through {}", hazard, fmt::join(steps, ", then "));
}

}  // namespace

void RouteGraph::add_edges(const db::Route& route, std::vector<Edge>& edges) {
  if (!route.hazard.empty()) {
    edges.push_back({.through = route.through, .hazard = route.hazard});
  }
  if (route.to.oid != 0) {
    edges.push_back({.through = route.through, .next = {route.to}});
  }
  if (route.tree.empty()) {
    return;
  }
  const auto add_tree = [&](Node node) {
    TreeUses found = uses_in(node);
    edges.push_back({.through = route.through, .hazard = std::move(found.hazard), .next = std::move(found.uses)});
  };
  try {
    const NodeTree tree(route.tree);
    if (route.from.kind != db::Use::Kind::Defaults) {
      add_tree(tree.root());
      return;
    }
    int position = 0;
    for (const Node argument : tree.root()) {
      if (!route.from.given.contains(position++)) {
        add_tree(argument);
      }
    }
  } catch (const std::runtime_error&) {
    edges.push_back({.through = route.through, .hazard = "has a part that cannot be read"});
  }
}

void RouteGraph::load(const std::vector<db::Use>& uses) {
  std::vector<db::Use> unread;
  std::ranges::copy_if(uses, std::back_inserter(unread), [this](const db::Use& use) { return !edges_.contains(use); });
  for (const db::Route& route : db::read_routes(*target_, unread)) {
    add_edges(route, edges_[route.from]);
  }
  for (const db::Use& use : unread) {
    edges_.try_emplace(use, std::vector<Edge>{{.hazard = "uses something that is not in the server's catalog"}});
  }
}

std::optional<std::string> RouteGraph::find_hazard(const std::set<db::Use>& uses) {
  std::map<db::Use, Arrival> arrivals;
  std::vector<db::Use> level;
  const auto reach = [&](const std::set<db::Use>& next, Arrival arrival) {
    for (const db::Use& use : next) {
      if (!harmless_.contains(use) && arrivals.try_emplace(use, arrival).second) {
        level.push_back(use);
      }
    }
  };
  reach(uses, {});
  while (!level.empty()) {
    load(level);
    for (const db::Use& use : std::exchange(level, {})) {
      const auto& [from, edges] = *edges_.find(use);
      for (const Edge& edge : edges) {
        const Arrival arrival{&from, &edge.through};
        if (!edge.hazard.empty()) {
          return with_route(edge.hazard, arrival, arrivals);
        }
        reach(edge.next, arrival);
      }
    }
  }
  for (const auto& [use, arrival] : arrivals) {
    harmless_.insert(use);
  }
  return std::nullopt;
}

}  // namespace pgwhet::sql
