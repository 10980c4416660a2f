#include "rewrite/steering/rules.hpp"

namespace pgwhet::rewrite {

std::vector<Rule> steering_rules() {
  return {
      {.name = "SortAfterFilter", .find = sort_after_filter, .effect = Effect::Steers},
      {.name = "HideFilter", .find = hide_filter, .effect = Effect::Steers},
      {.name = "HashSubquery", .find = hash_subquery, .effect = Effect::Steers},
      {.name = "FenceJoin", .find = fence_join, .effect = Effect::Steers},
      {.name = "FenceSubquery", .find = fence_subquery, .effect = Effect::Steers},
  };
}

}  // namespace pgwhet::rewrite
