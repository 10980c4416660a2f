#include "rewrite/sharing/rules.hpp"

namespace pgwhet::rewrite {

std::vector<Rule> sharing_rules() {
  return {
      {.name = "InlineCte", .find = inline_cte, .undoes = {"MaterializeCte"}},
      {.name = "MaterializeCte", .find = materialize_cte, .undoes = {"InlineCte"}},
  };
}

}  // namespace pgwhet::rewrite
