#include "tune/sources.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "plan/settings_source.hpp"
#include "rewrite/rule_source.hpp"
#include "sql/comments.hpp"

namespace pgwhet::tune {
namespace {

// A hint changes the plan, so the comments go back before a rewrite is measured and not when it is reported.
class KeepingComments : public measure::CandidateSource {
 public:
  KeepingComments(sql::Binder& binder, std::unique_ptr<measure::CandidateSource> rewrites)
      : binder_(&binder), rewrites_(std::move(rewrites)) {}

  std::vector<measure::Candidate> propose(const measure::Candidate& base, const db::Plan* plan) override {
    std::vector<measure::Candidate> candidates = rewrites_->propose(base, plan);
    for (measure::Candidate& candidate : candidates) {
      if (auto commented = sql::with_opening_comments(*binder_, *base.statement, *candidate.statement)) {
        candidate.statement = std::make_shared<const sql::Statement>(std::move(*commented));
      }
    }
    return candidates;
  }

 private:
  sql::Binder* binder_;
  std::unique_ptr<measure::CandidateSource> rewrites_;
};

}  // namespace

// Of two candidates with one plan the earlier is kept, so rewrites come before the settings that would imitate them.
std::vector<Source> registered_sources() {
  return {
      {"rules", Source::Kind::Rewrites, [](sql::Binder& binder) { return rewrite::make_rule_source(binder); }},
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
      std::unique_ptr<measure::CandidateSource> made = source.make(binder);
      if (source.kind == Source::Kind::Rewrites) {
        made = std::make_unique<KeepingComments>(binder, std::move(made));
      }
      active.push_back({source.kind, std::move(made)});
    }
  }
  return active;
}

}  // namespace pgwhet::tune
