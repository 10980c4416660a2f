#pragma once

#include "rewrite/rule.hpp"

// Rules that do repeated work once, or fit shared work to those who use it.
namespace pgwhet::rewrite {

std::vector<Rule> sharing_rules();

std::vector<Match> inline_cte(Subject& subject);
std::vector<Match> materialize_cte(Subject& subject);

}  // namespace pgwhet::rewrite
