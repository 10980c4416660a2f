#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace pgwhet::db {

struct PlanNode {
  std::string type;          // "Nested Loop", "Index Scan", "Aggregate"
  std::string variant;       // The join type or strategy: "Anti", "Hashed"
  std::string relationship;  // To its parent: "Outer", "Inner", "SubPlan", "InitPlan"
  std::string subplan_name;
  std::string relation;
  std::string index;
  double rows = 0;
  double cost = 0;
  double loops = 0;        // In a profile, how often it ran.
  double ms_per_loop = 0;  // In a profile, with its children.
  std::vector<PlanNode> children;
};

// What EXPLAIN says.
struct Plan {
  PlanNode root;
  bool uses_jit = false;

  // Equal for two plans that do the same work: nodes, expressions, workers and JIT count, and estimates do not.
  std::string signature;
};

// Nodes nested deeper than this become siblings, so that code may recurse over a plan. The signature stays exact.
constexpr std::size_t kMaxPlanDepth = 500;

// Throws ServerError if the text is not a plan.
Plan read_plan(std::string_view explain_json);

}  // namespace pgwhet::db
