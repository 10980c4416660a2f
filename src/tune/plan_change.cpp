#include "tune/plan_change.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>

namespace pgwhet::tune {
namespace {

using db::PlanNode;
using Shapes = std::map<const PlanNode*, std::size_t>;

// Names and expressions change with a rewrite's aliases, so the estimate of rows stands for the filters.
std::size_t add_shapes(const PlanNode& node, Shapes& shapes) {
  std::string text = fmt::format("{} {} {} {} {}", node.type, node.variant, node.relation, node.index, node.rows);
  for (const PlanNode& child : node.children) {
    text += fmt::format(" {}", add_shapes(child, shapes));
  }
  return shapes[&node] = std::hash<std::string>()(text);
}

// Its time has that of a CTE in it, which is elsewhere in the plan and may have changed.
bool reads_a_cte(const PlanNode& node) {
  return node.type == "CTE Scan" || std::ranges::any_of(node.children, reads_a_cte);
}

double time_of(const PlanNode& node) { return node.loops * node.ms_per_loop; }

// What runs in a loop may run less often in the other plan, and so does not count as kept.
double time_kept(const PlanNode& node, const Shapes& shapes, std::multiset<std::size_t>& others) {
  if (node.loops > 1) {
    return 0;
  }
  if (const auto kept = others.find(shapes.at(&node)); kept != others.end() && !reads_a_cte(node)) {
    others.erase(kept);
    return time_of(node);
  }
  double time = 0;
  for (const PlanNode& child : node.children) {
    time += time_kept(child, shapes, others);
  }
  return time;
}

}  // namespace

double share_changed(const db::Plan& before, const db::Plan& after) {
  Shapes shapes;
  add_shapes(after.root, shapes);
  std::multiset<std::size_t> others;
  for (const auto& [node, shape] : shapes) {
    others.insert(shape);
  }
  // What differs between two plans of one shape, such as JIT or a condition, may be anywhere.
  const bool same_shape = add_shapes(before.root, shapes) == shapes.at(&after.root);
  const double whole = time_of(before.root);
  return same_shape || whole <= 0 ? 1 : std::max(0.0, 1 - time_kept(before.root, shapes, others) / whole);
}

}  // namespace pgwhet::tune
