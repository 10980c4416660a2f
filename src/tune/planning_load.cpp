#include "tune/planning_load.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "sql/tree/walk.hpp"

namespace pgwhet::tune {
namespace {

using sql::Cte;

constexpr double kHarmlessRelations = 1000;
constexpr double kMostGrowth = 4;

// Counts relations as the planner meets them. Views are not opened.
class RelationCounter {
 public:
  explicit RelationCounter(const sql::Query& statement) {
    for (const sql::Query* block : sql::all_blocks(statement)) {
      for (const Cte& cte : block->ctes) {
        ctes_[cte.id].cte = &cte;
      }
      for (const sql::Relation* relation : sql::relations_of(*block)) {
        if (const auto* scan = relation->as<sql::CteScan>()) {
          ++ctes_[scan->cte].scans;
        }
      }
    }
  }

  double count(const sql::Query& block) {
    double relations = 0;
    for (const sql::Relation* relation : sql::relations_of(block)) {
      const auto* scan = relation->as<sql::CteScan>();
      relations += 1 + (scan == nullptr ? 0 : inlined(ctes_.at(scan->cte)));
    }
    sql::for_each_child_block(block, [&](const sql::Query& child) {
      const auto cte = std::ranges::find(block.ctes, &child, [](const Cte& each) { return &*each.query; });
      relations += cte != block.ctes.end() && is_inlined(ctes_.at(cte->id)) ? 0 : count(child);
    });
    return relations;
  }

 private:
  struct Usage {
    const Cte* cte = nullptr;
    int scans = 0;
    std::optional<double> relations;
  };

  static bool is_inlined(const Usage& usage) {
    const Cte::Materialization asked = usage.cte->materialization;
    return !usage.cte->recursive &&
           (asked == Cte::Materialization::Never || (asked == Cte::Materialization::Default && usage.scans == 1));
  }

  double inlined(Usage& usage) {
    if (!usage.relations) {
      usage.relations = is_inlined(usage) ? count(*usage.cte->query) : 0;
    }
    return *usage.relations;
  }

  std::map<sql::RelationId, Usage> ctes_;
};

double relations_to_plan(const sql::Statement& statement) {
  return statement.tree ? RelationCounter(*statement.tree).count(*statement.tree) : 0;
}

}  // namespace

bool overloads_planner(const sql::Statement& rewrite, const sql::Statement& original) {
  const double relations = relations_to_plan(rewrite);
  return relations > kHarmlessRelations && relations > kMostGrowth * relations_to_plan(original);
}

}  // namespace pgwhet::tune
