#include "tune/sources.hpp"

#include <algorithm>
#include <stdexcept>

#include "plan/settings_source.hpp"
#include "rewrite/rule_source.hpp"

namespace pgwhet::tune {

// Of two candidates with one plan the earlier is kept, so rewrites come before the settings that would imitate them.
std::vector<Source> registered_sources() {
  return {
      {"rules", Source::Kind::Rewrites, rewrite::make_rule_source},
      {"plans", Source::Kind::Plans,
       [](sql::Binder& binder) { return plan::make_settings_source(binder.mirror().target().server()); }},
  };
}

std::vector<ActiveSource> activate(const std::vector<Source>& registry, const std::vector<std::string>& names,
                                   sql::Binder& binder) {
  for (const std::string& name : names) {
    if (std::ranges::find(registry, name, &Source::name) == registry.end()) {
      throw std::invalid_argument("there is no source of candidates named \"" + name + '"');
    }
  }
  std::vector<ActiveSource> active;
  for (const Source& source : registry) {
    if (names.empty() || std::ranges::find(names, source.name) != names.end()) {
      active.push_back({source.kind, source.make(binder)});
    }
  }
  return active;
}

}  // namespace pgwhet::tune
