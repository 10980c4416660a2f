#include "rewrite/rule.hpp"

#include <algorithm>

#include "rewrite/aggregation/rules.hpp"
#include "rewrite/joins/rules.hpp"
#include "rewrite/ordering/rules.hpp"
#include "rewrite/predicates/rules.hpp"
#include "rewrite/sharing/rules.hpp"
#include "rewrite/steering/rules.hpp"
#include "rewrite/subqueries/rules.hpp"

namespace pgwhet::rewrite {

// Those that can remove work for each row come first: they gain the most, and an early leader cuts later trials short.
const std::vector<Rule>& all_rules() {
  static const std::vector<Rule> kRules = [] {
    std::vector<Rule> rules;
    for (const std::vector<Rule>& group : {subqueries_rules(), predicates_rules(), ordering_rules(), sharing_rules(),
                                           aggregation_rules(), joins_rules(), steering_rules()}) {
      rules.insert(rules.end(), group.begin(), group.end());
    }
    std::ranges::stable_sort(rules, {}, &Rule::effect);
    return rules;
  }();
  return kRules;
}

std::vector<std::string> rule_names() {
  std::vector<std::string> names;
  for (const Rule& rule : all_rules()) {
    names.emplace_back(rule.name);
  }
  return names;
}

}  // namespace pgwhet::rewrite
