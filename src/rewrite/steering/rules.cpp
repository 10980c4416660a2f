#include "rewrite/steering/rules.hpp"

namespace pgwhet::rewrite {

std::vector<Rule> steering_rules() {
  return {
      {.name = "SortAfterFilter", .find = sort_after_filter, .effect = Effect::Steers},
  };
}

}  // namespace pgwhet::rewrite
