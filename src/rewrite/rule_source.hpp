#pragma once

#include <functional>
#include <memory>

#include "measure/candidate.hpp"
#include "rewrite/rule.hpp"
#include "sql/binder.hpp"

namespace pgwhet::rewrite {

using RuleFilter = std::function<bool(const Rule&)>;

// Proposes what the rules make of a base's tree: each rule at all of the places where it applies, and at each.
// The base must be one that may be rewritten (see Binder::reprint). One with no tree gets no proposals.
std::unique_ptr<measure::CandidateSource> make_rule_source(sql::Binder& binder, const RuleFilter& is_wanted = {});

}  // namespace pgwhet::rewrite
