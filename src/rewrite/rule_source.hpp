#pragma once

#include <memory>

#include "measure/candidate.hpp"
#include "sql/binder.hpp"

namespace pgwhet::rewrite {

// Proposes what the rules make of a base's tree: each rule at each place where it applies, and at all of them.
// The base must be one that may be rewritten (see Binder::reprint). One with no tree gets no proposals.
std::unique_ptr<measure::CandidateSource> make_rule_source(sql::Binder& binder);

}  // namespace pgwhet::rewrite
